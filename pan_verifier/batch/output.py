"""Where answers go: whole lines only, and a note from which a stopped run can carry on."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pan_verifier.errors import VerifierError
from pan_verifier.storage.atomic import refuse_to_overwrite, sole_writer, write_text

PREDICTIONS = "predictions.jsonl"
_NOTE = ".predictions.run"

log = logging.getLogger(__name__)


class Sink(NamedTuple):
    write: Callable[[str], None]
    answered: int


@contextmanager
def to_stdout() -> Iterator[Sink]:
    def write(lines: str) -> None:
        sys.stdout.write(lines)
        sys.stdout.flush()

    yield Sink(write, 0)


@contextmanager
def to_folder(folder: Path, inputs: list[Path], fingerprint: str, resume: bool) -> Iterator[Sink]:
    """`fingerprint` stands for the input, the model and the options."""
    path, note = folder / PREDICTIONS, folder / _NOTE
    refuse_to_overwrite(path, *inputs)
    with sole_writer(path):
        if others := [file.name for file in folder.glob("*.jsonl") if file != path]:
            log.warning("%s also holds %s, but TIRA expects one JSONL file", folder, others[0])
        answered = size = 0
        if resume and path.exists():
            if not note.exists() or note.read_text() != fingerprint:
                raise VerifierError(
                    "cannot resume: the input, the model or an option has changed; "
                    "leave out --resume to start again"
                )
            answered, size = _whole_lines(path)
        with path.open("ab", buffering=0) as file:
            file.truncate(size)
            write_text(note, fingerprint)

            def write(lines: str) -> None:
                nonlocal size
                data = memoryview(lines.encode())
                try:
                    while data:
                        data = data[file.write(data) :]
                except OSError:
                    file.truncate(size)
                    raise
                size += len(lines)

            yield Sink(write, answered)


def _whole_lines(path: Path) -> tuple[int, int]:
    """Their number, and their size in bytes."""
    count = size = 0
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n"):
                count, size = count + 1, size + len(line)
    return count, size
