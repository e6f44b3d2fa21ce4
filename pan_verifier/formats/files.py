"""From a path to text: standard input, gzip, encodings and limits."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from pan_verifier.errors import VerifierError

STANDARD_STREAM = Path("-")
MAX_LINE_BYTES = 64_000_000
MAX_WHOLE_BYTES = 1_000_000_000

_CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}
NOT_TEXT = "not text in UTF-8, UTF-16 or Windows-1252"


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def where(path: Path, line: int) -> str:
    return f"{name_of(path)}, line {line}"


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case, under any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def decode(data: bytes) -> str | None:
    # Disguised text looks like a mess in any encoding, so mess must neither exclude nor rank them.
    matches = from_bytes(data, cp_isolation=list(_CODECS), threshold=1e9)
    possible = {name for match in matches for name in match.could_be_from_charset}
    return next((data.decode(codec) for name, codec in _CODECS.items() if name in possible), None)


@contextmanager
def _open(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    piped = path == STANDARD_STREAM
    with io.BufferedReader(io.FileIO(0 if piped else path, closefd=not piped)) as stream:
        try:
            packed = stream.peek(2).startswith(b"\x1f\x8b")
            yield io.BufferedReader(gzip.GzipFile(fileobj=stream)) if packed else stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise VerifierError(f"{name_of(path)} is a damaged or cut-off gzip file") from error


def read_lines(path: Path) -> Iterator[str | None]:
    """Lines that end at `\\n` only. Each is decoded alone: a damaged one is None."""
    with _open(path) as stream:
        # Only in UTF-16 is a line's end more than one byte; Latin-1 keeps other bytes intact.
        wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = io.TextIOWrapper(stream, "utf_16" if wide else "latin_1", "replace", newline="\n")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise VerifierError(
                    f"{where(path, number)}: longer than {MAX_LINE_BYTES // 10**6} MB"
                )
            yield line if wide or line.isascii() else decode(line.encode("latin_1"))


def read_text(path: Path, limit: int = MAX_WHOLE_BYTES) -> str:
    with _open(path) as stream:
        data = stream.read(limit + 1)
    if len(data) > limit:
        raise VerifierError(f"{name_of(path)} holds more than {limit // 10**6} MB")
    if (text := decode(data)) is None:
        raise VerifierError(f"{name_of(path)} is {NOT_TEXT}")
    return text
