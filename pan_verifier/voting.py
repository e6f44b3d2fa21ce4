"""The arithmetic of a panel: from detectors' scores to voters' log-odds to one answer.

Arrays of log-odds and of margins have a row for each voter and a column for each text or case.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pan_verifier.odds import Floats, sigmoid
from pan_verifier.storage.manifest import ByLength, Panel, Sum, Voter
from pan_verifier.text.evidence import count_words

UNDECIDED = 0.5
_SHORT, _LONG = 20, 400
# The confidence of a majority that the dissenter outweighs.
_BARE_MAJORITY = 0.02


def length_scale(texts: Sequence[str]) -> Floats:
    """0 for a short text, 1 for a long one."""
    words = np.clip([count_words(text) for text in texts], _SHORT, _LONG)
    return np.asarray(np.log(words / _SHORT) / np.log(_LONG / _SHORT), np.float64)


def at_length(value: ByLength, lengths: Floats) -> Floats:
    return value[0] * (1 - lengths) + value[1] * lengths


def log_odds(voters: Sequence[Voter], scores: Mapping[str, Floats], lengths: Floats) -> Floats:
    def total(part: Sum) -> Floats:
        terms = (at_length(weight, lengths) * scores[name] for name, weight in part.weights.items())
        return sum(terms, at_length(part.bias, lengths))

    return np.array([np.logaddexp.reduce([total(part) for part in v.sums]) for v in voters])


def quorum(panel: Panel) -> int:
    """How many voters make a majority."""
    return len(panel.voters) // 2 + 1


def pool(margins: Floats) -> Floats:
    """The majority's side, at the distance of the voters' mean."""
    median = np.median(margins, 0)
    side = np.sign(median)
    mean = sum(margins, np.zeros(margins.shape[1])) / len(margins)
    floor = np.minimum(_BARE_MAJORITY, np.abs(median))
    return np.asarray(side * np.maximum(side * mean, floor), np.float64)


def pair_margins(odds: Floats) -> Floats:
    """For texts that alternate first and second: positive where the second is more human."""
    return odds[:, 0::2] - odds[:, 1::2]


def pair_lengths(lengths: Floats) -> Floats:
    return np.minimum(lengths[0::2], lengths[1::2])


def pair_answers(panel: Panel, margins: Floats, lengths: Floats) -> Floats:
    confidence = pool(margins) * at_length(panel.pair_slope, pair_lengths(lengths))
    return _answers(np.where(np.abs(confidence) < panel.pair_undecided, 0, confidence))


def text_answers(panel: Panel, margins: Floats) -> Floats:
    pooled = pool(margins)
    return _answers(pooled * np.where(pooled > 0, panel.text_slopes[1], panel.text_slopes[0]))


def label_answers(odds: Floats, *, pairs: bool) -> Floats:
    """The published rule: label each text by majority; equal labels leave a pair undecided."""
    labels = (np.median(odds, 0) > 0).astype(np.float64)
    return UNDECIDED + (labels[0::2] - labels[1::2]) / 2 if pairs else labels


def _answers(confidence: Floats) -> Floats:
    """Built from the distance to 0.5, so that swapping texts gives exactly 1 minus the answer."""
    distance = np.maximum(sigmoid(np.abs(confidence)) - UNDECIDED, 0)
    return np.asarray(UNDECIDED + np.sign(confidence) * distance, np.float64)
