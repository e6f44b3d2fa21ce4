"""Labelled texts: PAN's 2024 folders, PAN's 2025 files, or any JSONL or CSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from pan_verifier.errors import VerifierError
from pan_verifier.formats import files, records
from pan_verifier.text.labels import label_of

_ALIASES = {"generator": "model", "label": "generated"}


class Sample(Struct, kw_only=True, frozen=True):
    """A labelled text: 1 is machine. The other fields are empty where a corpus lacks them."""

    text: str
    label: int
    topic: str = ""
    genre: str = ""
    source: str = ""
    kind: str = ""
    generator: str = ""
    lang: str = ""


TAGS = Sample.__struct_fields__[2:]


def find_part(folder: Path, *stems: str) -> Path | None:
    """The file of records in `folder` with one of these names, in any format."""
    found = _record_files(folder)
    return next((file for file in found if file.name.lower().partition(".")[0] in stems), None)


def _record_files(folder: Path) -> list[Path]:
    found = sorted(folder.iterdir()) if folder.is_dir() else []
    return [f for f in found if files.suffix_of(f) in records.SUFFIXES and f.name[0] != "."]


def read_corpus(path: Path, default_label: int | None = None) -> list[Sample]:
    """All texts that are not empty. Of a folder with a `train` file, only that file is read."""
    if not path.is_dir():
        samples = list(_samples(path, default_label))
    elif train := find_part(path, "train"):
        samples = list(_samples(train, default_label))
    elif (human := find_part(path, "human")) and (machines := _record_files(path / "machines")):
        samples = list(_samples(human, 0, generator="human"))
        for file in machines:
            samples += _samples(file, 1, generator=Path(file.name.removesuffix(".gz")).stem)
    else:
        raise VerifierError(
            f"{path} holds neither train.jsonl nor human.jsonl and machines/*.jsonl"
        )
    if not samples:
        raise VerifierError(f"{files.name_of(path)} holds no texts")
    return samples


def _samples(path: Path, default_label: int | None, generator: str = "") -> Iterator[Sample]:
    """With a `generator`, this is a file of PAN's 2024 layout, whose ids hold the topic."""
    for row in records.read_sound_rows(path):
        fields = records.plain_keys(row.fields)
        fields = {name: fields.get(alias) for name, alias in _ALIASES.items()} | fields
        place = files.where(path, row.line)
        if "text" not in fields or not isinstance(text := fields["text"] or "", str):
            raise VerifierError(f"{place}: 'text' is missing or not a string")
        if not text.strip():
            continue
        given = "" if fields["label"] is None or generator else str(fields["label"]).strip()
        label = label_of(given) if given else default_label
        if label is None:
            found = f"is {given!r:.40}" if given else "is missing"
            raise VerifierError(f"{place}: 'label' {found}; use 0 or human, and 1, machine or AI")
        tags = {tag: "" if fields.get(tag) is None else str(fields[tag]).strip() for tag in TAGS}
        if generator:
            tags |= {"generator": generator, "topic": str(fields.get("id", "")).split("/", 1)[-1]}
        yield Sample(text=text, label=label, **tags)


def require_both_classes(samples: Sequence[Sample], name: str) -> None:
    for label, kind in enumerate(("human", "machine")):
        if not any(sample.label == label for sample in samples):
            raise VerifierError(f"{name} holds no {kind} texts; both kinds are needed")
