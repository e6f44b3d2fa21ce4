"""Splices human and machine texts, keeping track of who wrote what."""

import itertools
import random
from typing import NamedTuple

from pan_verifier.formats.corpus import Sample
from pan_verifier.text.normalise import flatten
from pan_verifier.text.segments import segment
from pan_verifier.training.matching import Matcher

# The labels of the two texts. Seams between two human texts teach that a seam is no evidence.
_KINDS = {(0,): 0.16, (1,): 0.12, (0, 0): 0.12, (0, 1): 0.6}
_SWITCHES = (1, 1, 1, 2, 2, 3, 4, 6)
_INSIDE_A_SENTENCE = 0.2


class Piece(NamedTuple):
    text: str
    label: int


class Spliced(NamedTuple):
    text: str
    spans: list[tuple[int, int]]
    share: float


def mix(matcher: Matcher, rng: random.Random) -> list[Piece]:
    """One text, pure or spliced. Either author comes first equally often."""
    (kind,) = rng.choices(list(_KINDS), list(_KINDS.values()))
    human, machine = matcher.pair(rng)
    if len(kind) == 1:
        return [Piece(" ".join(_sentences(machine if kind[0] else human)), kind[0])]
    other = (
        machine
        if kind[1]
        else matcher.draw(0, rng, like=Sample(text="", label=0, genre=human.genre, lang=human.lang))
    )
    return _splice(rng.sample([human, other], 2), rng)


def _sentences(sample: Sample) -> list[str]:
    """With white space made even, since line breaks give a text's source away."""
    found = [sample.text[p.start : p.end] for p in segment(sample.text) if p.kind == "prose"]
    return [flatten(sentence) for sentence in found or [sample.text]]


def _splice(authors: list[Sample], rng: random.Random) -> list[Piece]:
    """Both texts run side by side, sentence by sentence, and each switch changes sides."""
    rows = list(zip(*map(_sentences, authors), strict=False))
    switches = set(rng.sample(range(1, len(rows)), min(rng.choice(_SWITCHES), len(rows) - 1)))
    pieces, side = [], 0
    for index, row in enumerate(rows):
        words = row[side].split()
        if index in switches or len(rows) == 1:
            kept = (
                rng.uniform(0.25, 0.75)
                if len(rows) == 1 or rng.random() < _INSIDE_A_SENTENCE
                else 0
            )
            pieces.append(Piece(" ".join(words[: int(kept * len(words))]), authors[side].label))
            side = 1 - side
            words = row[side].split()
            words = words[int(kept * len(words)) :]
        pieces.append(Piece(" ".join(words), authors[side].label))
    runs = itertools.groupby((piece for piece in pieces if piece.text), lambda piece: piece.label)
    return [Piece(" ".join(piece.text for piece in run), label) for label, run in runs]


def join(pieces: list[Piece]) -> Spliced:
    starts = itertools.accumulate((len(piece.text) + 1 for piece in pieces), initial=0)
    spans = [(at, at + len(p.text)) for at, p in zip(starts, pieces, strict=False) if p.label]
    text = " ".join(piece.text for piece in pieces)
    machine_words = sum(len(text[start:end].split()) for start, end in spans)
    return Spliced(text, spans, machine_words / len(text.split()))
