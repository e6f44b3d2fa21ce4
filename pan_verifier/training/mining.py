"""Finds the texts that a detector gets most wrong, so that training can dwell on them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from pan_verifier.detectors.base import Detector
from pan_verifier.formats.corpus import Sample
from pan_verifier.jury import prepare
from pan_verifier.odds import Floats

_TOKENS = 200
_EASIEST, _HARDEST = 0.4, 2.8


def emphasis(samples: Sequence[Sample], detector: Detector) -> Floats:
    """How often to draw each text, about 1 on average.

    Texts are ranked among those of their own kind and generator. Otherwise the hardest machine
    texts would all be barely polished human ones, which teach false alarms.
    """
    scores = detector.score([prepare(sample.text) for sample in samples], _TOKENS)
    groups = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[sample.label, sample.kind, sample.generator].append(index)
    hardness = np.zeros(len(samples))
    for (label, *_), group in groups.items():
        hardness[group] = (rankdata(-scores[group] if label else scores[group]) - 0.5) / len(group)
    return _EASIEST + (_HARDEST - _EASIEST) * hardness**3
