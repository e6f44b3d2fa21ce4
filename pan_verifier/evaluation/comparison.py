"""Several models on one dataset: quality, speed, and whether they differ by more than chance."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pan_verifier import metrics
from pan_verifier.chunking import chunks
from pan_verifier.errors import VerifierError
from pan_verifier.formats.answers import Truth, read_truth
from pan_verifier.formats.cases import Case, find_datasets, read_cases
from pan_verifier.odds import Floats
from pan_verifier.progress import Progress
from pan_verifier.verifier import Verifier


@dataclass(frozen=True, kw_only=True)
class Standing:
    model: str
    measures: metrics.Measures
    # The rank score where the truth has slices, else PAN's mean.
    score: float
    interval: tuple[float, float]
    # None for the best model itself.
    worse_than_best: bool | None
    texts_per_second: float


def compare(
    dataset: Path, truth_path: Path, models: Iterable[str], device: str, progress: Progress
) -> list[Standing]:
    truth = read_truth(truth_path)
    cases = [case for path in find_datasets(dataset) for case in read_cases(path)]
    for case in cases:
        if case.problem or case.id not in truth.positions:
            raise VerifierError(case.problem or f"{truth_path} has no id {case.id!r}")
        if case.answer_key != truth.answer_key:
            raise VerifierError("the dataset and the truth are of different editions of the task")
    # All load first, so that a misspelt name does not wait for the others to finish.
    verifiers = {name: Verifier.load(name, device=device) for name in models}
    runs = {
        name: _run(verifiers.pop(name), name, cases, truth, progress) for name in list(verifiers)
    }
    return standings(truth, runs)


def _run(
    verifier: Verifier, name: str, cases: list[Case], truth: Truth, progress: Progress
) -> tuple[Floats, float]:
    answers: list[float] = []
    began = time.perf_counter()
    for batch in chunks(cases, verifier.cases_at_once):
        answers += [verdict.answer for verdict in verifier.judge(case.texts for case in batch)]
        progress(name, len(answers), len(cases))
    speed = sum(len(case.texts) for case in cases) / (time.perf_counter() - began)
    by_id = {case.id: answer for case, answer in zip(cases, answers, strict=True)}
    return np.array([by_id.get(identifier, 0.5) for identifier in truth.positions]), speed


def standings(truth: Truth, runs: dict[str, tuple[Floats, float]]) -> list[Standing]:
    """Best first. All models get the same resamples, so their differences are paired."""
    slices = list(truth.ranked_slices.values()) or [np.arange(len(truth.labels))]
    cuts = np.cumsum([len(rows) for rows in slices])[:-1]

    def headline(rows: np.ndarray) -> list[float]:
        parts = np.split(rows, cuts)
        return [
            metrics.rank_score(metrics.pan_mean(truth.labels[part], scores[part]) for part in parts)
            for scores, _ in runs.values()
        ]

    observed = headline(np.concatenate(slices))
    draws = metrics.bootstrap(headline, slices).T
    best = int(np.argmax(observed))
    table = [
        Standing(
            model=name,
            measures=metrics.pan_measures(truth.labels, scores),
            score=observed[at],
            interval=metrics.interval(draws[at]),
            worse_than_best=None
            if at == best
            else metrics.interval(draws[best] - draws[at])[0] > 0,
            texts_per_second=speed,
        )
        for at, (name, (scores, speed)) in enumerate(runs.items())
    ]
    return sorted(table, key=lambda standing: -standing.score)
