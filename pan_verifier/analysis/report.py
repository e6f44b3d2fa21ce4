"""One self-contained HTML page for all documents."""

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from pan_verifier.analysis.results import Result
from pan_verifier.shares.analyse import Analysis, Sentence, Skipped
from pan_verifier.storage.atomic import write_text

_HERE = Path(__file__).parent
_MARK = b'<meta name="generator" content="pan-verifier">'
_LIKELY, _POSSIBLE = 0.8, 0.5


class Piece(NamedTuple):
    text: str
    style: str = ""
    note: str = ""


def pieces(analysis: Analysis) -> Iterator[Piece]:
    """The whole text, cut where its shading changes."""
    parts: list[Sentence | Skipped] = [*analysis.sentences, *analysis.skipped]
    position = 0
    for part in sorted(parts, key=lambda part: part.start):
        yield Piece(analysis.text[position : part.start])
        text, position = analysis.text[part.start : part.end], part.end
        if isinstance(part, Skipped):
            yield Piece(text, "skipped", f"{part.kind}, not counted")
        else:
            # Strong shading reads as an accusation, which only a verdict may make.
            likely = part.p >= _LIKELY and analysis.verdict in ("mixed", "machine")
            style = "likely" if likely else "possible" if part.p > _POSSIBLE else ""
            yield Piece(text, style, f"{part.p:.0%} machine")
    yield Piece(analysis.text[position:])


def is_report(path: Path) -> bool:
    if path.suffix.lower() not in (".html", ".htm") or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _MARK in file.read(200)


def write_report(results: Sequence[Result], path: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = "{:.0%}".format
    script = (_HERE / "sort.js").read_text("utf-8")
    page = environment.get_template("report.html").render(
        results=results,
        pieces=pieces,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)
