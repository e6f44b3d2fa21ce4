"""PAN's truth and answer files, and their join by id."""

import logging
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pan_verifier.errors import VerifierError
from pan_verifier.formats.cases import PAIR_KEY, SINGLE_KEY, Id
from pan_verifier.formats.files import name_of, where
from pan_verifier.formats.records import Fields, Row, is_id, read_sound_rows
from pan_verifier.odds import Floats

# For each edition: the truth's fields that name a slice, and their keys in the evaluation.
_SLICE_FIELDS = {
    PAIR_KEY: {"source_id": "_sources"},
    SINGLE_KEY: {field: f"_eval-{field}" for field in ("source", "model", "genre")},
}

log = logging.getLogger(__name__)

Slices = dict[str, np.ndarray]


@dataclass(frozen=True)
class Truth:
    answer_key: str
    positions: dict[Id, int]
    labels: Floats
    slices: dict[str, Slices]

    @property
    def ranked_slices(self) -> Slices:
        """The slices that the rank score is taken over."""
        return self.slices.get("_sources") or self.slices.get("_eval-source") or {}


def id_of(path: Path, row: Row) -> Id:
    identifier: Id = row.fields.get("id")  # type: ignore[assignment]
    if not is_id(identifier):
        raise VerifierError(f"{where(path, row.line)}: 'id' is missing, or no string or number")
    return identifier


def _value(path: Path, row: Row, key: str) -> float:
    value = row.fields.get(key)
    if isinstance(value, list) and value in ([True, False], [False, True]):
        return float(value[1])
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300:
        return float(value)
    found = f"is {value!r:.40}" if key in row.fields else "is missing"
    raise VerifierError(f"{where(path, row.line)}: '{key}' {found}, where a number is expected")


def _slice_names(fields: Fields, key: str) -> tuple[str | None, ...]:
    if key == PAIR_KEY:
        source = fields.get("source_id")
        return (None if source is None else str(source).partition("/")[0],)
    return tuple(None if fields.get(f) is None else str(fields[f]) for f in _SLICE_FIELDS[key])


def read_truth(path: Path) -> Truth:
    key = ""
    cases: dict[Id, tuple[float, int]] = {}
    groups: dict[tuple[str | None, ...], int] = {}
    for row in read_sound_rows(path):
        key = key or (SINGLE_KEY if SINGLE_KEY in row.fields else PAIR_KEY)
        if (label := _value(path, row, key)) not in (0, 1):
            raise VerifierError(
                f"{where(path, row.line)}: the truth must be 0 or 1, not {label}; "
                "the answers come first, then the truth"
            )
        group = groups.setdefault(_slice_names(row.fields, key), len(groups))
        cases[id_of(path, row)] = label, group
    if not cases:
        raise VerifierError(f"{name_of(path)} holds no cases")
    labels, group_of = np.array(list(cases.values())).T
    order = np.argsort(group_of, kind="stable")
    members = np.split(order, np.searchsorted(group_of[order], range(1, len(groups))))
    slices = {}
    for column, title in enumerate(_SLICE_FIELDS[key].values()):
        parts = defaultdict(list)
        for names, rows in zip(groups, members, strict=True):
            if (name := names[column]) is not None and len(rows):
                parts[name].append(rows)
        if parts:
            slices[title] = {name: np.concatenate(parts[name]) for name in sorted(parts)}
    return Truth(key, dict(zip(cases, range(len(cases)), strict=True)), labels, slices)


def read_answers(path: Path, truth: Truth) -> Floats:
    """Scores in the truth's order: NaN where there is none, and of duplicates the last."""
    scores = [math.nan] * len(truth.labels)
    doubled = []
    for row in read_sound_rows(path):
        identifier = id_of(path, row)
        if (position := truth.positions.get(identifier)) is None:
            raise VerifierError(f"{where(path, row.line)}: the truth has no id {identifier!r}")
        if not math.isnan(scores[position]):
            doubled.append(identifier)
        scores[position] = _value(path, row, truth.answer_key)
    if doubled:
        log.warning("%s answered more than once; the last answer counts", some_ids(doubled))
    if missing := [
        i for i, score in zip(truth.positions, scores, strict=True) if math.isnan(score)
    ]:
        log.warning("%s with no answer; a missing answer counts as 0.5", some_ids(missing))
    return np.array(scores)


def some_ids(ids: list[Id]) -> str:
    shown = ", ".join(map(repr, ids[:3])) + (", ..." if len(ids) > 3 else "")
    return f"{len(ids)} id{'s' * (len(ids) > 1)} ({shown})"
