"""From what a user gives as a model to the model itself."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pan_verifier.detectors.classifier import machine_class
from pan_verifier.errors import VerifierError
from pan_verifier.storage import hub
from pan_verifier.storage.manifest import Manifest, Panel, Voter
from pan_verifier.storage.model import (
    MANIFEST,
    TREE_FILES,
    Model,
    find_manifest,
    read_model,
    shipped_names,
)
from pan_verifier.storage.specs import (
    Checkpoint,
    ClassifierSpec,
    LanguageModelSpec,
    ProfileSpec,
    checkpoints_of,
)

# Known without asking the hub, so that the list of models needs no network.
_MEGABYTES = {
    "google-bert/bert-base-cased": 437,
    "FacebookAI/roberta-base": 502,
    "cross-encoder/ms-marco-electra-base": 439,
    "HuggingFaceTB/SmolLM2-135M": 272,
    "HuggingFaceTB/SmolLM2-135M-Instruct": 272,
    "google-t5/t5-small": 244,
}

log = logging.getLogger(__name__)


class Listing(NamedTuple):
    name: str
    megabytes: int
    extra: str | None
    description: str


def shipped_models() -> Iterator[Listing]:
    for name in shipped_names():
        manifest = find_model(name).manifest
        specs = manifest.detectors.values()
        checkpoints = {c.name for spec in specs for c in checkpoints_of(spec).values()}
        trees = any(
            member in TREE_FILES for spec in specs for member in getattr(spec, "members", ())
        )
        megabytes = sum(_MEGABYTES[checkpoint] for checkpoint in checkpoints)
        yield Listing(name, megabytes, "trees" if trees else None, manifest.description)


def find_model(
    name: str | Path, *, machine_label: str | None = None, language_models: Sequence[str] = ()
) -> Model:
    """A shipped model, a model folder, or a text classifier in a folder or on the hub."""
    if manifest := find_manifest(name):
        model = read_model(manifest)
    elif (Path(name) / "config.json").is_file() or _could_be_on_the_hub(name):
        model = _classifier(_pinned(str(name)), machine_label)
    elif Path(name).is_dir():
        raise VerifierError(f"{Path(name) / MANIFEST} is missing, so {name} is not a model")
    else:
        raise VerifierError(
            f"there is no model '{name}'; give a folder, a hub name such as owner/model, "
            f"or one of: {', '.join(shipped_names())}"
        )
    return _with_language_models(model, language_models) if language_models else model


def _could_be_on_the_hub(name: str | Path) -> bool:
    owner, _, repository = str(name).partition("/")
    return bool(owner and repository) and "/" not in repository and not Path(owner).exists()


def _pinned(name: str) -> Checkpoint:
    return hub.pin(hub.locate(Checkpoint(name=name), Path()))


def _classifier(checkpoint: Checkpoint, machine_label: str | None) -> Model:
    spec = ClassifierSpec(checkpoint=checkpoint, machine_label=machine_label)
    machine_class(spec)
    folder = hub.fetch(checkpoint)
    positions = json.loads((folder / "config.json").read_bytes()).get(
        "max_position_embeddings", 512
    )
    if positions < spec.max_tokens:
        spec = replace(spec, max_tokens=positions - 2)  # RoBERTa's kind reserves two
    panel = Panel(voters={"classifier": Voter.of("classifier")})
    return Model(folder, Manifest(detectors={"classifier": spec}, panel=panel))


def _with_language_models(model: Model, names: Sequence[str]) -> Model:
    (name, spec), *others = model.manifest.detectors.items()
    if others or not isinstance(spec, LanguageModelSpec) or isinstance(spec, ProfileSpec):
        raise VerifierError(
            "--language-model goes with fast-detect-gpt, binoculars or detect-gpt; "
            "to change it in a trained model, train with a recipe"
        )
    roles = list(checkpoints_of(spec))
    if len(names) > len(roles):
        raise VerifierError(f"this model takes at most {len(roles)} --language-model")
    log.warning(
        "the threshold for single texts was set for %s; set your own with `pan-verifier calibrate`",
        spec.checkpoint.name,
    )
    changes = {role: _pinned(given) for role, given in zip(roles, names, strict=False)}
    documents = {method: replace(d, alarm=None) for method, d in model.manifest.documents.items()}
    return model.with_fields(detectors={name: replace(spec, **changes)}, documents=documents)
