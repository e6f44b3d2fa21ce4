"""What TIRA would trip over, found before submitting."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pan_verifier.catalogue import find_model
from pan_verifier.detectors.kinds import is_converted
from pan_verifier.errors import VerifierError
from pan_verifier.formats.answers import read_truth, some_ids
from pan_verifier.formats.cases import Id, find_datasets, read_cases
from pan_verifier.formats.files import where
from pan_verifier.formats.records import is_id, read_rows
from pan_verifier.metrics import roc_auc

_FLIPPED_BELOW = 0.4


def check(source: Path, outdir: Path | None, truth: Path | None, model: str) -> Iterator[str]:
    """One sentence for each problem."""
    keys: dict[Id, str] = {}
    counts: Counter[Id] = Counter()
    for path in find_datasets(source):
        for case in read_cases(path):
            if case.problem:
                yield case.problem
            if case.id is not None:
                keys[case.id] = case.answer_key
                counts[case.id] += 1
    if not keys:
        yield f"{source} holds no cases"
    if len(set(keys.values())) > 1:
        yield f"{source} mixes pairs and single texts"
    if doubled := [identifier for identifier, count in counts.items() if count > 1]:
        yield f"{source}: {some_ids(doubled)} used more than once"
    yield from _check_model(model)
    if outdir:
        outputs = sorted(outdir.glob("*.jsonl"))
        if len(outputs) != 1:
            names = ", ".join(file.name for file in outputs) or "none"
            yield f"{outdir} must hold exactly one JSONL file, and holds: {names}"
        else:
            yield from _check_answers(outputs[0], keys, truth)


def _check_model(name: str) -> Iterator[str]:
    try:
        model = find_model(name)
    except VerifierError as error:
        yield str(error)
        return
    if missing := [d for d in model.manifest.panel.detectors if not is_converted(model, d)]:
        yield (
            f"not cached yet, and TIRA has no network: {', '.join(missing)}; "
            f"run `pan-verifier download --model {name}`"
        )


def _check_answers(path: Path, keys: dict[Id, str], truth_path: Path | None) -> Iterator[str]:
    with path.open("rb") as file:
        if file.read(2) not in (b'{"', b"{ ", b""):
            yield f"{path} must be plain UTF-8 with one object a line: no BOM, no array"
    scores: dict[Id, float] = {}
    seen: set[Id] = set()
    for row in read_rows(path):
        identifier, place = row.fields.get("id", []), where(path, row.line)
        if row.problem or not is_id(identifier) or identifier not in keys:
            yield f"{place}: {row.problem or f'the input has no id {identifier!r}'}"
            continue
        if identifier in seen:
            yield f"{place}: id {identifier!r} is answered twice"
        seen.add(identifier)
        score = row.fields.get(keys[identifier], "missing")
        if type(score) in (int, float) and 0 <= score <= 1:
            scores[identifier] = score
        else:
            yield f"{place}: '{keys[identifier]}' must be a number from 0 to 1, and is {score!r}"
    if missing := [identifier for identifier in keys if identifier not in seen]:
        yield f"{path}: {some_ids(missing)} with no answer"
    if truth_path:
        truth = read_truth(truth_path)
        if unknown := [identifier for identifier in scores if identifier not in truth.positions]:
            yield f"{truth_path} lacks {some_ids(unknown)}"
        ordered = np.array([scores.get(identifier, 0.5) for identifier in truth.positions])
        if (auc := roc_auc(truth.labels, ordered)) is not None and auc < _FLIPPED_BELOW:
            yield (
                f"the scores look flipped (ROC-AUC {auc:.3f}): above 0.5 must mean that text2 is "
                "the human one, or that a single text is machine-written"
            )
