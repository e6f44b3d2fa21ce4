"""Test sets from a labelled corpus: PAN's pairs with their variants, and mixed texts."""

import itertools
import random
from pathlib import Path

from pan_verifier.errors import VerifierError
from pan_verifier.formats.corpus import read_corpus, require_both_classes
from pan_verifier.formats.records import Fields, write_records
from pan_verifier.storage.atomic import refuse_to_overwrite
from pan_verifier.text.distort import disguise
from pan_verifier.training.matching import Matcher, cut_alike
from pan_verifier.training.mixing import join, mix

_SHORT_WORDS = 35
_FILES = ("dataset.jsonl", "truth.jsonl")

Lines = list[tuple[Fields, Fields]]


def pair_lines(matcher: Matcher, count: int, rng: random.Random) -> Lines:
    """Each of `count` pairs in four variants, in random order, under ids that tell nothing."""
    cases = []
    for number, pair in enumerate(itertools.islice(matcher.pairs(rng), count)):
        human, machine = cut_alike([sample.text for sample in pair])
        variants = {
            "main": [human, machine],
            "short": cut_alike([human, machine], _SHORT_WORDS),
            "unicode-machine": [human, disguise(machine, rng)],
            "unicode-both": [disguise(human, rng), disguise(machine, rng)],
        }
        cases += [(f"{variant}/{number}", texts) for variant, texts in variants.items()]
    rng.shuffle(cases)
    lines = []
    for number, (source, texts) in enumerate(cases):
        human_first = rng.random() < 0.5
        text1, text2 = texts if human_first else texts[::-1]
        identifier = f"pair-{number}"
        truth = {"id": identifier, "is_human": [human_first, not human_first], "source_id": source}
        lines.append(({"id": identifier, "text1": text1, "text2": text2}, truth))
    return lines


def mixed_lines(matcher: Matcher, count: int, rng: random.Random) -> Lines:
    texts = {f"mixed-{number}": join(mix(matcher, rng)) for number in range(count)}
    return [
        (
            {"id": name, "text": spliced.text},
            {"id": name, "share": spliced.share, "spans": spliced.spans},
        )
        for name, spliced in texts.items()
    ]


def build(
    corpus: Path, target: Path, *, mixed: bool, count: int | None, seed: int, overwrite: bool
) -> int:
    """Writes dataset.jsonl and truth.jsonl, by default with one draw for each human text."""
    for path in (target / name for name in _FILES):
        refuse_to_overwrite(path, corpus)
        if path.exists() and not overwrite:
            raise VerifierError(f"{path} exists; pass --overwrite to replace it")
    samples = read_corpus(corpus)
    require_both_classes(samples, str(corpus))
    count = count or sum(sample.label == 0 for sample in samples)
    lines = (mixed_lines if mixed else pair_lines)(Matcher(samples, {}), count, random.Random(seed))
    for name, records in zip(_FILES, zip(*lines, strict=True), strict=True):
        write_records(target / name, records)
    return len(lines)
