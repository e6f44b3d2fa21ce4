"""Makes a recipe's detectors in a working folder, where finished ones survive a stop."""

import logging
import random
import shutil
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from pan_verifier.catalogue import find_model
from pan_verifier.detectors.base import Detector
from pan_verifier.detectors.kinds import open_detector
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.errors import VerifierError, require
from pan_verifier.formats.corpus import Sample
from pan_verifier.jury import prepare
from pan_verifier.progress import Progress
from pan_verifier.storage import cache, hub
from pan_verifier.storage.atomic import write_text
from pan_verifier.storage.manifest import Manifest, Panel, Voter
from pan_verifier.storage.model import TREE_FILES, Model, files_of
from pan_verifier.storage.specs import DetectorSpec, EncoderSpec, map_checkpoints
from pan_verifier.text.distort import strip_markdown
from pan_verifier.text.normalise import normalise
from pan_verifier.training.matching import crops, written_by
from pan_verifier.training.recipe import (
    DetectorRecipe,
    EncoderRecipe,
    ProfileRecipe,
    Recipe,
    Reuse,
    TfidfRecipe,
)

log = logging.getLogger(__name__)


class _Finished(msgspec.Struct):
    """`identity` stands for everything that the detector was made from."""

    identity: str
    spec: DetectorSpec


@dataclass(frozen=True, kw_only=True)
class Workshop:
    folder: Path
    recipe: Recipe
    samples: list[Sample]
    dev_texts: list[str]
    engine: Engine
    minutes: float | None
    progress: Progress
    _made: dict[str, DetectorSpec] = field(default_factory=dict)

    def make_all(self) -> dict[str, DetectorSpec]:
        # Downloads and extras come first, so that none can fail after hours of training.
        entries = {
            n: map_checkpoints(self.recipe.detectors[n], hub.pin) for n in self.recipe.steps()
        }
        for entry in entries.values():
            if isinstance(entry, TfidfRecipe):
                require("trees", *(member for member in entry.members if member in TREE_FILES))
        encoders = sum(isinstance(entry, EncoderRecipe) for entry in entries.values())
        seconds = self.minutes and 60 * self.minutes / max(encoders, 1)
        data = cache.digest([self.recipe.seed, self.recipe.weights, ascii(self.samples)])
        needs = self.recipe.needs()
        identities: dict[str, str] = {}
        for name, entry in entries.items():
            earlier = [identities[other] for other in needs[name]]
            identities[name] = cache.digest([data, entry, earlier])
            self._made[name] = self._make_once(name, entry, identities[name], seconds)
        return {name: self._made[name] for name in self.recipe.used()}

    def _make_once(
        self, name: str, entry: DetectorRecipe, identity: str, seconds: float | None
    ) -> DetectorSpec:
        if isinstance(entry, Reuse):
            return self._copy(name, entry)
        if not isinstance(entry, EncoderRecipe | TfidfRecipe | ProfileRecipe):
            return entry
        note = self.folder / f"{name}.finished"
        if note.exists():
            finished = msgspec.json.decode(note.read_bytes(), type=_Finished)
            if finished.identity == identity:
                log.info("%s is already trained", name)
                return finished.spec
            note.unlink()
        if isinstance(entry, EncoderRecipe):
            checkpoint = self.folder / f"{name}.{identity}.resume"
            spec = self._train_encoder(name, entry, checkpoint, seconds)
        elif isinstance(entry, TfidfRecipe):
            spec = self._train_tfidf(name, entry)
        else:
            spec = self._train_profile(name, entry)
        write_text(note, msgspec.json.encode(_Finished(identity, spec)).decode())
        return spec

    def _train_encoder(
        self, name: str, entry: EncoderRecipe, checkpoint: Path, seconds: float | None
    ) -> DetectorSpec:
        from pan_verifier.training.encoder import train_encoder
        from pan_verifier.training.loop import Run

        log.info("%s %s", "resuming" if checkpoint.exists() else "training", name)
        spec = EncoderSpec(**{key: getattr(entry, key) for key in EncoderSpec.__struct_fields__})
        run = Run(
            seed=self.recipe.seed,
            engine=self.engine,
            checkpoint=checkpoint,
            seconds=seconds,
            on_step=lambda step, steps: self.progress(f"Training {name}", step, steps),
        )
        target = self.folder / files_of(name, spec)["weights"]
        miner = self._open(entry.mine_with) if entry.mine_with else None
        train_encoder(name, entry, self.samples, self.recipe.weights, run, target, miner)
        return spec

    def _open(self, name: str) -> Detector:
        manifest = Manifest(detectors=self._made, panel=Panel(voters={name: Voter.of(name)}))
        return open_detector(Model(self.folder, manifest), name, self.engine)

    def _train_profile(self, name: str, entry: ProfileRecipe) -> DetectorSpec:
        from pan_verifier.training.profile import train_profile

        log.info("training %s", name)
        samples = written_by(self.samples, entry.generators) or self.samples
        texts = crops(samples, self.recipe.weights, entry.pairs, random.Random(self.recipe.seed))
        on_texts = partial(self.progress, f"Training {name}")
        return train_profile(entry, list(map(prepare, texts)), self.engine, on_texts)

    def _train_tfidf(self, name: str, entry: TfidfRecipe) -> DetectorSpec:
        from pan_verifier.training.tfidf import train_tfidf

        log.info("training %s", name)
        seed = self.recipe.seed
        texts = crops(self.samples, self.recipe.weights, entry.pairs, random.Random(seed))
        plain = [normalise(strip_markdown(text)) for text in texts]
        threads = self.engine.threads
        return train_tfidf(
            name, entry, plain, self.dev_texts, self.folder, seed=seed, threads=threads
        )[0]

    def _copy(self, name: str, entry: Reuse) -> DetectorSpec:
        model = find_model(entry.model)
        if (spec := model.manifest.detectors.get(entry.detector)) is None:
            known = ", ".join(model.manifest.detectors)
            raise VerifierError(f"{entry.model} has no detector '{entry.detector}', only: {known}")
        (self.folder / f"{name}.finished").unlink(missing_ok=True)
        for role, file in files_of(name, spec).items():
            shutil.copyfile(model.files(entry.detector)[role], self.folder / file)
        return spec
