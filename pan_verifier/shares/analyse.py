"""One document's share, interval, verdict and sentences."""

import itertools
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pan_verifier.errors import VerifierError
from pan_verifier.jury import Jury
from pan_verifier.odds import Floats
from pan_verifier.shares import methods
from pan_verifier.shares.posterior import Units
from pan_verifier.storage.manifest import Documents, Manifest, Method
from pan_verifier.text.evidence import why_no_evidence
from pan_verifier.text.normalise import normalise
from pan_verifier.text.segments import Segment, segment
from pan_verifier.voting import UNDECIDED

MAX_CHARACTERS = 10_000_000
_MACHINE_FROM = 0.8
_HUMAN_UP_TO = 0.05
_MIN_WORDS_FOR_A_VERDICT = 40

DocumentVerdict = Literal["human", "mixed", "machine", "undecided"]


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    p: float


@dataclass(frozen=True)
class Skipped:
    start: int
    end: int
    kind: str


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """Offsets index `text`, as it was given. Without a share, `reason` says why there is none."""

    share: float | None = None
    interval: tuple[float, float] | None = None
    verdict: DocumentVerdict = "undecided"
    reason: str | None = None
    text: str
    sentences: list[Sentence] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def settings_for(manifest: Manifest, method: Method | None) -> Documents:
    if method is None:
        method = "tagger" if "tagger" in manifest.documents else "bayes"
    if method != "bayes" and method not in manifest.documents:
        raise VerifierError(f"this model has no {method}; use the method bayes")
    return manifest.documents.get(method, Documents())


def prose_of(text: str) -> tuple[dict[Segment, str], list[Skipped]]:
    """The normalised words of each sentence, and the parts that are left out."""
    if len(text) > MAX_CHARACTERS:
        raise VerifierError(f"the document has more than {MAX_CHARACTERS:,} characters")
    parts = segment(text)
    prose = {part: normalise(text[part.start : part.end]) for part in parts if part.kind == "prose"}
    skipped = [Skipped(*part) for part in parts if part.kind != "prose"]
    return {part: words for part, words in prose.items() if words}, skipped


def read_prose(jury: Jury, prose: dict[Segment, str], settings: Documents) -> Units | str:
    """The scored units, or the reason why there is nothing to score."""
    reason = why_no_evidence(" ".join(prose.values()), jury.model.manifest.scripts)
    return reason or methods.read_units(jury, list(prose.values()), settings)


def _is_seconded(jury: Jury, prose: dict[Segment, str], chances: Floats) -> bool:
    """Whether the voters flag the marked sentences too: one tagger must not accuse alone."""
    marked = " ".join(itertools.compress(prose.values(), chances > UNDECIDED))
    return bool(marked) and jury.flags_at_first_sight(marked)


def analyse(jury: Jury, text: str, method: Method | None) -> Analysis:
    settings = settings_for(jury.model.manifest, method)
    prose, skipped = prose_of(text)
    if isinstance(units := read_prose(jury, prose, settings), str):
        cause = "not prose" if skipped and not prose else units
        return Analysis(reason=f"the text is {cause}", text=text, skipped=skipped)
    posterior = methods.believe(units, settings)
    share, below, above = methods.spread(posterior)
    low = max(0.0, share - settings.interval_scale * below)
    high = min(1.0, share + settings.interval_scale * above)

    words = np.bincount(units.sentences, units.words)
    chances = np.bincount(units.sentences, posterior.machine * units.words) / words

    verdict: DocumentVerdict = "undecided"
    reason = None
    alarmed = settings.alarm is not None and posterior.suspicion > settings.alarm
    if units.words.sum() < _MIN_WORDS_FOR_A_VERDICT:
        reason = f"a verdict needs at least {_MIN_WORDS_FOR_A_VERDICT} words of prose"
    elif alarmed and share > 0 and (not settings.tagger or _is_seconded(jury, prose, chances)):
        verdict = "machine" if share >= _MACHINE_FROM else "mixed"
    elif posterior.suspicion < 0 and share <= _HUMAN_UP_TO:
        verdict = "human"
    elif settings.alarm is None:
        reason = "this model's false alarms on documents are unknown; see `pan-verifier calibrate`"
    else:
        reason = "the evidence is too weak to say either way"

    return Analysis(
        share=share,
        interval=(low, high),
        verdict=verdict,
        reason=reason,
        text=text,
        sentences=[
            Sentence(s.start, s.end, p) for s, p in zip(prose, chances.tolist(), strict=True)
        ],
        skipped=skipped,
    )
