"""The interface of all detectors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pan_verifier.detectors.runtimes.base import Blueprint, encode
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.odds import Floats
from pan_verifier.storage.specs import DetectorSpec
from pan_verifier.text.normalise import flatten


class Detector(Protocol):
    def score(self, texts: Sequence[str], tokens: int | None = None) -> Floats:
        """One score for each normalised text, higher for machine, from at most `tokens` tokens."""
        ...


class NetworkDetector:
    """A detector that sums up a network's output for the first tokens of a text."""

    # Line breaks give a training text's source away. Only a language model gains by them: without
    # one, the first words of each paragraph surprise it.
    reads_paragraphs = False

    def __init__(self, spec: DetectorSpec, files: Mapping[str, Path], engine: Engine) -> None:
        self.runtime = engine.open(self.blueprint(spec, files))
        self.max_tokens = spec.max_tokens

    @staticmethod
    def blueprint(spec: Any, files: Mapping[str, Path]) -> Blueprint:
        """The network for a spec of the subclass's own kind."""
        raise NotImplementedError

    def score(self, texts: Sequence[str], tokens: int | None = None) -> Floats:
        return np.array([self.summarise(output) for output in self.read(texts, tokens)], np.float64)

    def read(self, texts: Sequence[str], tokens: int | None = None) -> list[Floats]:
        limit = min(tokens or self.max_tokens, self.max_tokens)
        texts = texts if self.reads_paragraphs else [flatten(text) for text in texts]
        return self.runtime.run(encode(self.runtime.tokenizer, texts, limit))

    def summarise(self, output: Floats) -> float:
        raise NotImplementedError
