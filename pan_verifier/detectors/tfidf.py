"""The TF-IDF ensemble. Its linear members need only numpy; the trees need the `trees` extra."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pan_verifier.detectors.ngrams import Sparse, Vectoriser
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.errors import VerifierError, require
from pan_verifier.odds import Floats, logit, sigmoid
from pan_verifier.storage.model import TREE_FILES
from pan_verifier.storage.specs import TfidfSpec


def as_matrix(rows: Sequence[Sparse], width: int) -> Any:
    from scipy.sparse import csr_matrix

    starts = np.cumsum([0, *(len(row.columns) for row in rows)])
    columns, values = (np.concatenate(parts) for parts in zip(*rows, strict=True))
    return csr_matrix((values.astype(np.float32), columns, starts), (len(rows), width))


class Tfidf:
    def __init__(self, spec: TfidfSpec, files: Mapping[str, Path], engine: Engine) -> None:
        self._spec = spec
        self._threads = engine.threads
        require("trees", *(member for member in spec.members if member in TREE_FILES))
        self._members: dict[str, Any] = {}
        path = files["tokenizer"]
        try:
            tokenizer = Tokenizer.from_file(str(path))
            arrays = load_file(path := files["weights"])
            self._vectoriser = Vectoriser(tokenizer, arrays["keys"], arrays["idf"].astype(float))
            self._tree_columns = arrays.get("tree-columns")
            for member in spec.members:
                if member in TREE_FILES:
                    self._members[member] = _load_trees(member, path := files[member])
                else:
                    self._members[member] = arrays[member].astype(float)
        except Exception as error:  # four libraries, each with exceptions of its own
            raise VerifierError(f"{path} is damaged: {error}") from error

    def score(self, texts: Sequence[str], tokens: int | None = None) -> Floats:
        weights = list(self._spec.members.values())
        return logit(np.average(self.member_probabilities(texts, tokens), 0, weights))

    def member_probabilities(self, texts: Sequence[str], tokens: int | None = None) -> Floats:
        """One row for each member, in the order of the spec."""
        rows = self._vectoriser.transform(texts, min(tokens or 2**31, self._spec.max_tokens))
        if not TREE_FILES.keys().isdisjoint(self._members):
            chosen = as_matrix(rows, len(self._vectoriser.keys))[:, self._tree_columns]
        probabilities = []
        for member, fitted in self._members.items():
            if member == "lightgbm":
                probabilities.append(fitted.predict(chosen, num_threads=self._threads))
            elif member == "catboost":
                probabilities.append(fitted.predict_proba(chosen, thread_count=self._threads)[:, 1])
            else:  # coefficients, then the intercept
                sums = np.array([(fitted[row.columns] * row.values).sum() for row in rows])
                probabilities.append(sigmoid(sums + fitted[-1]))
        return np.array(probabilities)


def _load_trees(member: str, path: Path) -> Any:
    if member == "lightgbm":
        import lightgbm

        return lightgbm.Booster(model_str=path.read_text("utf-8"))
    import catboost

    return catboost.CatBoostClassifier().load_model(str(path), format="json")
