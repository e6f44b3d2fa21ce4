"""Fast-DetectGPT: how much likelier a text is than what a language model would have sampled."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pan_verifier.detectors.base import NetworkDetector
from pan_verifier.detectors.runtimes.base import Blueprint
from pan_verifier.odds import Floats
from pan_verifier.storage.hub import fetch
from pan_verifier.storage.specs import CurvatureSpec, LanguageModelSpec

if TYPE_CHECKING:
    import torch


class Curvature(NetworkDetector):
    reads_paragraphs = True

    @staticmethod
    def blueprint(spec: LanguageModelSpec, files: Mapping[str, Path]) -> Blueprint:
        def build() -> "torch.nn.Module":
            from pan_verifier.detectors.networks.causal import SurpriseNetwork

            return SurpriseNetwork(fetch(spec.checkpoint))

        return Blueprint(
            build=build,
            checkpoint=spec.checkpoint,
            precision="int8-careful" if spec.int8 else "float",
            # Detectors on the same language model share one conversion.
            settings=CurvatureSpec(checkpoint=spec.checkpoint),
        )

    def summarise(self, output: Floats) -> float:
        log_prob, expected, variance = output.sum(0)
        return float((log_prob - expected) / np.sqrt(max(variance, 1e-9)))
