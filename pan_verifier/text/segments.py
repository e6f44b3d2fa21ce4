"""Cuts a document into sentences of prose, and the code, tables and references between them."""

import itertools
from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex
from sentencex import get_sentence_boundaries

from pan_verifier.text.evidence import looks_like_prose

Kind = Literal["prose", "code", "table", "references"]

_LINE = regex.compile(r"[^\n\r\f\u2028\u2029]*(?:\r\n|.|\Z)", regex.DOTALL)
_BREAK = regex.compile(r"\s")
_FENCE = regex.compile(r"(```|~~~)[^`]*")
_CODE = regex.compile(
    r"(def|class) \w+.*:|(from [\w.]+ )?import [\w., ]+|#include.*|[)\]};]+|.*[={(].*[{;]"
    r"|return\b.{0,30}[^.,\w].{0,30}(?<![.,])"
)
_CITATION = regex.compile(r"\[[\d, –-]+\]")
_REFERENCES_HEADING = regex.compile(
    r"[#*\d. ]*(references?( list)?|bibliography|works cited|sources|literatur(verzeichnis)?"
    r"|quellen(verzeichnis)?)[:* ]*",
    regex.IGNORECASE,
)
_REFERENCE = regex.compile(r"\b(1[5-9]|20)\d\d[a-z]?\b|https?://|doi:|n\.d\.|^\[\d+\]")
# A wrapped entry may run this many words without a year or a link; prose runs on.
_MAX_WORDS_BETWEEN_REFERENCES = 45
_MAX_WORDS_IN_A_REFERENCE = 70
_MAX_SENTENCE_WORDS = 80
_SPLITTER_CHARACTERS = 20_000


class Segment(NamedTuple):
    start: int
    end: int
    kind: Kind


class _Line(NamedTuple):
    start: int
    end: int
    text: str


def segment(text: str) -> list[Segment]:
    """In order, without the white space around them. Each prose segment is one sentence."""
    lines = [_Line(*match.span(), match[0].strip()) for match in _LINE.finditer(text)]
    kinds = _kinds(lines)
    segments: list[Segment] = []
    for kind, group in itertools.groupby(zip(kinds, lines, strict=True), lambda pair: pair[0]):
        block = [line for _, line in group]
        if kind == "prose":
            segments += _sentences(text, block[0].start, block[-1].end)
        elif kind:
            segments += _trimmed(text, block[0].start, block[-1].end, kind)
    return segments


def _kinds(lines: list[_Line]) -> list[Kind | None]:
    """None for a blank line. A fence that is never closed hides nothing."""
    kinds = [_kind_of(line.text) for line in lines]
    fences = [at for at, line in enumerate(lines) if _FENCE.fullmatch(line.text)]
    for opening, closing in zip(fences[0::2], fences[1::2], strict=False):
        kinds[opening : closing + 1] = ["code"] * (closing + 1 - opening)
    end = 0
    for at, line in enumerate(lines):
        if at >= end and _REFERENCES_HEADING.fullmatch(line.text):
            end = _end_of_references(lines, at)
            kinds[at:end] = ["references"] * (end - at)
    return kinds


def _kind_of(line: str) -> Kind | None:
    if not line:
        return None
    if line.count("|") >= 2 or line.count("\t") >= 2:
        return "table"
    if len(line) < 200 and _CODE.fullmatch(line) and not _reads_as_a_clause(line):
        return "code"
    if len(line.split()) < 3 or looks_like_prose(_CITATION.sub("", line)):
        return "prose"
    return "table" if sum(map(str.isdigit, line)) > sum(map(str.isalpha, line)) else "code"


def _reads_as_a_clause(line: str) -> bool:
    """A wrapped line of prose can start with "import" or end in a semicolon too."""
    return sum(word.isalpha() for word in line.split()) > 5


def _end_of_references(lines: list[_Line], heading: int) -> int:
    """Just past the last entry; the heading's own place if no entry follows."""
    end, words = heading, 0
    for at in range(heading + 1, len(lines)):
        text = lines[at].text
        if len(text.split()) > _MAX_WORDS_IN_A_REFERENCE or _REFERENCES_HEADING.fullmatch(text):
            break
        if _REFERENCE.search(text):
            end, words = at + 1, 0
        elif (words := words + len(text.split())) > _MAX_WORDS_BETWEEN_REFERENCES:
            break
        elif end == at and text and end > heading and words < 15:
            end += 1  # the tail of a wrapped entry
    return end


def _sentences(text: str, start: int, end: int) -> Iterator[Segment]:
    while start < end:
        window = _BREAK.sub(" ", text[start : min(end, start + _SPLITTER_CHARACTERS)])
        splittable = window.encode("utf-8", "replace").decode()
        cuts = [found["start_index"] for found in get_sentence_boundaries("en", splittable)[1:]]
        if start + len(window) == end or not cuts:
            cuts.append(len(window))
        for left, right in itertools.pairwise([0, *cuts]):
            # Text without full stops still needs units that can be marked one by one.
            words = [word.start() for word in regex.finditer(r"\S+", window[left:right])]
            edges = [*words[::_MAX_SENTENCE_WORDS], right - left]
            for first, last in itertools.pairwise(edges):
                yield from _trimmed(text, start + left + first, start + left + last, "prose")
        start += max(cuts[-1], 1)


def _trimmed(text: str, start: int, end: int, kind: Kind) -> list[Segment]:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return [Segment(start, start + len(piece.strip()), kind)] if piece.strip() else []
