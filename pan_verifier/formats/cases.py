"""PAN's datasets: pairs (2024) and single texts (2025, 2026)."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pan_verifier.errors import VerifierError
from pan_verifier.formats import files, records
from pan_verifier.formats.records import Row

PAIR_KEY = "is_human"
SINGLE_KEY = "label"
TEXT_KEYS = {PAIR_KEY: ("text1", "text2"), SINGLE_KEY: ("text",)}

# So many lines without a text, at the start of a file, are taken for pairs.
_MAX_UNCLEAR_LINES = 10_000

Id = str | int | float


class Case(NamedTuple):
    """One line. With a `problem` it has no texts, and without an `id` it cannot be answered."""

    id: Id | None
    answer_key: str
    texts: tuple[str, ...]
    problem: str | None = None


def find_datasets(path: Path) -> list[Path]:
    """The file itself; in a folder, `dataset.jsonl` or else all shards. Never a truth file."""
    if path != files.STANDARD_STREAM and not path.exists():
        raise VerifierError(f"{path} does not exist")
    if path == files.STANDARD_STREAM or not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.iterdir())
        if file.is_file()
        and files.suffix_of(file) in (".jsonl", ".parquet")
        and not any(word in file.name.lower() for word in ("truth", "predictions"))
        and not file.name.startswith(".")
    ]
    if not found:
        raise VerifierError(f"{path} holds no dataset.jsonl")
    return [file for file in found if file.name.lower().startswith("dataset.")][:1] or found


def read_cases(path: Path) -> Iterator[Case]:
    """Lines without any text take the edition of their neighbours."""
    edition, held = None, []
    for row in records.read_rows(path):
        held.append(row := row._replace(fields=records.plain_keys(row.fields)))
        own = (key for key, names in TEXT_KEYS.items() if not row.fields.keys().isdisjoint(names))
        edition = next(own, edition or (PAIR_KEY if len(held) > _MAX_UNCLEAR_LINES else None))
        if edition:
            yield from (_case(path, waiting, edition) for waiting in held)
            held.clear()
    yield from (_case(path, waiting, PAIR_KEY) for waiting in held)


def _case(path: Path, row: Row, answer_key: str) -> Case:
    identifier = row.fields.get("id")
    if row.problem or not records.is_id(identifier):
        problem = row.problem or "'id' is missing, or neither a string nor a number"
        return Case(None, answer_key, (), f"{files.where(path, row.line)}: {problem}")
    for name in TEXT_KEYS[answer_key]:
        if not isinstance(row.fields.get(name), str):
            problem = f"{files.where(path, row.line)}: '{name}' is missing or not a string"
            return Case(identifier, answer_key, (), problem)
    return Case(identifier, answer_key, tuple(row.fields[name] for name in TEXT_KEYS[answer_key]))
