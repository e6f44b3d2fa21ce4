"""Base checkpoints. A name that is an absolute path is a folder; any other is on the hub."""

import json
import logging
import os
import sys
from pathlib import Path

from pan_verifier.errors import VerifierError
from pan_verifier.storage.specs import Checkpoint

# Nothing here can hold code or a pickle.
_SAFE_FILES = [
    "config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "sp*.model",
]


_CONVERTER = "SFconvertbot"

log = logging.getLogger(__name__)
# The hub's client reads this when it is imported, which transformers may do before any download.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def is_local(checkpoint: Checkpoint) -> bool:
    return Path(checkpoint.name).is_absolute()


def locate(checkpoint: Checkpoint, base: Path) -> Checkpoint:
    """Reads a name that a user gave: a folder, seen from `base`, or else a hub name."""
    folder = base / Path(checkpoint.name).expanduser()
    return Checkpoint(name=str(folder.resolve())) if folder.is_dir() else checkpoint


def files_in(folder: Path) -> list[Path]:
    return sorted(path for pattern in _SAFE_FILES for path in folder.glob(pattern))


def fetch(checkpoint: Checkpoint) -> Path:
    """The folder that holds the checkpoint's files, downloaded if need be."""
    folder = _folder(checkpoint)
    if not (folder / "config.json").is_file() or not _has_weights(folder):
        raise VerifierError(
            f"{checkpoint.name} lacks config.json or model.safetensors. Pickled weights are never "
            "loaded; if a download was cut off, run `pan-verifier download` with a network"
        )
    _check_file_names(folder)
    return folder


def pin(checkpoint: Checkpoint) -> Checkpoint:
    """The checkpoint at a fixed commit, so that a change on the hub cannot change a model."""
    if is_local(checkpoint):
        return checkpoint
    if checkpoint.revision is None and not _has_weights(_folder(checkpoint)):
        checkpoint = Checkpoint(name=checkpoint.name, revision=_conversion(checkpoint.name))
    return Checkpoint(name=checkpoint.name, revision=fetch(checkpoint).name)


def _check_file_names(folder: Path) -> None:
    """Some of a checkpoint's files name others, which transformers would open wherever they are."""
    for name in ("model.safetensors.index.json", "config.json", "tokenizer_config.json"):
        try:
            fields = json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}
            named = [
                *fields.get("weight_map", {}).values(),
                *fields.get("fast_tokenizer_files", []),
            ]
            named.append(fields.get("transformers_weights") or "")
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise VerifierError(f"{folder / name} is damaged: {error}") from error
        if any(Path(str(file)).name != file for file in named):
            raise VerifierError(f"{folder / name} names a file outside its folder")


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("model*.safetensors"))


def _folder(checkpoint: Checkpoint) -> Path:
    if is_local(checkpoint):
        return Path(checkpoint.name)
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        disable_progress_bars()
    try:
        return Path(
            snapshot_download(
                checkpoint.name, revision=checkpoint.revision, allow_patterns=_SAFE_FILES
            )
        )
    except Exception as error:  # the client's errors and its HTTP library's share no base class
        cause = str(error).strip().partition("\n")[0]
        raise VerifierError(
            f"cannot get {checkpoint.name} from the cache or the hub ({cause}). Check the name, "
            "and run `pan-verifier download`, with the same --model, where there is a network"
        ) from error


def _conversion(name: str) -> str | None:
    """Older repositories hold only pickles; the hub offers their safetensors as a pull request."""
    from huggingface_hub import get_repo_discussions

    try:
        requests = get_repo_discussions(name, author=_CONVERTER, discussion_type="pull_request")
        return next((request.git_reference for request in requests), None)
    except Exception as error:
        raise VerifierError(f"cannot find safetensors weights for {name}: {error}") from error
