"""Documents from files, folders and standard input. One that cannot be read stops no other."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pan_verifier.errors import VerifierError
from pan_verifier.formats import extraction, files, records
from pan_verifier.formats.cases import SINGLE_KEY, Id, read_cases

_PLAIN = (".txt", ".md", ".markdown", ".text")
_HTML = (".html", ".htm")
_IN_FOLDERS = (*_PLAIN, *_HTML, ".docx", ".pdf", ".jsonl")
# Somebody's essay, which must not be passed over in silence.
_TO_CONVERT = (".doc", ".odt", ".rtf", ".pages")
_MAX_FILE_BYTES = 100_000_000


class Document(NamedTuple):
    id: Id
    text: str
    problem: str | None = None


def find_documents(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and the documents anywhere under each folder."""
    found = []
    for path in paths:
        if path == files.STANDARD_STREAM or not path.is_dir():
            found.append(path)
            continue
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if files.suffix_of(file) in _IN_FOLDERS + _TO_CONVERT
            and (file.is_file() or files.suffix_of(file) == ".pages")
            and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        ]
        if not inside:
            raise VerifierError(f"{path} holds no {', '.join(_IN_FOLDERS)} files")
        found += inside
    return found


def read_documents(paths: Iterable[Path]) -> Iterator[Document]:
    for path in paths:
        name = files.name_of(path)
        try:
            if files.suffix_of(path) in records.SUFFIXES:
                yield from _from_records(path)
            else:
                yield Document(name, _text_of(path))
        except VerifierError as error:
            yield Document(name, "", str(error))
        except OSError as error:
            yield Document(name, "", f"cannot read {name}: {error.strerror or error}")


def _from_records(path: Path) -> Iterator[Document]:
    for case in read_cases(path):
        if not case.problem and case.answer_key != SINGLE_KEY:
            raise VerifierError(f"{path} holds pairs; use `pan-verifier predict`")
        yield Document(str(path) if case.id is None else case.id, "".join(case.texts), case.problem)


def _text_of(path: Path) -> str:
    suffix = files.suffix_of(path)
    if suffix in _TO_CONVERT:
        raise VerifierError(f"{path}: {suffix} cannot be read; save it as .docx, .pdf or .txt")
    if suffix == ".docx":
        return extraction.from_docx(path)
    if suffix == ".pdf":
        return extraction.from_pdf(path)
    text = files.read_text(path, _MAX_FILE_BYTES)
    if "\0" in text or text.startswith(("%PDF-", "{\\rtf")):
        raise VerifierError(f"{files.name_of(path)} is not plain text; give it its true suffix")
    return extraction.from_html(text) if suffix in _HTML else text
