"""From a path to text: standard input, gzip, encodings and limits."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from pan_verifier.errors import VerifierError

STANDARD_STREAM = Path("-")
MAX_LINE_CHARACTERS = 64_000_000
MAX_WHOLE_CHARACTERS = 256_000_000

_HEAD_BYTES = 1 << 20
_PIPE_BYTES = 4096
_CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}
_HIGH_BYTES = bytes(range(128, 256))


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case, under any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """The file as a stream of text, in which only `\\n` ends a line."""
    try:
        with ExitStack() as stack:
            piped = path == STANDARD_STREAM
            source = sys.stdin.fileno() if piped else path
            stream = stack.enter_context(open(source, "rb", _HEAD_BYTES, closefd=not piped))
            if stream.peek(2).startswith(b"\x1f\x8b"):  # type: ignore[attr-defined]
                stream = io.BufferedReader(gzip.GzipFile(fileobj=stream), _HEAD_BYTES)
            encoding = _encoding_of(stream.peek(_HEAD_BYTES), path)  # type: ignore[attr-defined]
            yield io.TextIOWrapper(stream, encoding, errors="replace", newline="\n")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise VerifierError(f"{name_of(path)} is a damaged or cut-off gzip file") from error


def _encoding_of(head: bytes, path: Path) -> str:
    if len(head) >= _PIPE_BYTES:  # the head may end inside a character
        head = head.rstrip(_HIGH_BYTES)
        head = head[: len(head) // 2 * 2]
    # Disguised text looks like a mess in any encoding, so mess must neither exclude nor rank them.
    matches = from_bytes(head, cp_isolation=list(_CODECS), threshold=1e9)
    possible = {name for match in matches for name in match.could_be_from_charset}
    if not possible:
        raise VerifierError(f"{name_of(path)} is not text in UTF-8, UTF-16 or Windows-1252")
    return next(codec for name, codec in _CODECS.items() if name in possible)


def read_rest(stream: TextIO, path: Path, limit: int = MAX_WHOLE_CHARACTERS) -> str:
    text = stream.read(limit + 1)
    if len(text) > limit:
        raise VerifierError(f"{name_of(path)} has more than {limit:,} characters")
    return text


def read_text(path: Path, limit: int = MAX_WHOLE_CHARACTERS) -> str:
    with open_text(path) as stream:
        return read_rest(stream, path, limit)
