"""The text of Word, PDF and HTML files. Tables become `|` rows and code gets fences."""

import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pan_verifier.errors import VerifierError
from pan_verifier.text.normalise import flatten

MAX_UNPACKED_BYTES = 200_000_000
MAX_PAGES = 5000

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_CHARACTERS = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n", f"{_WORD}noBreakHyphen": "-"}
_CODE_STYLE = re.compile("code|preformatted", re.IGNORECASE)
_HTML_HIDDEN = "head, script, style, template, noscript, nav, svg, [hidden]"
_HTML_BLOCKS = (
    "p, div, section, article, header, footer, aside, blockquote, li, dt, dd, figcaption, "
    "h1, h2, h3, h4, h5, h6, pre, table"
)
_HYPHENATED = re.compile(r"(?<=[a-z])-\n(?=[a-z])")
_PAGE_NUMBER = re.compile(r"\A\s*\d{1,4}\s*\n|\n\s*\d{1,4}\s*\Z")

logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(flatten(cell) for cell in cells) + " |"


def _fenced(code: str) -> str:
    return f"```\n{code}\n```"


def from_docx(path: Path) -> str:
    import docx

    with path.open("rb") as file:
        if file.read(4) == _OLE_SIGNATURE:
            raise VerifierError(f"{path} is encrypted, or an old .doc; save it as a plain .docx")
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [(entry.filename, entry.file_size) for entry in archive.infolist()]
        if sum(size for _, size in sizes) > MAX_UNPACKED_BYTES or any(
            name.endswith((".xml", ".rels")) and size > MAX_UNPACKED_BYTES // 4
            for name, size in sizes
        ):
            raise VerifierError(
                f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB, "
                f"or holds more than {MAX_UNPACKED_BYTES // 4 // 10**6} MB of text"
            )
        return "\n\n".join(filter(str.strip, _word_blocks(docx.Document(str(path)).element.body)))
    except VerifierError:
        raise
    except Exception as error:  # zipfile, lxml and python-docx each have their own
        raise VerifierError(f"{path} is a broken Word file ({error})") from error


def _word_blocks(parent: Any) -> Iterator[str]:
    """Walks the XML, since python-docx leaves out tracked insertions and content controls."""
    for element in parent:
        if element.tag == f"{_WORD}p":
            text = _word_text(element)
            yield _fenced(text) if text and _CODE_STYLE.search(element.style or "") else text
        elif element.tag == f"{_WORD}tbl":
            rows = element.iterfind(f"{_WORD}tr")
            yield "\n".join(_row([_word_text(c) for c in r.iterfind(f"{_WORD}tc")]) for r in rows)
        else:
            yield from _word_blocks(element)


def _word_text(element: Any) -> str:
    pieces = []
    for run in element.iter(f"{_WORD}r"):
        # Moved text and text boxes are stored twice.
        if not any(a.tag.endswith(("}moveFrom", "}Fallback")) for a in run.iterancestors()):
            for part in run:
                is_text = part.tag == f"{_WORD}t"
                pieces.append(part.text or "" if is_text else _WORD_CHARACTERS.get(part.tag, ""))
    return "".join(pieces)


def from_pdf(path: Path) -> str:
    import pypdf

    try:
        reader = pypdf.PdfReader(path)
        if len(reader.pages) > MAX_PAGES:
            raise VerifierError(f"{path} has more than {MAX_PAGES:,} pages")
        pages = [_PAGE_NUMBER.sub("", page.extract_text()).strip() for page in reader.pages]
    except pypdf.errors.FileNotDecryptedError as error:
        raise VerifierError(f"{path} is encrypted; save a copy without the password") from error
    except (VerifierError, OSError):
        raise
    except Exception as error:  # a damaged PDF can raise almost anything
        raise VerifierError(f"{path} is a broken PDF ({error})") from error
    if not any(pages):
        raise VerifierError(f"{path} holds no text; if it is scanned, run it through OCR first")
    return _HYPHENATED.sub("", "\n".join(pages))


def from_html(markup: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    # Private-use characters stand for the breaks that must survive collapsing white space.
    paragraph, line = "\U0010fffd", "\U0010fffc"
    tree = LexborHTMLParser(markup)
    for node in reversed(tree.css(_HTML_HIDDEN)):
        node.decompose()
    for node in tree.css("br"):
        node.replace_with(line)
    for node in tree.css(_HTML_BLOCKS):
        node.insert_before(paragraph)
        node.insert_after(paragraph)
    for node in reversed(tree.css("pre")):
        node.replace_with(_fenced(node.text().strip("\n")).replace("\n", line))
    for node in reversed(tree.css("tr")):
        cells = [cell.text() for cell in node.iter()]
        # A row with paragraphs in it lays out a page; it holds no data.
        if not any(paragraph in cell for cell in cells):
            node.replace_with(_row(cells) + line)
    text = flatten(tree.body.text() if tree.body else "")
    blocks = (block.replace(line, "\n").strip() for block in text.split(paragraph))
    return "\n\n".join(filter(None, blocks))
