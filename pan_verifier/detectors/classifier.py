"""Any text classifier from the hub or a folder."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pan_verifier.detectors.base import NetworkDetector
from pan_verifier.detectors.runtimes.base import Blueprint
from pan_verifier.errors import VerifierError
from pan_verifier.odds import Floats
from pan_verifier.storage.hub import fetch
from pan_verifier.storage.specs import ClassifierSpec
from pan_verifier.text.labels import label_of

if TYPE_CHECKING:
    import torch


_UNTELLING = re.compile(r"[\d.]+|true|false", re.IGNORECASE)


def machine_class(spec: ClassifierSpec) -> int:
    """Which of the classifier's outputs means machine. Numbers alone never say."""
    config = json.loads((fetch(spec.checkpoint) / "config.json").read_bytes())
    labels = config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
    if spec.machine_label is not None:
        found = [i for i, name in labels.items() if spec.machine_label in (name, str(i))]
    else:
        meanings = {
            i: label_of(n) if not _UNTELLING.fullmatch(n) else None for i, n in labels.items()
        }
        found = [i for i, meaning in meanings.items() if meaning == 1]
        if not found and len(labels) == 2 and 0 in meanings.values():
            found = [i for i, meaning in meanings.items() if meaning is None]
    if len(found) != 1:
        raise VerifierError(
            f"cannot tell which label of {spec.checkpoint.name} means machine; "
            f"pass --machine-label with one of: {', '.join(labels.values())}"
        )
    return int(found[0])


class Classifier(NetworkDetector):
    @staticmethod
    def blueprint(spec: ClassifierSpec, files: Mapping[str, Path]) -> Blueprint:
        def build() -> "torch.nn.Module":
            machine = machine_class(spec)
            from pan_verifier.detectors.networks.classifier import ClassifierNetwork

            return ClassifierNetwork(fetch(spec.checkpoint), machine)

        # Nobody has measured how this network takes plain int8, so none of it gets that.
        return Blueprint(
            build=build, checkpoint=spec.checkpoint, precision="int8-blocks", settings=spec
        )

    def summarise(self, output: Floats) -> float:
        return float(output[0, 0])
