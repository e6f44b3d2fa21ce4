"""TF-IDF of byte-pair n-grams. An n-gram is one integer, so a look-up is one binary search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pan_verifier.detectors.runtimes.base import encode
from pan_verifier.odds import Floats
from pan_verifier.text.normalise import flatten

Integers = NDArray[np.int64]

LONGEST = 3
_BITS_PER_TOKEN = 16


class Sparse(NamedTuple):
    """One text's features."""

    columns: Integers
    values: Floats


def ngram_keys(ids: list[int]) -> Integers:
    tokens = np.array(ids, np.int64) + 1
    orders = [tokens]
    for extra in range(1, LONGEST):
        orders.append((orders[-1][:-1] << _BITS_PER_TOKEN) | tokens[extra:])
    return np.concatenate(orders)


@dataclass(frozen=True)
class Vectoriser:
    tokenizer: Tokenizer
    keys: Integers
    idf: Floats

    def transform(self, texts: Sequence[str], max_tokens: int) -> list[Sparse]:
        """Sublinear term frequencies times IDF, scaled to unit length."""
        rows = []
        for ids in encode(self.tokenizer, [flatten(text) for text in texts], max_tokens):
            keys, counts = np.unique(ngram_keys(ids), return_counts=True)
            columns = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            known = self.keys[columns] == keys
            values = (1 + np.log(counts[known])) * self.idf[columns[known]]
            rows.append(Sparse(columns[known], values / (np.sqrt(np.square(values).sum()) or 1)))
        return rows
