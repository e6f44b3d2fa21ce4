"""Turns trained detectors into a calibrated model, and measures it."""

import functools
import itertools
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pan_verifier import voting
from pan_verifier.chunking import chunks
from pan_verifier.errors import VerifierError
from pan_verifier.formats.corpus import Sample
from pan_verifier.jury import Jury, prepare
from pan_verifier.metrics import Measures
from pan_verifier.odds import Floats
from pan_verifier.progress import Progress
from pan_verifier.storage.manifest import Panel, Shortcut
from pan_verifier.text.evidence import SCRIPTS, why_no_evidence
from pan_verifier.training import panels
from pan_verifier.training.matching import PAIRS_PER_TEXT, crops, written_by
from pan_verifier.training.recipe import Recipe, names_in

_TEXTS_AT_ONCE = 256

log = logging.getLogger(__name__)


def held_out_texts(samples: Sequence[Sample], recipe: Recipe) -> list[str]:
    """Normalised texts that alternate human and machine, in pairs that can be judged."""
    texts = crops(
        samples, recipe.calibration.weights, recipe.calibration.pairs, random.Random(recipe.seed)
    )
    if hard := written_by(samples, recipe.calibration.hard_generators):
        count = min(recipe.calibration.hard_pairs, PAIRS_PER_TEXT * sum(s.label for s in hard))
        texts += crops(hard, {}, count, random.Random(recipe.seed))
    pairs = chunks(map(prepare, texts), 2)
    kept = [t for pair in pairs if not any(why_no_evidence(t, SCRIPTS) for t in pair) for t in pair]
    if not kept:
        raise VerifierError("the held-out texts are too short, or not prose, to calibrate on")
    return kept


@dataclass
class Scorer:
    """Each detector's scores for some texts, computed once."""

    jury: Jury
    texts: list[str]
    progress: Progress
    _known: dict[tuple[str, int | None], Floats] = field(default_factory=dict)

    def scores(self, names: Sequence[str], tokens: int | None = None) -> dict[str, Floats]:
        found: dict[str, list[float]] = {n: [] for n in names if (n, tokens) not in self._known}
        # Part by part, so that detectors on one network share its output.
        for done, part in enumerate(chunks(self.texts, _TEXTS_AT_ONCE)):
            for name, scores in found.items():
                scores += self.jury.detector(name).score(part, tokens).tolist()
                if not np.isfinite(scores).all():
                    raise VerifierError(f"training {name} diverged; lower its learning_rate")
            self.progress("Scoring", done * _TEXTS_AT_ONCE + len(part), len(self.texts))
        self._known |= {(name, tokens): np.array(scores) for name, scores in found.items()}
        return {name: self._known[name, tokens] for name in names}

    def log_odds(self, panel: Panel) -> Floats:
        voters = list(panel.voters.values())
        return voting.log_odds(voters, self.scores(panel.detectors), self.lengths)

    @functools.cached_property
    def lengths(self) -> Floats:
        return voting.length_scale(self.texts)


def fit_panels(scorer: Scorer, recipe: Recipe) -> tuple[Panel, tuple[Shortcut, ...]]:
    def fit(without: Sequence[str], tokens: int | None, early: bool) -> tuple[Panel, Floats]:
        groups, rate = recipe.groups(without), recipe.calibration.false_alarms
        scores = scorer.scores(names_in(groups), tokens)
        return panels.fit_panel(groups, scores, scorer.lengths, rate, early)

    full = fit((), None, False)
    shortcuts = [
        panels.fit_shortcut(fit(plan.without, plan.tokens, True), full, plan)
        for plan in recipe.shortcuts
    ]
    if None in shortcuts:
        log.info("the dev set is too small to vouch for shortcuts, so the model takes none")
    return full[0], tuple(itertools.accumulate(filter(None, shortcuts), panels.no_laxer))


def measure(scorer: Scorer, panel: Panel) -> dict[str, Measures]:
    """PAN's measures on the scorer's pairs: each voter alone, the vote and the published rule."""
    lengths = scorer.lengths
    odds = scorer.log_odds(panel)
    margins = -voting.pair_margins(odds)
    answers = {
        name: voting.pair_answers(panel, row[None], lengths)
        for name, row in zip(panel.voters, margins, strict=True)
    }
    if len(panel.voters) > 1:
        answers["the vote"] = voting.pair_answers(panel, margins, lengths)
    answers["rule label"] = 1 - voting.label_answers(odds, pairs=True)
    return {name: panels.pair_measures(values) for name, values in answers.items()}
