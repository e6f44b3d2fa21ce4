"""What an encoder sees at each step. A batch depends on the seed and its step alone."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenizers import Tokenizer

from pan_verifier.detectors.encoder import word_of_each_token
from pan_verifier.detectors.runtimes.base import frame
from pan_verifier.formats.corpus import Sample
from pan_verifier.text import distort
from pan_verifier.text.normalise import normalise
from pan_verifier.training.matching import Matcher, crop
from pan_verifier.training.mixing import mix
from pan_verifier.training.recipe import Distorted, Epochs, Matched, Mixed

_STEPS_PER_ROUND = 32
_WINDOW_TOKENS = (96, 128, 128, 160, 200, 256, 256, 400)
_WORDS_PER_TOKEN = 0.8


class Batch(NamedTuple):
    """Token ids, with a label for each row or for each token. Matched rows alternate 0, 1."""

    rows: list[list[int]]
    labels: list[int] | list[list[int]]


def matched_batches(
    matcher: Matcher, tokenizer: Tokenizer, plan: Matched, max_tokens: int, seed: str, start: int
) -> Iterator[Batch]:
    room = max_tokens - tokenizer.num_special_tokens_to_add(False)
    first_round, skip = divmod(start, _STEPS_PER_ROUND)
    rounds = (
        _matched_round(matcher, tokenizer, plan, room, random.Random(f"{seed}/{number}"))
        for number in itertools.count(first_round)
    )
    return itertools.islice(itertools.chain.from_iterable(rounds), skip, skip + plan.steps - start)


def _matched_round(
    matcher: Matcher, tokenizer: Tokenizer, plan: Matched, room: int, rng: random.Random
) -> list[Batch]:
    """Enough pairs for some steps, sorted by length and cut into batches of equal cost."""
    pairs: list[list[list[int]]] = []
    tokens = 0
    while tokens < plan.batch_tokens * _STEPS_PER_ROUND or len(pairs) < _STEPS_PER_ROUND:
        length = min(rng.choice(plan.crop_tokens), room)
        texts = _distort_alike([crop(s.text, length, rng) for s in matcher.pair(rng)], plan, rng)
        encodings = [tokenizer.encode(normalise(t), add_special_tokens=False) for t in texts]
        length = max(1, min(length, *map(len, encodings)))
        pairs.append([frame(tokenizer, encoding, length) for encoding in encodings])
        tokens += sum(map(len, pairs[-1]))
    pairs.sort(key=lambda pair: len(pair[0]))
    batches = []
    for remaining in range(_STEPS_PER_ROUND, 0, -1):
        rows: list[list[int]] = []
        share = tokens / remaining
        while len(pairs) >= remaining and (not rows or sum(map(len, rows)) < share):
            rows += pairs.pop()
        tokens -= sum(map(len, rows))
        batches.append(Batch(rows, [0, 1] * (len(rows) // 2)))
    rng.shuffle(batches)
    return batches


def mixed_batches(
    matcher: Matcher, tokenizer: Tokenizer, plan: Mixed, max_tokens: int, seed: str, start: int
) -> Iterator[Batch]:
    """Windows on spliced texts. Special tokens get the label -1."""
    room = max_tokens - tokenizer.num_special_tokens_to_add(False)
    for step in range(start, plan.steps):
        rng = random.Random(f"{seed}/{step}")
        width = min(rng.choice(_WINDOW_TOKENS), room)
        rows, labels = [], []
        for _ in range(max(1, plan.batch_tokens // width)):
            # Short texts fill a window together, as the parts of a long document would.
            words: list[str] = []
            authors: list[int] = []
            while len(words) < width * _WORDS_PER_TOKEN:
                pieces = mix(matcher, rng)
                texts = _distort_alike([piece.text for piece in pieces], plan, rng)
                for piece, text in zip(pieces, texts, strict=True):
                    words += normalise(text).split() or ["."]
                    authors += [piece.label] * (len(words) - len(authors))
            skip = rng.choice([0, rng.randint(0, max(0, len(words) - width))])
            encoding = tokenizer.encode(" ".join(words[skip:]), add_special_tokens=False)
            encoding.truncate(width)
            owners = iter(word_of_each_token(encoding, words[skip:]))
            framed = tokenizer.post_process(encoding)
            rows.append(framed.ids)
            labels.append(
                [-1 if s else authors[skip + next(owners)] for s in framed.special_tokens_mask]
            )
        yield Batch(rows, labels)


def _distort_alike(texts: list[str], plan: Distorted, rng: random.Random) -> list[str]:
    if rng.random() < plan.strip_markdown:
        texts = [distort.strip_markdown(text) for text in texts]
    if rng.random() < plan.slips:
        rate = rng.uniform(0.01, 0.08)
        texts = [distort.add_slips(text, rng, rate) for text in texts]
    if rng.random() < plan.lower_case:
        texts = [text.lower() for text in texts]
    if rng.random() < plan.disguise:
        texts = [distort.disguise(text, rng) for text in texts]
    return texts


def epoch_steps(samples: Sequence[Sample], plan: Epochs) -> int:
    return plan.epochs * math.ceil(len(samples) / plan.batch_texts)


def epoch_batches(
    samples: Sequence[Sample],
    tokenizer: Tokenizer,
    plan: Epochs,
    max_tokens: int,
    seed: str,
    start: int,
) -> Iterator[Batch]:
    def groups() -> Iterator[list[Sample]]:
        for epoch in range(plan.epochs):
            order = random.Random(f"{seed}/{epoch}").sample(samples, len(samples))
            for at in range(0, len(order), plan.batch_texts):
                yield order[at : at + plan.batch_texts]

    tokenizer.enable_truncation(max_tokens)
    for group in itertools.islice(groups(), start, None):
        rows = [tokenizer.encode(normalise(sample.text)).ids for sample in group]
        yield Batch(rows, [sample.label for sample in group])
