"""PAN's measures, and detection at a fixed false-alarm rate."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pan_verifier.odds import Floats

MEASURES = ("roc-auc", "brier", "c@1", "f1", "f05u", "mean")
_RESAMPLES = 1000

Measures = dict[str, float | None]


class Detection(NamedTuple):
    caught: float
    false_alarms: float


def roc_auc(truth: Floats, scores: Floats) -> float | None:
    """The share of (1, 0) pairs in the right order; ties count half.

    Bootstraps call this thousands of times, where scikit-learn's input checks would dominate.
    """
    positives, negatives = np.sort(scores[truth == 1]), np.sort(scores[truth == 0])
    if not (len(positives) and len(negatives)):
        return None
    below = np.searchsorted(negatives, positives, "left").sum()
    up_to = np.searchsorted(negatives, positives, "right").sum()
    return float((below + up_to) / (2 * len(positives) * len(negatives)))


def c_at_1(truth: Floats, scores: Floats) -> float:
    decided = scores != 0.5
    correct = int(np.count_nonzero(decided & ((scores > 0.5) == truth)))
    undecided = len(truth) - int(np.count_nonzero(decided))
    return (1 / len(truth)) * (correct + undecided * correct / len(truth))


def pan_measures(truth: Floats, scores: Floats) -> Measures:
    """PAN's five measures, unrounded, and their mean. An undefined one is None and counts 0."""
    positive = truth == 1
    hits = int(np.count_nonzero(positive & (scores > 0.5)))
    alarms = int(np.count_nonzero(~positive & (scores > 0.5)))
    misses_or_undecided = int(np.count_nonzero(positive & (scores < 0.5) | (scores == 0.5)))
    measures = {
        "roc-auc": roc_auc(truth, scores),
        "brier": float(1 - np.mean((truth - scores.clip(0, 1)) ** 2)),
        "c@1": c_at_1(truth, scores),
        "f1": ratio(2 * hits, hits + alarms + int(positive.sum())),
        "f05u": ratio(1.25 * hits, 1.25 * hits + 0.25 * misses_or_undecided + alarms),
    }
    return measures | {"mean": float(np.mean([value or 0.0 for value in measures.values()]))}


def pan_mean(truth: Floats, scores: Floats) -> float:
    return pan_measures(truth, scores)["mean"] or 0.0


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def confusion(truth: Floats, scores: Floats) -> list[list[int]]:
    cells = np.bincount(2 * truth.astype(int) + (scores >= 0.5), minlength=4)
    return [cells[:2].tolist(), cells[2:].tolist()]


def rank_score(means: Iterable[float]) -> float:
    """The mean over slices, less half their standard deviation."""
    values = list(means)
    return float(np.mean(values) - np.std(values) / 2)


def best_offset(truth: Floats, scores: Floats) -> float:
    """The organisers' search for the offset with the best C@1, early stop included."""
    chosen, best = None, c_at_1(truth, scores)
    for offset in np.linspace(-(scores.max() - 0.49), 0.51 - scores.min(), 1000):
        value = c_at_1(truth, scores + offset)
        if value > best:
            chosen, best = float(offset), value
        elif chosen is not None and value < best - 0.01:
            break
    return chosen or 0.0


def detection_at(truth: Floats, scores: Floats, rate: float) -> Detection | None:
    """What the lowest threshold with at most this false-alarm rate achieves. Ties stay together."""
    positives, negatives = scores[truth == 1], np.sort(scores[truth == 0])[::-1]
    if not (len(positives) and len(negatives)):
        return None
    threshold = negatives[math.floor(rate * len(negatives) + 1e-9)]
    return Detection(float(np.mean(positives > threshold)), float(np.mean(negatives > threshold)))


def texts_needed(rate: float) -> int:
    """The fewest human texts that can vouch for this false-alarm rate."""
    return math.ceil(1 / rate - 1 - 1e-9)


def conformal_threshold(human_scores: Floats, rate: float) -> float | None:
    """A new text like these lies above the threshold with a probability of at most `rate`."""
    allowed = math.floor(rate * (len(human_scores) + 1) + 1e-9)
    return float(np.sort(human_scores)[-allowed]) if allowed else None


def bootstrap(statistic: Callable[[np.ndarray], object], groups: Iterable[np.ndarray]) -> Floats:
    """The statistic of seeded resamples of row numbers, each group keeping its size."""
    rng = np.random.default_rng(0)
    strata = list(groups)
    draws = (np.concatenate([rng.choice(g, len(g)) for g in strata]) for _ in range(_RESAMPLES))
    return np.array([statistic(rows) for rows in draws], np.float64)


def interval(draws: Floats) -> tuple[float, float]:
    """The central 95% of bootstrap draws."""
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return float(low), float(high)
