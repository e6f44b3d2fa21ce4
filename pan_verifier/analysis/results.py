"""Each document's analysis, as JSON fields and as a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from pan_verifier.formats.cases import Id
from pan_verifier.formats.documents import Document
from pan_verifier.formats.records import Fields
from pan_verifier.shares.analyse import MAX_CHARACTERS, Analysis
from pan_verifier.storage.atomic import write_text
from pan_verifier.storage.manifest import Method
from pan_verifier.verifier import Verifier

_FORMULA_STARTS = ("=", "+", "-", "@")


class Result(NamedTuple):
    id: Id
    analysis: Analysis
    # Whether the document could not be read at all; the analysis's reason says why.
    failed: bool = False

    def fields(self) -> Fields:
        return {"id": self.id, **asdict(self.analysis)}


def analyse_all(
    verifier: Verifier, documents: Iterable[Document], method: Method | None
) -> Iterator[Result]:
    for identifier, text, problem in documents:
        if len(text) > MAX_CHARACTERS:
            problem = f"{identifier} has more than {MAX_CHARACTERS:,} characters"
        if problem:
            yield Result(identifier, Analysis(text="", reason=problem), failed=True)
        else:
            yield Result(identifier, verifier.analyze(text, method=method))


def write_csv(results: Iterable[Result], path: Path) -> None:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["id", "verdict", "share", "low", "high", "reason"])
    for identifier, analysis, _ in results:
        numbers = [analysis.share, *(analysis.interval or (None, None))]
        shown = ["" if number is None else round(number, 3) for number in numbers]
        writer.writerow([_as_text(identifier), analysis.verdict, *shown, _as_text(analysis.reason)])
    write_text(path, buffer.getvalue(), "utf-8-sig")  # Excel needs the BOM


def _as_text(value: Id | None) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
