"""From labelled texts and a recipe to a model folder."""

import logging
import random
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pan_verifier.detectors.runtimes.engine import Engine
from pan_verifier.errors import VerifierError
from pan_verifier.formats.corpus import Sample
from pan_verifier.jury import Jury, prepare
from pan_verifier.metrics import Measures
from pan_verifier.progress import Progress, no_progress
from pan_verifier.storage.atomic import sole_writer
from pan_verifier.storage.manifest import Manifest, Method, Panel, Voter
from pan_verifier.storage.model import Model, check_target, write_model
from pan_verifier.text.evidence import SCRIPTS, script_share
from pan_verifier.training.calibration import Scorer, fit_panels, held_out_texts, measure
from pan_verifier.training.documents import fit_documents
from pan_verifier.training.recipe import read_recipe
from pan_verifier.training.splits import read_splits
from pan_verifier.training.workshop import Workshop

_SCRIPT_SAMPLE = 2000
_KNOWN_SCRIPT_SHARE = 0.02

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """PAN's measures for each voter and the vote, on pairs from the `dev` or the `test` set."""

    measured_on: str
    pairs: int
    measures: dict[str, Measures]


def train(
    data: str | Path,
    out: str | Path,
    recipe: str | Path = "default",
    *,
    dev: str | Path | None = None,
    seed: int | None = None,
    minutes: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """Trains and calibrates a model. The same call carries on after a stop."""
    target = Path(out).resolve()
    check_target(target, overwrite=overwrite, inputs=[Path(p) for p in (data, dev, recipe) if p])
    if minutes is not None and not minutes > 0:
        raise VerifierError("the time budget must be more than 0 minutes")
    plan = read_recipe(recipe)
    plan = plan if seed is None else replace(plan, seed=seed)
    splits = read_splits(Path(data), Path(dev) if dev else None, plan.split, plan.seed)
    log.info("texts: %d train, %d dev, %d test", *map(len, splits))
    dev_texts = held_out_texts(splits.dev, plan)
    test_texts = held_out_texts(splits.test, plan) if splits.test else None
    engine = Engine.for_device(device)
    with sole_writer(target):
        folder = target.with_name(f".{target.name}.training")
        folder.mkdir(exist_ok=True)
        detectors = Workshop(
            folder=folder,
            recipe=plan,
            samples=splits.train,
            dev_texts=dev_texts,
            engine=engine,
            minutes=minutes,
            progress=progress,
        ).make_all()

        log.info("calibrating on %d pairs", len(dev_texts) // 2)
        unweighted = Panel(voters={name: Voter.of(name) for name in detectors})
        scripts = scripts_of(splits.train)
        manifest = Manifest(
            description=plan.description, scripts=scripts, detectors=detectors, panel=unweighted
        )
        jury = Jury(Model(folder, manifest), engine)
        scorer = Scorer(jury, dev_texts, progress)
        panel, shortcuts = fit_panels(scorer, plan)
        jury.model = jury.model.with_fields(panel=panel, shortcuts=shortcuts)
        if plan.documents:
            method: Method = "tagger" if plan.documents.tagger else "bayes"
            fitted = fit_documents(
                jury, plan.documents, splits.dev, random.Random(plan.seed), progress
            )
            jury.model = jury.model.with_fields(documents={method: fitted})
        if test_texts:
            scorer = Scorer(jury, test_texts, progress)
        report = Report(
            "test" if test_texts else "dev", len(scorer.texts) // 2, measure(scorer, panel)
        )
        write_model(jury.model, target)
        shutil.rmtree(folder)
    return report


def scripts_of(samples: Sequence[Sample]) -> tuple[str, ...]:
    """The scripts that the texts have enough of for a model to learn."""
    chosen = samples[:: len(samples) // _SCRIPT_SAMPLE + 1]
    texts = [prepare(sample.text[:300]) for sample in chosen]
    shares = {s: sum(script_share(text, [s]) for text in texts) / len(texts) for s in SCRIPTS}
    return tuple(s for s, share in shares.items() if share >= _KNOWN_SCRIPT_SHARE) or ("Latin",)
