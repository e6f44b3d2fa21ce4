"""DetectGPT: how far a text's log-probability lies above that of its rewrites."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pan_verifier.detectors.curvature import Curvature
from pan_verifier.detectors.runtimes.base import encode
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.odds import Floats
from pan_verifier.storage.hub import fetch
from pan_verifier.storage.specs import DetectGptSpec

_SPAN_WORDS = 2
_MASKED_SHARE = 0.15
_MAX_SPANS = 30
_ATTEMPTS = 3
# Leaves a rewrite room to grow without being cut.
_WORDS_PER_TOKEN = 0.6


class DetectGpt:
    blueprint = staticmethod(Curvature.blueprint)

    def __init__(self, spec: DetectGptSpec, files: Mapping[str, Path], engine: Engine) -> None:
        from pan_verifier.detectors.networks.filler import Filler

        self._spec = spec
        self._runtime = engine.open(self.blueprint(spec, files))
        self.filler = Filler(fetch(spec.filler), engine.torch_device or "cpu", engine.threads)

    def score(self, texts: Sequence[str], tokens: int | None = None) -> Floats:
        limit = min(tokens or self._spec.max_tokens, self._spec.max_tokens)
        heads = [" ".join(text.split()[: int(limit * _WORDS_PER_TOKEN)]) for text in texts]
        return np.array([self._discrepancy(head, limit) for head in heads], np.float64)

    def _discrepancy(self, text: str, limit: int) -> float:
        rewrites = self.rewrite(text)
        if len(set(rewrites)) < 2:
            return 0.0
        outputs = self._runtime.run(encode(self._runtime.tokenizer, [text, *rewrites], limit))
        original, *others = (out[:, 0].sum() / max(len(out) - 1, 1) for out in outputs)
        return float((original - np.mean(others)) / max(np.std(others, ddof=1), 1e-6))

    def rewrite(self, text: str) -> list[str]:
        """Rewrites that depend on the text alone. Those unfilled after some tries are dropped."""
        rng = random.Random(text)
        words = text.replace("<extra_id_", "<").split()
        slots = range(0, len(words) - _SPAN_WORDS + 1, _SPAN_WORDS + 1)
        wanted = max(1, round(len(words) * _MASKED_SHARE / _SPAN_WORDS))
        spans = min(wanted, len(slots), _MAX_SPANS)
        sentinels = [f"<extra_id_{number}>" for number in range(spans)]
        rewrites: list[str] = []
        for _ in range(_ATTEMPTS if spans else 0):
            missing = self._spec.rewrites - len(rewrites)
            if not missing:
                break
            plans = [sorted(rng.sample(slots, spans)) for _ in range(missing)]
            masked = [_replace(words, starts, sentinels) for starts in plans]
            fills = self.filler.fill(masked, spans, rng.getrandbits(32))
            rewrites += [
                _replace(words, starts, written[:spans])
                for starts, written in zip(plans, fills, strict=True)
                if len(written) >= spans
            ]
        return rewrites


def _replace(words: list[str], starts: list[int], fills: list[str]) -> str:
    changed = list(words)
    for start, fill in reversed(list(zip(starts, fills, strict=True))):
        changed[start : start + _SPAN_WORDS] = fill.split()
    return " ".join(changed)
