"""Files and folders that appear whole or not at all, and one writer at a time."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pan_verifier.errors import VerifierError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or folder at; it replaces `target` if the block ends well."""
    target = target.resolve()
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    scratch.mkdir(parents=True)
    try:
        yield scratch / "new"
        if target.is_dir() and (scratch / "new").is_dir():
            target.rename(scratch / "old")
        (scratch / "new").replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(target: Path, text: str, encoding: str = "utf-8") -> None:
    with staged(target) as path:
        path.write_text(text, encoding, errors="replace", newline="")


@contextmanager
def sole_writer(target: Path) -> Iterator[None]:
    """Refuses to go on while another process writes `target`."""
    from filelock import FileLock, Timeout

    path = target.with_name(f".{target.name}.lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path).acquire(blocking=False)
    except Timeout as error:
        raise VerifierError(f"another run is writing {target}") from error
    try:
        with lock:
            yield
    finally:
        path.unlink(missing_ok=True)


def refuse_to_overwrite(output: Path, *inputs: Path) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise VerifierError(f"{output} is also an input; choose another place for the output")
