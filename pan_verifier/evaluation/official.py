"""What the organisers' evaluators of 2024, 2025 and 2026 compute and write."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pan_verifier import metrics
from pan_verifier.formats.answers import Truth, read_answers, read_truth
from pan_verifier.formats.cases import PAIR_KEY
from pan_verifier.odds import Floats
from pan_verifier.storage.atomic import refuse_to_overwrite, write_text

log = logging.getLogger(__name__)

Results = dict[str, Any]


@dataclass(frozen=True)
class Scored:
    """The truth, and a score for each of its cases."""

    truth: Truth
    scores: Floats
    # The organisers shift missing answers in the totals, but not in the slices.
    slice_scores: Floats

    @classmethod
    def read(cls, answers: Path, truth_path: Path, *, optimize_score: bool = False) -> "Scored":
        truth = read_truth(truth_path)
        given = read_answers(answers, truth)
        scores = np.nan_to_num(given, nan=0.5)
        if truth.answer_key == PAIR_KEY:
            scores = scores.clip(0, 1)
        if not optimize_score:
            return cls(truth, scores, scores)
        offset = metrics.best_offset(truth.labels, scores)
        log.info("offset added to all scores: %s", offset)
        return cls(truth, scores + offset, np.where(np.isnan(given), 0.5, scores + offset))

    def results(self, *, by_slice: bool = True) -> Results:
        results = self._measures(self.truth.labels, self.scores)
        for title, slices in self.truth.slices.items() if by_slice else ():
            results[title] = {
                name: self._measures(self.truth.labels[rows], self.slice_scores[rows])
                for name, rows in slices.items()
            }
        return results

    def _measures(self, labels: Floats, scores: Floats) -> Results:
        pairs = self.truth.answer_key == PAIR_KEY
        measures = metrics.pan_measures(labels, scores)
        rounded: Results = {
            key: None if value is None else round(value, 3) for key, value in measures.items()
        }
        return rounded if pairs else rounded | {"confusion": metrics.confusion(labels, scores)}


def evaluate(answers: str | Path, truth: str | Path, *, optimize_score: bool = False) -> Results:
    """PAN's measures for a file of answers, with the keys and values of `evaluation.json`."""
    return Scored.read(Path(answers), Path(truth), optimize_score=optimize_score).results()


def to_json(results: Results) -> str:
    return json.dumps(results, indent=4)


def write_results(results: Results, path: Path, inputs: list[Path], *, prototext: bool) -> None:
    contents = {path: to_json(results)}
    if prototext:
        contents[path.with_suffix(".prototext")] = "".join(
            f'measure{{\n  key: "{key.replace("_", " ").title()}"\n  value: "{value}"\n}}\n'
            for key, value in results.items()
            if isinstance(value, float)
        )
    for target, text in contents.items():
        refuse_to_overwrite(target, *inputs)
        write_text(target, text)
