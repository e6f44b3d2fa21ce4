"""Model folders: a manifest beside safetensors and plain-text files."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pan_verifier.errors import VerifierError
from pan_verifier.storage import cache, hub
from pan_verifier.storage.atomic import staged
from pan_verifier.storage.manifest import FORMAT, Manifest
from pan_verifier.storage.specs import (
    Checkpoint,
    DetectorSpec,
    EncoderSpec,
    TfidfSpec,
    map_checkpoints,
)

MANIFEST = "model.json"
# Shipped models share detectors, so their manifests share one folder.
SHIPPED = Path(__file__).parents[1] / "models"
_SHIPPED_SUFFIX = f".{MANIFEST}"
TREE_FILES = {"lightgbm": "lightgbm.txt", "catboost": "catboost.json"}

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def files_of(name: str, spec: DetectorSpec) -> dict[str, str]:
    """The names of a detector's own files, by their role."""
    endings = {}
    if isinstance(spec, EncoderSpec | TfidfSpec):
        endings["weights"] = "safetensors"
    if isinstance(spec, TfidfSpec):
        endings["tokenizer"] = "tokenizer.json"
        endings |= {member: TREE_FILES[member] for member in spec.members if member in TREE_FILES}
    return {role: f"{name}.{ending}" for role, ending in endings.items()}


@dataclass(frozen=True)
class Model:
    folder: Path
    manifest: Manifest

    def files(self, name: str) -> dict[str, Path]:
        names = files_of(name, self.manifest.detectors[name])
        return {role: self.folder / file for role, file in names.items()}

    def all_files(self) -> list[Path]:
        return [path for name in self.manifest.detectors for path in self.files(name).values()]

    def fingerprint(self) -> str:
        stamps = [cache.stamps(spec) for spec in self.manifest.detectors.values()]
        return cache.digest([self.manifest, stamps], self.all_files())

    def with_fields(self, **changes: object) -> "Model":
        return replace(self, manifest=msgspec.structs.replace(self.manifest, **changes))


def shipped_names() -> list[str]:
    names = [
        path.name.removesuffix(_SHIPPED_SUFFIX) for path in SHIPPED.glob(f"*{_SHIPPED_SUFFIX}")
    ]
    return sorted(names, key=lambda name: (name != "default", name))


def find_manifest(name_or_folder: str | Path) -> Path | None:
    """A shipped name wins over a folder of that name, which `./name` reaches."""
    if name_or_folder in shipped_names():
        return SHIPPED / f"{name_or_folder}{_SHIPPED_SUFFIX}"
    path = Path(name_or_folder) / MANIFEST
    return path if path.is_file() else None


def read_model(path: Path) -> Model:
    """The model with this manifest, checked to be whole and to stay inside its folder."""
    folder = path.parent.resolve()
    try:
        fields = msgspec.json.decode(_inside(folder, path).read_bytes(), type=dict)
        if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
            raise VerifierError(
                f"{path} has format {fields['format']}, and this version reads up to {FORMAT}; "
                "upgrade pan-verifier"
            )
        manifest = msgspec.convert(fields, Manifest)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise VerifierError(f"{path} is damaged: {error}") from error
    detectors = {
        name: map_checkpoints(spec, lambda checkpoint: _resolve(checkpoint, folder))
        for name, spec in manifest.detectors.items()
    }
    model = Model(folder, manifest).with_fields(detectors=detectors)
    for file in model.all_files():
        if not _inside(folder, file).is_file():
            raise VerifierError(f"the model lacks {file}")
    return model


def _resolve(checkpoint: Checkpoint, folder: Path) -> Checkpoint:
    if checkpoint.name.startswith("./"):
        local = _inside(folder, folder / checkpoint.name)
        for path in local.rglob("*"):
            _inside(folder, path)
        return Checkpoint(name=str(local))
    if not (_HUB_NAME.fullmatch(checkpoint.name) and _COMMIT.fullmatch(checkpoint.revision or "")):
        raise VerifierError(
            f"{folder / MANIFEST}: '{checkpoint.name}' must be a folder inside the model, as in "
            "./name, or a hub name with a full commit hash as its revision"
        )
    return checkpoint


def _inside(folder: Path, path: Path) -> Path:
    # Installers may link a package's own files to their cache.
    if folder != SHIPPED.resolve() and not path.resolve().is_relative_to(folder):
        raise VerifierError(f"{path} leads outside its model's folder")
    return path.resolve()


def check_target(target: Path, *, overwrite: bool, inputs: Iterable[Path]) -> None:
    """Only an empty folder is free; `overwrite` frees a model's folder, and no other."""
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not (target / MANIFEST).is_file():
        raise VerifierError(f"{target} exists and is not a model; choose a new folder")
    if not overwrite:
        raise VerifierError(f"{target} already holds a model; pass --overwrite to replace it")
    if inside := [
        path for path in inputs if path.exists() and target.resolve() in path.resolve().parents
    ]:
        raise VerifierError(f"replacing {target} would delete {inside[0]}; choose another folder")


def write_model(model: Model, target: Path) -> None:
    """Writes a folder that stands alone: local checkpoints are copied into it."""
    with staged(target) as folder:
        folder.mkdir()
        copies: dict[str, str] = {}

        def bring_in(checkpoint: Checkpoint) -> Checkpoint:
            if not hub.is_local(checkpoint):
                return checkpoint
            if checkpoint.name not in copies:
                copies[checkpoint.name] = name = f"checkpoint-{len(copies) + 1}"
                (folder / name).mkdir()
                for file in hub.files_in(Path(checkpoint.name)):
                    shutil.copyfile(file, folder / name / file.name)
            return Checkpoint(name=f"./{copies[checkpoint.name]}")

        for file in model.all_files():
            shutil.copyfile(file, folder / file.name)
        detectors = {n: map_checkpoints(s, bring_in) for n, s in model.manifest.detectors.items()}
        manifest = msgspec.json.encode(model.with_fields(detectors=detectors).manifest)
        (folder / MANIFEST).write_bytes(msgspec.json.format(manifest, indent=2) + b"\n")
