"""Train, dev and test sets that share no topic."""

import itertools
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from pan_verifier.errors import VerifierError
from pan_verifier.formats.corpus import Sample, find_part, read_corpus, require_both_classes


class Splits(NamedTuple):
    train: list[Sample]
    dev: list[Sample]
    test: list[Sample]


def read_splits(
    data: Path, dev: Path | None, shares: tuple[float, float, float], seed: int
) -> Splits:
    """A given dev set, or the folder's own, is used whole; otherwise `data` is split."""
    samples = read_corpus(data)
    require_both_classes(samples, str(data))
    if dev := dev or find_part(data, "val", "dev", "validation"):
        held_out = read_corpus(dev)
        require_both_classes(held_out, str(dev))
        return Splits(samples, held_out, [])
    splits = split(samples, shares, seed)
    for name, part, share in zip(Splits._fields, splits, shares, strict=True):
        if share and len({sample.label for sample in part}) < 2:
            raise VerifierError(
                f"{data} has too few topics to give the {name} set both classes; "
                "add texts, or pass --dev"
            )
    return splits


def split(samples: list[Sample], shares: tuple[float, float, float], seed: int) -> Splits:
    """Topics with the same classes are dealt out together, so that each set gets both."""
    topics = defaultdict(list)
    for sample in samples:
        topics[sample.topic or sample.text].append(sample)
    strata = defaultdict(list)
    for group in topics.values():
        strata[frozenset(sample.label for sample in group)].append(group)
    rng = random.Random(seed)
    splits = Splits([], [], [])
    for groups in strata.values():
        rng.shuffle(groups)
        total = len(groups)
        for part, share in ((splits.test, shares[2]), (splits.dev, shares[1])):
            wanted = max(1, round(total * share / sum(shares))) if share else 0
            taken = [groups.pop() for _ in range(min(wanted, len(groups) - 1))]
            part.extend(itertools.chain.from_iterable(taken))
        splits.train.extend(itertools.chain.from_iterable(groups))
    return splits
