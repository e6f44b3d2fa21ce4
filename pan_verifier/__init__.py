"""Detects machine-written text. Names load on first use, so importing the package is instant."""

import importlib
from typing import TYPE_CHECKING

from pan_verifier.errors import VerifierError

if TYPE_CHECKING:
    from pan_verifier.estimator import MachineTextClassifier
    from pan_verifier.evaluation.official import evaluate
    from pan_verifier.training.pipeline import train
    from pan_verifier.verifier import Verifier

__version__ = "0.1.0"
__all__ = ["MachineTextClassifier", "Verifier", "VerifierError", "evaluate", "train"]

_HOMES = {
    "MachineTextClassifier": "estimator",
    "Verifier": "verifier",
    "evaluate": "evaluation.official",
    "train": "training.pipeline",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
