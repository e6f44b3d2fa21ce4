"""Makes a recipe's detectors in a working folder, where finished ones survive a stop."""

import logging
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pan_verifier.catalogue import find_model
from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.errors import VerifierError, require
from pan_verifier.formats.corpus import Sample
from pan_verifier.jury import prepare
from pan_verifier.progress import Progress
from pan_verifier.storage import cache, hub
from pan_verifier.storage.atomic import write_text
from pan_verifier.storage.model import TREE_FILES, files_of
from pan_verifier.storage.specs import DetectorSpec, EncoderSpec, map_checkpoints
from pan_verifier.text.distort import strip_markdown
from pan_verifier.training.matching import PAIRS_PER_TEXT, crops
from pan_verifier.training.recipe import DetectorRecipe, EncoderRecipe, Recipe, Reuse, TfidfRecipe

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

    def make_all(self) -> dict[str, DetectorSpec]:
        # Downloads and extras come first, so that none can fail after hours of training.
        entries = {
            n: map_checkpoints(self.recipe.detectors[n], hub.pin) for n in self.recipe.used()
        }
        for entry in entries.values():
            if isinstance(entry, TfidfRecipe):
                require("trees", *(member for member in entry.members if member in TREE_FILES))
        encoders = sum(isinstance(entry, EncoderRecipe) for entry in entries.values())
        seconds = self.minutes and 60 * self.minutes / max(encoders, 1)
        data = cache.digest([self.recipe.seed, self.recipe.weights, ascii(self.samples)])
        identities: dict[str | None, str] = {}
        specs = {}
        for name, entry in entries.items():
            start = identities.get(getattr(entry, "start_from", None))
            identities[name] = cache.digest([data, entry, start])
            specs[name] = self._make_once(name, entry, identities[name], seconds)
        return specs

    def _make_once(
        self, name: str, entry: DetectorRecipe, identity: str, seconds: float | None
    ) -> DetectorSpec:
        if isinstance(entry, Reuse):
            return self._copy(name, entry)
        if not isinstance(entry, EncoderRecipe | TfidfRecipe):
            return entry
        note = self.folder / f"{name}.finished"
        if note.exists():
            finished = msgspec.json.decode(note.read_bytes(), type=_Finished)
            if finished.identity == identity:
                log.info("%s is already trained", name)
                return finished.spec
            note.unlink()
        spec = (
            self._train_encoder(name, entry, self.folder / f"{name}.{identity}.resume", seconds)
            if isinstance(entry, EncoderRecipe)
            else self._train_tfidf(name, entry)
        )
        write_text(note, msgspec.json.encode(_Finished(identity, spec)).decode())
        return spec

    def _train_encoder(
        self, name: str, entry: EncoderRecipe, checkpoint: Path, seconds: float | None
    ) -> DetectorSpec:
        from pan_verifier.training.encoder import train_encoder
        from pan_verifier.training.loop import Run

        log.info("%s %s", "resuming" if checkpoint.exists() else "training", name)
        spec = EncoderSpec(
            **{field: getattr(entry, field) for field in EncoderSpec.__struct_fields__}
        )
        run = Run(
            seed=self.recipe.seed,
            engine=self.engine,
            checkpoint=checkpoint,
            seconds=seconds,
            on_step=lambda step, steps: self.progress(f"Training {name}", step, steps),
        )
        target = self.folder / files_of(name, spec)["weights"]
        train_encoder(name, entry, self.samples, self.recipe.weights, run, target)
        return spec

    def _train_tfidf(self, name: str, entry: TfidfRecipe) -> DetectorSpec:
        from pan_verifier.training.tfidf import train_tfidf

        log.info("training %s", name)
        seed, count = self.recipe.seed, min(entry.pairs, PAIRS_PER_TEXT * len(self.samples))
        texts = crops(self.samples, self.recipe.weights, count, random.Random(seed))
        plain = [prepare(strip_markdown(text)) for text in texts]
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
