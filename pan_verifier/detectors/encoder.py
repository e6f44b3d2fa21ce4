"""A fine-tuned encoder, as a voter on whole texts or as a tagger of their words."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Encoding

from pan_verifier.detectors.base import NetworkDetector
from pan_verifier.detectors.runtimes.base import Blueprint
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.odds import Floats
from pan_verifier.storage.specs import EncoderSpec

if TYPE_CHECKING:
    import torch

_WINDOW_OVERLAP = 1 / 3


def word_of_each_token(encoding: Encoding, words: Sequence[str]) -> list[int]:
    """For the encoding of the words joined by spaces, the index of each token's word."""
    ends = np.cumsum([len(word) + 1 for word in words])
    last_characters = [max(start, end - 1) for start, end in encoding.offsets]
    return list(np.searchsorted(ends, last_characters, side="right").clip(max=len(words) - 1))


class Encoder(NetworkDetector):
    def __init__(self, spec: EncoderSpec, files: Mapping[str, Path], engine: Engine) -> None:
        super().__init__(spec, files, engine)
        self._pooling = spec.pooling

    @staticmethod
    def blueprint(spec: EncoderSpec, files: Mapping[str, Path]) -> Blueprint:
        def build() -> "torch.nn.Module":
            from pan_verifier.detectors.networks.encoder import EncoderNetwork

            network = EncoderNetwork(spec)
            network.restore(files["weights"])
            network.merge_adapters()
            return network

        return Blueprint(
            build=build,
            checkpoint=spec.checkpoint,
            precision="int8",
            settings=spec,
            files=[files["weights"]],
        )

    def summarise(self, output: Floats) -> float:
        return float(output[0, 0] if self._pooling == "first" else output.mean())

    def tag(self, words: Sequence[str]) -> Floats:
        """A logit for each word of a text of any length, read in overlapping windows."""
        tokenizer = self.runtime.tokenizer
        probe = tokenizer.encode("a")
        before = probe.ids[: probe.special_tokens_mask.index(0)]
        after = probe.ids[len(probe.ids) - probe.special_tokens_mask[::-1].index(0) :]
        encoding = tokenizer.encode(" ".join(words), add_special_tokens=False)
        ids = encoding.ids
        width = min(len(ids), self.max_tokens - len(before) - len(after))
        count = 1 + int(np.ceil((len(ids) - width) / (width * (1 - _WINDOW_OVERLAP))))
        starts = np.linspace(0, len(ids) - width, count).astype(int)
        outputs = self.runtime.run([before + ids[at : at + width] + after for at in starts])

        # A token counts most in the window where it has context on both sides.
        taper = np.bartlett(width + 2)[1:-1]
        total, weight = np.zeros(len(ids)), np.zeros(len(ids))
        for at, output in zip(starts, outputs, strict=True):
            total[at : at + width] += taper * output[len(before) : len(before) + width, 0]
            weight[at : at + width] += taper
        owners = word_of_each_token(encoding, words)
        sums = np.bincount(owners, total / weight, len(words))
        return np.asarray(sums / np.bincount(owners, minlength=len(words)).clip(min=1), np.float64)
