"""Fits the weights of a surprise profile."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression

from pan_verifier.chunking import chunks
from pan_verifier.detectors.profile import Profile, histogram
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.odds import Floats
from pan_verifier.storage.specs import ENTROPIES, SURPRISALS, ProfileSpec
from pan_verifier.training.recipe import ProfileRecipe

_TEXTS_AT_ONCE = 64
_INVERSE_RIDGE = 3.0


def train_profile(
    recipe: ProfileRecipe,
    texts: Sequence[str],
    engine: Engine,
    on_texts: Callable[[int, int], None],
) -> ProfileSpec:
    """The normalised texts alternate human and machine."""
    spec = ProfileSpec(
        checkpoint=recipe.checkpoint,
        max_tokens=recipe.max_tokens,
        int8=recipe.int8,
        weights=(0.0,) * len(ENTROPIES) * len(SURPRISALS),
    )
    detector = Profile(spec, {}, engine)
    rows: list[Floats] = []
    for part in chunks(texts, _TEXTS_AT_ONCE):
        rows += [histogram(output, spec) for output in detector.read(part)]
        on_texts(len(rows), len(texts))
    classifier = LogisticRegression(C=_INVERSE_RIDGE, fit_intercept=False, max_iter=1000)
    classifier.fit(np.array(rows), np.arange(len(rows)) % 2)
    return replace(spec, weights=tuple(classifier.coef_[0].round(4).tolist()))
