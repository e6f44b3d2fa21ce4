"""Takes cases through a model's panels, from the cheapest to the full one."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pan_verifier import voting
from pan_verifier.detectors.base import Detector
from pan_verifier.detectors.kinds import open_detector
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.errors import VerifierError
from pan_verifier.odds import Floats
from pan_verifier.storage.manifest import Panel, Shortcut
from pan_verifier.storage.model import Model
from pan_verifier.text.evidence import why_no_evidence
from pan_verifier.text.normalise import flatten, normalise_paragraphs

Rule = Literal["vote", "label"]
# Normalised texts, by their case's place in the input.
Cases = dict[int, list[str]]
# Scores by detector and token limit, then by text.
Known = dict[tuple[str, int | None], dict[str, float]]

# Far more than any detector reads.
_MAX_CHARACTERS = 50_000


@dataclass(frozen=True)
class Ballot:
    """A voter's log-odds for machine, for each text, and what it chose."""

    scores: list[float]
    vote: str | None


@dataclass(frozen=True)
class Verdict:
    answer: float
    reason: str | None = None
    voters: dict[str, Ballot] = field(default_factory=dict)


def prepare(text: str) -> str:
    return normalise_paragraphs(text[:_MAX_CHARACTERS])


def _margins(panel: Panel, odds: Floats, size: int) -> Floats:
    return voting.pair_margins(odds) if size == 2 else odds - panel.text_threshold


class Jury:
    def __init__(self, model: Model, engine: Engine) -> None:
        self.model = model
        self.engine = engine
        self._detectors: dict[str, Detector] = {}

    def detector(self, name: str) -> Detector:
        if name not in self._detectors:
            self._detectors[name] = open_detector(self.model, name, self.engine)
        return self._detectors[name]

    def log_odds(
        self,
        panel: Panel,
        texts: Sequence[str],
        tokens: int | None = None,
        voters: int | None = None,
        known: Known | None = None,
    ) -> Floats:
        """What the panel's first `voters` voters make of normalised texts. Adds to `known`."""
        chosen = list(panel.voters.values())[:voters]
        needed = dict.fromkeys(name for voter in chosen for name in voter.detectors)
        scores = {}
        for name in needed:
            by_text = {} if known is None else known.setdefault((name, tokens), {})
            if new := [text for text in dict.fromkeys(texts) if text not in by_text]:
                by_text.update(zip(new, self.detector(name).score(new, tokens), strict=True))
            scores[name] = np.array([by_text[text] for text in texts])
        odds = voting.log_odds(chosen, scores, voting.length_scale(texts))
        if not np.isfinite(odds).all():
            raise VerifierError(
                f"the model in {self.model.folder} gives scores that are not numbers"
            )
        return odds

    def judge(self, cases: Sequence[Sequence[str]], rule: Rule, explain: bool) -> list[Verdict]:
        """A verdict for each case of one or two texts."""
        verdicts: dict[int, Verdict] = {}
        open_cases: dict[int, Cases] = {1: {}, 2: {}}
        for index, case in enumerate(cases):
            texts = [prepare(text) for text in case]
            if reason := self._why_undecided(texts):
                verdicts[index] = Verdict(voting.UNDECIDED, reason)
            else:
                open_cases[len(texts)][index] = texts
        shortcuts = self.model.manifest.shortcuts if rule == "vote" else ()
        known: Known = {}
        for size, waiting in open_cases.items():
            for shortcut in [*(s for s in shortcuts if size == 2 or s.clear_text), None]:
                waiting = {i: texts for i, texts in waiting.items() if i not in verdicts}
                if ending := self._clear_cases(waiting, shortcut, known) if shortcut else waiting:
                    heard = self._hear(list(ending.values()), shortcut, rule, explain, known)
                    verdicts.update(zip(ending, heard, strict=True))
        return [verdicts[index] for index in range(len(cases))]

    def flags_at_first_sight(self, text: str) -> bool:
        """Whether a majority of the cheapest panel finds a normalised text machine-written."""
        manifest = self.model.manifest
        first = manifest.shortcuts[0] if manifest.shortcuts else None
        panel = first.panel if first else manifest.panel
        odds = self.log_odds(panel, [text], first.tokens if first else None)
        return bool(voting.pool(odds - panel.text_threshold)[0] > 0)

    def _clear_cases(self, cases: Cases, shortcut: Shortcut, known: Known) -> Cases:
        """Those on which a majority agrees by a wide margin. One voter's doubt spares the next."""
        for voters in range(1, voting.quorum(shortcut.panel) + 1):
            if not cases:
                break
            texts = [text for case in cases.values() for text in case]
            size = len(texts) // len(cases)
            odds = self.log_odds(shortcut.panel, texts, shortcut.tokens, voters, known)
            margins = _margins(shortcut.panel, odds, size)
            pair = (shortcut.clear_pair, shortcut.clear_pair)
            below, above = shortcut.clear_text if size == 1 and shortcut.clear_text else pair
            clear = (margins < -below).all(0) | (margins > above).all(0)
            cases = dict(itertools.compress(cases.items(), np.ravel(clear)))
        return cases

    def _why_undecided(self, texts: list[str]) -> str | None:
        for number, text in enumerate(texts, 1):
            if reason := why_no_evidence(text, self.model.manifest.scripts):
                return f"text{number} is {reason}" if len(texts) == 2 else f"the text is {reason}"
        return "the texts are the same" if len(set(map(flatten, texts))) < len(texts) else None

    def _hear(
        self,
        cases: list[list[str]],
        shortcut: Shortcut | None,
        rule: Rule,
        explain: bool,
        known: Known,
    ) -> list[Verdict]:
        """One panel's verdicts on cases of one size."""
        size = len(cases[0])
        texts = [text for case in cases for text in case]
        panel = shortcut.panel if shortcut else self.model.manifest.panel
        deciding = voting.quorum(panel) if shortcut else None
        tokens = shortcut.tokens if shortcut else None
        # The other voters cannot change a majority's side, so they are asked only to explain.
        odds = self.log_odds(panel, texts, tokens, None if explain else deciding, known)
        margins = _margins(panel, odds, size)
        if rule == "label":
            answers = voting.label_answers(odds, pairs=size == 2)
            margins = voting.pair_margins(np.sign(odds)) if size == 2 else odds
        elif size == 2:
            answers = voting.pair_answers(panel, margins[:deciding], voting.length_scale(texts))
        else:
            answers = voting.text_answers(panel, margins[:deciding])

        def verdict(index: int) -> Verdict:
            if not explain:
                return Verdict(float(answers[index]))
            choices = ("text1", "text2") if size == 2 else ("human", "machine")
            ballots = {
                name: Ballot(
                    scores[index * size : (index + 1) * size].tolist(),
                    choices[int(margin > 0)] if margin else None,
                )
                for name, scores, margin in zip(panel.voters, odds, margins[:, index], strict=True)
            }
            reason = "too close to call" if answers[index] == voting.UNDECIDED else None
            return Verdict(float(answers[index]), reason, ballots)

        return [verdict(index) for index in range(len(cases))]
