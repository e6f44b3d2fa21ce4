"""Streams of records from JSONL, JSON arrays, CSV and Parquet, each with its line number."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jsonlines

from pan_verifier.errors import VerifierError, require
from pan_verifier.formats import files
from pan_verifier.formats.files import where
from pan_verifier.storage.atomic import staged

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")

_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 20
_MAX_ARRAY_CHARACTERS = 256_000_000
_JSON = json.JSONDecoder(strict=False)  # tabs and form feeds pasted into a text are still text

Fields = dict[str, Any]


class Row(NamedTuple):
    """A record or, where `problem` says so, a line that held none."""

    line: int
    fields: Fields
    problem: str | None = None


def read_rows(path: Path) -> Iterator[Row]:
    suffix = files.suffix_of(path)
    if suffix == ".parquet":
        yield from _parquet_rows(path)
    elif suffix in (".csv", ".tsv"):
        yield from _csv_rows(path)
    else:
        yield from _json_rows(path)


def read_sound_rows(path: Path) -> Iterator[Row]:
    """For jobs that a lost line would falsify: the first bad line is an error."""
    for row in read_rows(path):
        if row.problem:
            raise VerifierError(f"{where(path, row.line)}: {row.problem}")
        yield row


def plain_keys(fields: Fields) -> Fields:
    return {key.strip().lower(): value for key, value in fields.items()}


def is_id(value: object) -> bool:
    return type(value) in (str, int) or (type(value) is float and abs(value) < float("inf"))


def to_lines(records: Iterable[Fields]) -> str:
    """JSONL in pure ASCII, which every reader splits and decodes alike."""
    buffer = io.StringIO()
    jsonlines.Writer(buffer, dumps=json.dumps).write_all(records)
    return buffer.getvalue()


def write_records(path: Path, records: Iterable[Fields]) -> None:
    with staged(path) as temporary:
        temporary.write_text(to_lines(records), "ascii", newline="\n")


def _loads(text: str | bytes) -> Any:
    try:
        return _JSON.decode(str(text))
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def _json_rows(path: Path) -> Iterator[Row]:
    pending: list[str] = []
    reader = jsonlines.Reader(iter(pending.pop, None), loads=_loads)
    lines = files.read_lines(path)
    first = True
    for number, line in enumerate(lines, 1):
        if line is None:
            yield Row(number, {}, files.NOT_TEXT)
            continue
        if not (line := line.strip(" \t\r\n\ufeff\x1a\xa0")):
            continue
        if first and (line == "[" or line.replace(" ", "", 9).startswith(("[{", "[]"))):
            yield from _array_rows(itertools.chain(["\n" * (number - 1), line, "\n"], lines), path)
            return
        first = False
        pending.append(line)
        try:
            yield Row(number, reader.read(type=dict))
        except jsonlines.InvalidLineError as error:
            cause = getattr(error.__cause__, "msg", error.__cause__ or "it holds something else")
            yield Row(number, {}, f"not a JSON object on one line ({cause})")


def _array_rows(lines: Iterable[str | None], path: Path) -> Iterator[Row]:
    """An array's items count as its lines."""
    whole = io.StringIO()
    try:
        for line in lines:
            if line is None:
                raise ValueError(files.NOT_TEXT)
            whole.write(line)
            if whole.tell() > _MAX_ARRAY_CHARACTERS:
                raise ValueError(f"over {_MAX_ARRAY_CHARACTERS // 10**6} MB; save it as JSONL")
        items = _loads(whole.getvalue())
    except ValueError as error:
        raise VerifierError(f"{files.name_of(path)} is not a valid JSON array: {error}") from error
    for number, item in enumerate(items, 1):
        yield Row(number, item) if isinstance(item, dict) else Row(number, {}, "not a JSON object")


def _csv_rows(path: Path) -> Iterator[Row]:
    lines = list(io.StringIO(files.read_text(path), newline=""))
    csv.field_size_limit(files.MAX_LINE_BYTES)
    skipped, delimiter = _find_header(lines, path)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    header = [name.strip().lower() for name in next(reader)]
    line = skipped + reader.line_num + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                yield Row(line, {}, f"more cells than headers; quote texts that hold '{delimiter}'")
            elif "".join(cells).strip() and [c.strip().lower() for c in cells] != header:
                yield Row(line, dict(zip(header, cells, strict=False)))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise VerifierError(
            f"{where(path, line)}: a quotation mark is unmatched ({error})"
        ) from error


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """The first row that names a text column, and the delimiter that makes it do so."""
    for number, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for delimiter in _DELIMITERS:
            cells = {cell.strip().strip('"').lower() for cell in line.split(delimiter)}
            if cells & {"text", "text1"}:
                return number, delimiter
    raise VerifierError(f"{path}: none of the first rows has a column headed 'text'")


def _parquet_rows(path: Path) -> Iterator[Row]:
    require("ray", "pyarrow")
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(1024)
        records = (record for batch in batches for record in batch.to_pylist())
        yield from itertools.starmap(Row, enumerate(records, 1))
    except pyarrow.ArrowException as error:
        raise VerifierError(f"{path} is not a sound Parquet file: {error}") from error
