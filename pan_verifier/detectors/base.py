"""The interface of all detectors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from pan_verifier.detectors.runtimes.base import Blueprint, encode
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.odds import Floats


class Detector(Protocol):
    def score(self, texts: Sequence[str], tokens: int | None = None) -> Floats:
        """One score for each normalised text, higher for machine, from at most `tokens` tokens."""
        ...


class NetworkDetector:
    """A detector that sums up a network's output for the first tokens of a text."""

    def __init__(self, blueprint: Blueprint, max_tokens: int, engine: Engine) -> None:
        self.runtime = engine.open(blueprint)
        self.max_tokens = max_tokens

    def score(self, texts: Sequence[str], tokens: int | None = None) -> Floats:
        limit = min(tokens or self.max_tokens, self.max_tokens)
        outputs = self.runtime.run(encode(self.runtime.tokenizer, texts, limit))
        return np.array([self.summarise(output) for output in outputs], np.float64)

    def summarise(self, output: Floats) -> float:
        raise NotImplementedError
