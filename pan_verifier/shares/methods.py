"""The two methods: what each reads off a document, and what it then believes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pan_verifier.chunking import chunks
from pan_verifier.detectors.encoder import Encoder
from pan_verifier.jury import Jury
from pan_verifier.odds import Floats
from pan_verifier.shares.posterior import Posterior, Units, in_runs, independent
from pan_verifier.storage.manifest import Documents

_UNIT_WORDS = 6
# On each side; about as far as the tagger sees.
_UNITS_AROUND = 50
_SENTENCES_AT_ONCE = 256
# Lets an interval widen even where the posterior is a point.
_LEAST_SPREAD = 0.01


def read_units(jury: Jury, sentences: Sequence[str], settings: Documents) -> Units:
    """Scores normalised sentences: by the tagger, or else one by one with the model's panel."""
    sizes = [len(sentence.split()) for sentence in sentences]
    if settings.tagger is None:
        panel = jury.model.manifest.panel
        odds = [
            jury.log_odds(panel, part).mean(0) for part in chunks(sentences, _SENTENCES_AT_ONCE)
        ]
        return Units(np.concatenate(odds), np.array(sizes), np.arange(len(sizes)))
    tagger = jury.detector(settings.tagger)
    assert isinstance(tagger, Encoder)  # the manifest has checked it
    logits = tagger.tag(" ".join(sentences).split())
    parts = [math.ceil(size / _UNIT_WORDS) for size in sizes]
    words = np.array(
        [(size + i) // n for size, n in zip(sizes, parts, strict=True) for i in range(n)]
    )
    sums = np.add.reduceat(logits, np.cumsum(words) - words)
    return Units(sums / words, words, np.repeat(np.arange(len(sizes)), parts))


def believe(units: Units, settings: Documents, *, draw: bool = True) -> Posterior:
    log_odds = settings.scale * (units.scores - settings.shift)
    if settings.tagger is None:
        return independent(units.words, log_odds, draw=draw)
    sharpened = log_odds - settings.scale * settings.contrast * _mean_around(units.scores)
    # Contrast lifts the odd passage of a human text and dims a pure machine one: it rings no alarm.
    suspicion = in_runs(units.words, log_odds, draw=False).suspicion
    return replace(in_runs(units.words, sharpened, draw=draw), suspicion=suspicion)


def _mean_around(scores: Floats) -> Floats:
    totals, places = np.append(0, np.cumsum(scores)), np.arange(len(scores))
    first = (places - _UNITS_AROUND).clip(min=0)
    last = (places + _UNITS_AROUND + 1).clip(max=len(scores))
    return np.asarray((totals[last] - totals[first]) / (last - first), np.float64)


def spread(posterior: Posterior) -> tuple[float, float, float]:
    """The median share, and how far below and above it the central 90% reach."""
    low, share, high = np.quantile(posterior.shares, [0.05, 0.5, 0.95]).tolist()
    return share, share - low + _LEAST_SPREAD, high - share + _LEAST_SPREAD
