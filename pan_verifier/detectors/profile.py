"""A learned score of how a text's surprising tokens are spread over easy and hard places.

Curvature weighs every surprise alike. Sampling cuts off the unlikeliest tokens, and chat models
rarely surprise where the next token is obvious, so where a surprise falls says more than its size.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pan_verifier.detectors.curvature import Curvature
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.odds import Floats
from pan_verifier.storage.specs import ProfileSpec

_RECITED_TOKENS, _RECITED_NATS = 8, 4.0


def _soft_bins(values: Floats, centres: Sequence[float]) -> Floats:
    """Each value shared between the two nearest centres."""
    return np.column_stack([np.interp(values, centres, unit) for unit in np.eye(len(centres))])


def _recited(surprisal: Floats) -> NDArray[np.bool_]:
    """Tokens in a run that the model knows by heart, as it does famous texts that people wrote."""
    if len(surprisal) < _RECITED_TOKENS:
        return np.zeros(len(surprisal), bool)
    run = np.ones(_RECITED_TOKENS)
    starts = np.convolve(surprisal, run, "valid") < _RECITED_NATS
    return np.convolve(starts, run) > 0


def histogram(output: Floats, spec: ProfileSpec) -> Floats:
    """Tokens counted by entropy and by surprisal. Like curvature, it grows as a root of length."""
    surprisal, entropy = -output[1:, 0], -output[1:, 1]
    fresh = ~_recited(surprisal)
    surprisal, entropy = surprisal[fresh], entropy[fresh]
    counts = _soft_bins(entropy, spec.entropies).T @ _soft_bins(surprisal, spec.surprisals)
    return np.asarray(counts.ravel() / np.sqrt(max(len(entropy), 1)), np.float64)


class Profile(Curvature):
    def __init__(self, spec: ProfileSpec, files: Mapping[str, Path], engine: Engine) -> None:
        super().__init__(spec, files, engine)
        self._spec = spec

    def summarise(self, output: Floats) -> float:
        return float(histogram(output, self._spec) @ self._spec.weights)
