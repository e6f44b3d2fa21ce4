"""Calibrates a method of finding the machine-written share, on texts spliced from the dev set."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from pan_verifier.formats.corpus import Sample
from pan_verifier.jury import Jury
from pan_verifier.metrics import conformal_threshold
from pan_verifier.odds import Floats
from pan_verifier.progress import Progress
from pan_verifier.shares import methods
from pan_verifier.shares.analyse import prose_of, read_prose
from pan_verifier.shares.posterior import Units
from pan_verifier.storage.manifest import Documents
from pan_verifier.text.segments import Segment
from pan_verifier.training.matching import Matcher
from pan_verifier.training.mixing import Spliced, join, mix
from pan_verifier.training.recipe import DocumentsRecipe

_COVERAGE = 0.9
_HUMAN_TEXTS_PER_MIXED = 4
# More would leave a document that is all by one author too little of its own evidence.
_MOST_CONTRAST = 0.5


def _machine_share_of_units(spliced: Spliced, prose: dict[Segment, str], units: Units) -> Floats:
    is_machine = [
        any(start <= sentence.start + offset < end for start, end in spliced.spans)
        for sentence, words in prose.items()
        for offset in np.cumsum([0, *(len(word) + 1 for word in words.split()[:-1])])
    ]
    counts = np.add.reduceat(np.array(is_machine, float), np.cumsum(units.words) - units.words)
    return np.asarray(counts / units.words, np.float64)


def fit_alarm(
    jury: Jury, human_texts: Iterable[str], settings: Documents, rate: float, progress: Progress
) -> Documents:
    """Sets the alarm so that new documents like these ring it at no more than `rate`."""
    suspicions = []
    for done, text in enumerate(texts := list(human_texts), 1):
        if isinstance(units := read_prose(jury, prose_of(text)[0], settings), Units):
            suspicions.append(methods.believe(units, settings, draw=False).suspicion)
        progress("Reading human documents", done, len(texts))
    alarm = conformal_threshold(np.array(suspicions), rate)
    return replace(settings, alarm=None if alarm is None else max(0.0, alarm))


def fit_documents(
    jury: Jury,
    recipe: DocumentsRecipe,
    dev: Sequence[Sample],
    rng: random.Random,
    progress: Progress,
) -> Documents:
    settings = Documents(tagger=recipe.tagger)
    matcher = Matcher(dev, {})
    examples = []
    for done in range(1, (count := min(recipe.texts, 2 * len(dev))) + 1):
        spliced = join(mix(matcher, rng))
        prose = prose_of(spliced.text)[0]
        if isinstance(units := read_prose(jury, prose, settings), Units):
            examples.append((units, _machine_share_of_units(spliced, prose, units)))
        progress("Reading mixed documents", done, count)
    if not examples:
        return settings

    def with_parameters(parameters: Floats) -> Documents:
        log_scale, shift, contrast = parameters.tolist()
        return replace(settings, scale=math.exp(log_scale), shift=shift, contrast=contrast)

    def log_loss(parameters: Floats) -> float:
        total = 0.0
        for units, truth in examples:
            p = methods.believe(units, with_parameters(parameters), draw=False).machine.clip(
                1e-4, 1 - 1e-4
            )
            total -= np.average(truth * np.log(p) + (1 - truth) * np.log1p(-p), weights=units.words)
        return total / len(examples)

    bounds = [(-6, 3), (-20, 20), (0, _MOST_CONTRAST)]
    fitted = minimize(log_loss, [-1, 0, 0], bounds=bounds, options={"ftol": 1e-5})
    settings = with_parameters(fitted.x)

    # Texts by one author are easy to cover, and must not make up for the mixed ones.
    stretches = defaultdict(list)
    for units, truth in examples:
        share, below, above = methods.spread(methods.believe(units, settings))
        true_share = np.average(truth, weights=units.words)
        error = true_share - share
        stretches[0 < true_share < 1].append(max(-error / below, error / above))
    widest = max(np.quantile(group, _COVERAGE) for group in stretches.values())
    settings = replace(settings, interval_scale=float(widest))
    humans = [sample.text for sample in dev if sample.label == 0]
    chosen = rng.sample(humans, min(len(humans), _HUMAN_TEXTS_PER_MIXED * recipe.texts))
    return fit_alarm(jury, chosen, settings, recipe.false_alarms, progress)
