"""`train` and `calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from pan_verifier.cli.common import Device, LanguageModels, MachineLabel, ModelName, Overwrite, log
from pan_verifier.cli.display import print_table, progress_bar
from pan_verifier.errors import VerifierError


def train(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="PAN's 2024 or 2025 folder, or JSONL or CSV with text and label."
        ),
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The model folder to make.")],
    recipe: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE", help="default, paper, tfidf, hybrid, hybrid-paper, or a TOML file."
        ),
    ] = "default",
    dev: Annotated[
        Path | None, typer.Option(help="Texts to calibrate on, in place of a split.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="A time budget for fine-tuning, shared by the encoders.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the recipe's seed.")] = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Train a model. After a stop, the same command carries on.

    Example: pan-verifier train corpus.jsonl my-model --minutes 30
    """
    from pan_verifier.metrics import MEASURES
    from pan_verifier.training.pipeline import train as run

    with progress_bar() as progress:
        report = run(
            data,
            out,
            recipe,
            dev=dev,
            seed=seed,
            minutes=minutes,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    rows = [(name, *measures.values()) for name, measures in report.measures.items()]
    print_table([f"{report.pairs} {report.measured_on} pairs", *MEASURES], rows)
    log.info("wrote %s", out)


def calibrate(
    texts: Annotated[
        list[Path],
        typer.Argument(
            metavar="HUMAN_TEXTS...",
            help="Documents, folders, JSONL or CSV. Rows labelled machine refit the probabilities.",
        ),
    ],
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="The model to make.")
    ],
    fpr: Annotated[float, typer.Option(help="The false-alarm rate to keep.")] = 0.01,
    model: ModelName = "default",
    device: Device = "auto",
    machine_label: MachineLabel = None,
    language_models: LanguageModels = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a model that keeps a false-alarm rate on texts like yours.

    Example: pan-verifier calibrate old-essays --fpr 0.01 -o my-model
    """
    from pan_verifier.storage.atomic import sole_writer
    from pan_verifier.storage.model import check_target, write_model
    from pan_verifier.training.recalibration import read_known_texts, recalibrate
    from pan_verifier.verifier import Verifier

    if not 0 < fpr < 1:
        raise VerifierError("--fpr must lie between 0 and 1; for 1%, give 0.01")
    check_target(out, overwrite=overwrite, inputs=texts)
    samples = read_known_texts(texts)
    verifier = Verifier.load(
        model, device=device, machine_label=machine_label, language_models=language_models or ()
    )
    with sole_writer(out.resolve()), progress_bar() as progress:
        write_model(recalibrate(verifier.jury, samples, fpr, progress), out)
    log.info("wrote %s", out)
