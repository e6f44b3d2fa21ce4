"""Scores the output of `analyze` against the true spans of mixed texts."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from pan_verifier.errors import VerifierError
from pan_verifier.formats.answers import id_of
from pan_verifier.formats.cases import Id
from pan_verifier.formats.files import where
from pan_verifier.formats.records import read_sound_rows
from pan_verifier.metrics import Measures, ratio

Line = TypeVar("Line")


class _Sentence(msgspec.Struct):
    start: int
    end: int
    p: float


class _Answer(msgspec.Struct):
    share: float | None
    interval: tuple[float, float] | None
    text: str
    sentences: list[_Sentence]


class _Truth(msgspec.Struct):
    spans: list[tuple[int, int]]
    share: float | None = None


def holds_spans(truth: Path) -> bool:
    """Looks at the first line only, and never into a pipe, which could not be read again."""
    first = next(read_sound_rows(truth), None) if truth.is_file() else None
    return first is not None and "spans" in first.fields


def _read(path: Path, kind: type[Line]) -> dict[Id, Line]:
    lines = {}
    for row in read_sound_rows(path):
        try:
            lines[id_of(path, row)] = msgspec.convert(row.fields, kind)
        except msgspec.ValidationError as error:
            raise VerifierError(f"{where(path, row.line)}: {error}") from error
    return lines


def evaluate_shares(answers_path: Path, truth_path: Path) -> Measures:
    """A sentence is truly machine-written if most of its words are."""
    answers, truths = _read(answers_path, _Answer), _read(truth_path, _Truth)
    errors, covered, shares = [], [], []
    cells = np.zeros((2, 2), int)
    for identifier, answer in answers.items():
        if identifier not in truths:
            raise VerifierError(f"{answers_path}: the truth has no id {identifier!r}")
        if answer.share is None or answer.interval is None:
            continue
        starts = np.array([word.start() for word in re.finditer(r"\S+", answer.text)])
        is_machine = np.zeros(len(starts), bool)
        for span in truths[identifier].spans:
            is_machine[slice(*np.searchsorted(starts, span))] = True
        given = truths[identifier].share
        shares.append(share := float(is_machine.mean()) if given is None else given)
        errors.append(abs(answer.share - share))
        covered.append(answer.interval[0] <= share <= answer.interval[1])
        for sentence in answer.sentences:
            words = is_machine[slice(*np.searchsorted(starts, (sentence.start, sentence.end)))]
            cells[int(2 * words.sum() > len(words)), int(sentence.p > 0.5)] += 1
    (_, false_alarms), (misses, hits) = cells.tolist()
    constant = float(np.abs(np.array(shares) - np.median(shares)).sum()) if shares else 0
    measures = {
        "answered": ratio(len(errors), len(truths)),
        "share-error": ratio(sum(errors), len(errors)),
        "constant-guess-error": ratio(constant, len(errors)),
        "interval-coverage": ratio(sum(covered), len(errors)),
        "sentence-accuracy": ratio(int(cells.trace()), int(cells.sum())),
        "sentence-precision": ratio(hits, hits + false_alarms),
        "sentence-recall": ratio(hits, hits + misses),
    }
    return {key: None if value is None else round(value, 3) for key, value in measures.items()}
