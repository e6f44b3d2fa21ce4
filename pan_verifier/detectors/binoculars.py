"""Binoculars: a text's perplexity, relative to two related models' surprise at each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pan_verifier.detectors.base import NetworkDetector
from pan_verifier.detectors.runtimes.base import Blueprint, Precision
from pan_verifier.odds import Floats
from pan_verifier.storage.hub import fetch
from pan_verifier.storage.specs import BinocularsSpec

if TYPE_CHECKING:
    import torch


class Binoculars(NetworkDetector):
    reads_paragraphs = True

    @staticmethod
    def blueprint(spec: BinocularsSpec, files: Mapping[str, Path]) -> Blueprint:
        def build() -> "torch.nn.Module":
            from pan_verifier.detectors.networks.causal import BinocularsNetwork

            return BinocularsNetwork(fetch(spec.checkpoint), fetch(spec.performer))

        precision: Precision = "int8-careful" if spec.int8 else "float"
        return Blueprint(
            build=build, checkpoint=spec.checkpoint, precision=precision, settings=spec
        )

    def summarise(self, output: Floats) -> float:
        surprise, cross_entropy = output.sum(0)
        # The published ratio is lower for machine text.
        return float(-surprise / cross_entropy) if cross_entropy > 0 else -1.0
