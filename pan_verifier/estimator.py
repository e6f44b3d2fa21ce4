"""A scikit-learn classifier over raw texts."""

import functools
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from pan_verifier.catalogue import find_model
from pan_verifier.errors import VerifierError
from pan_verifier.odds import Floats, logit
from pan_verifier.text.labels import label_of
from pan_verifier.verifier import Verifier


@functools.lru_cache(maxsize=2)
def _shared_verifier(model: str | Path, device: str, fingerprint: str) -> Verifier:
    """Clones share one loaded model, and the estimator itself stays small enough to copy."""
    return Verifier.load(model, device=device)


class MachineTextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Wraps a trained model. With `recalibrate`, `fit` refits its probabilities to your labels.

    Labels are 0 and 1, or words such as `human` and `AI`. An undecided text is predicted human.
    """

    def __init__(
        self, model: str | Path = "default", *, device: str = "auto", recalibrate: bool = False
    ) -> None:
        self.model = model
        self.device = device
        self.recalibrate = recalibrate

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_ = np.unique(y)
        meanings = [label_of(str(label)) for label in self.classes_]
        if len(meanings) != 2 or set(meanings) != {0, 1}:
            raise VerifierError(
                f"y must hold one label for human and one for machine, not {self.classes_.tolist()}"
            )
        self.machine_column_ = meanings.index(1)
        self.calibrator_ = None
        if self.recalibrate:
            is_machine = np.asarray(y) == self.classes_[self.machine_column_]
            self.calibrator_ = LogisticRegression().fit(logit(self._score(X))[:, None], is_machine)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        machine = self._score(X)
        if self.calibrator_ is not None:
            refitted = self.calibrator_.predict_proba(logit(machine)[:, None])[:, 1]
            machine = np.where(machine == 0.5, machine, refitted)
        columns = [1 - machine, machine]
        return np.column_stack(columns if self.machine_column_ else columns[::-1])

    def predict(self, X: Any) -> Any:
        is_machine = self.predict_proba(X)[:, self.machine_column_] > 0.5
        return self.classes_[np.where(is_machine, self.machine_column_, 1 - self.machine_column_)]

    def _score(self, X: Any) -> Floats:
        texts = np.asarray(X, object)
        if texts.ndim == 0 or texts.size != len(texts):
            raise VerifierError("X must be a list, or a single column, of texts")
        verifier = _shared_verifier(self.model, self.device, find_model(self.model).fingerprint())
        return np.array(verifier.score(texts.ravel()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
