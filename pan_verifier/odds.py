"""Between probabilities and log-odds, without scipy's start-up time."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def sigmoid(log_odds: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, np.negative(log_odds))), np.float64)


def logit(probability: ArrayLike) -> Floats:
    clipped = np.clip(np.asarray(probability, np.float64), 1e-12, 1 - 1e-12)
    return np.asarray(np.log(clipped) - np.log1p(-clipped), np.float64)
