"""Converted networks, built once for each machine."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from pan_verifier.errors import VerifierError
from pan_verifier.storage import hub
from pan_verifier.storage.atomic import staged
from pan_verifier.storage.specs import checkpoints_of

VARIABLE = "PAN_VERIFIER_CACHE"


def root() -> Path:
    return Path(os.environ.get(VARIABLE) or user_cache_path("pan-verifier"))


def digest(settings: object, files: Iterable[Path] = ()) -> str:
    """A short name for these settings and the contents of these files."""
    state = hashlib.sha256(msgspec.json.encode(settings))
    for path in files:
        with path.open("rb") as file:
            state.update(hashlib.file_digest(file, "sha256").digest())
    return state.hexdigest()[:24]


def stamps(spec: msgspec.Struct) -> list[tuple[str, int, int]]:
    """Size and time of each local checkpoint's files, which are too large to hash at each start.

    Times are in whole seconds, which is all that an image's layers keep.
    """
    folders = [Path(c.name) for c in checkpoints_of(spec).values() if hub.is_local(c)]
    files = [path for folder in folders for path in hub.files_in(folder)]
    return [(path.name, path.stat().st_size, int(path.stat().st_mtime)) for path in files]


def has(key: str) -> bool:
    return (root() / key).is_dir()


def entry(key: str, build: Callable[[Path], None]) -> Path:
    """The cached folder for `key`. If it is missing, one process builds it and the others wait."""
    folder = root() / key
    if has(key):
        return folder
    from filelock import FileLock

    try:
        root().mkdir(parents=True, exist_ok=True)
        with FileLock(root() / f"{key}.lock"):
            if not has(key):
                for leftover in root().glob(f".{key}.*.part"):
                    shutil.rmtree(leftover)
                with staged(folder) as path:
                    path.mkdir()
                    build(path)
    except OSError as error:
        raise VerifierError(
            f"cannot write to the cache {root()} ({error.strerror or error}); "
            f"set {VARIABLE} to a writable folder with 2 GB free"
        ) from error
    return folder


def discard(key: str) -> None:
    shutil.rmtree(root() / key, ignore_errors=True)
