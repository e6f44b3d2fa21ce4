"""Pairs of a human and a machine text that differ in little but their author."""

import itertools
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pan_verifier.errors import VerifierError
from pan_verifier.formats.corpus import Sample
from pan_verifier.training.recipe import Weights

# More pairs than this would only repeat a small corpus.
PAIRS_PER_TEXT = 2
_SAME_TOPIC = 0.75
_FROM_THE_START = 0.4
_SENTENCE_END = re.compile(r"[.!?][\"”]?\s*$")
_WORD_AND_SPACE = re.compile(r"\S+\s*")


def weight_of(sample: Sample, weights: Weights) -> float:
    return math.prod(table.get(getattr(sample, field), 1.0) for field, table in weights.items())


class Matcher:
    """Draws texts by weight, and partners for them on the same topic or else genre."""

    def __init__(
        self, samples: Sequence[Sample], weights: Weights, emphasis: Iterable[float] | None = None
    ) -> None:
        groups: dict[tuple[object, ...], list[tuple[Sample, float]]] = defaultdict(list)
        factors = itertools.repeat(1.0) if emphasis is None else emphasis
        for sample, factor in zip(samples, factors, strict=False):
            if (weight := weight_of(sample, weights) * factor) > 0:
                for key in self._keys(sample):
                    groups[sample.label, *key].append((sample, weight))
        self._groups = {
            key: ([s for s, _ in group], list(itertools.accumulate(w for _, w in group)))
            for key, group in groups.items()
        }
        if (0,) not in groups or (1,) not in groups:
            raise VerifierError("the recipe's weights and filters leave texts of only one class")

    @staticmethod
    def _keys(sample: Sample) -> list[tuple[str, ...]]:
        topic = [("topic", sample.topic)] if sample.topic else []
        return [*topic, ("genre", sample.lang, sample.genre), ("lang", sample.lang), ()]

    def draw(self, label: int, rng: random.Random, like: Sample | None = None) -> Sample:
        keys = self._keys(like) if like else [()]
        if like and like.topic and rng.random() > _SAME_TOPIC:
            keys = keys[1:]
        group, totals = next(
            self._groups[label, *key] for key in keys if (label, *key) in self._groups
        )
        return rng.choices(group, cum_weights=totals)[0]

    def pair(self, rng: random.Random) -> tuple[Sample, Sample]:
        """A human and a machine text. Either class may lead, so one-class genres are seen too."""
        first = self.draw(rng.randrange(2), rng)
        second = self.draw(1 - first.label, rng, like=first)
        return (second, first) if first.label else (first, second)

    def pairs(self, rng: random.Random) -> Iterator[tuple[Sample, Sample]]:
        """Endless pairs. Every other one has the next human text, so that all are soon seen."""
        humans = self._groups[0,][0]
        for human in itertools.cycle(rng.sample(humans, len(humans))):
            yield human, self.draw(1, rng, like=human)
            machine = self.draw(1, rng)
            yield self.draw(0, rng, like=machine), machine


def written_by(samples: Sequence[Sample], generators: Sequence[str]) -> list[Sample]:
    """These generators' texts and the human ones on their topics, if there are both."""
    machine = [sample for sample in samples if sample.generator in generators]
    topics = {sample.topic for sample in machine}
    human = [sample for sample in samples if sample.label == 0 and sample.topic in topics]
    return machine + human if human else []


def crop(text: str, tokens: int, rng: random.Random) -> str:
    """A stretch of at least `tokens` tokens, where the text has them, from a sentence's start."""
    words = _WORD_AND_SPACE.findall(text)
    latest = len(words) - tokens * 3 // 4
    starts = [at + 1 for at in range(max(latest, 0)) if _SENTENCE_END.search(words[at])]
    start = rng.choice(starts) if starts and rng.random() > _FROM_THE_START else 0
    return "".join(words[start : start + tokens]).rstrip()


def cut_alike(texts: Sequence[str], words: int | None = None) -> list[str]:
    """The texts' first words, as many as the shortest has, or `words` if that is fewer."""
    split = [_WORD_AND_SPACE.findall(text)[:words] for text in texts]
    return ["".join(text[: min(map(len, split))]).rstrip() for text in split]


def crops(samples: Sequence[Sample], weights: Weights, count: int, rng: random.Random) -> list[str]:
    """The texts of up to `count` pairs, short and long, alternating human and machine."""
    count = min(count, PAIRS_PER_TEXT * len(samples))
    texts: list[str] = []
    for pair in itertools.islice(Matcher(samples, weights).pairs(rng), count):
        words = rng.choice([rng.randint(25, 50), rng.randint(50, 150), 400, 400])
        texts += cut_alike([crop(sample.text, words * 4 // 3, rng) for sample in pair], words)
    return texts
