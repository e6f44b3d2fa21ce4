"""`predict` and `check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pan_verifier.cli.common import BAD_INPUT, Device, LanguageModels, MachineLabel, ModelName, log
from pan_verifier.cli.display import printable, progress_bar
from pan_verifier.errors import VerifierError

_PROBLEMS_SHOWN = 50


def predict(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            envvar="inputDataset",
            help="A JSONL or .gz file, a folder with dataset.jsonl or with shards, or - for stdin.",
        ),
    ],
    outdir: Annotated[
        Path,
        typer.Argument(
            metavar="OUTDIR", envvar="outputDir", help="Gets predictions.jsonl; - for stdout."
        ),
    ],
    model: ModelName = "default",
    device: Device = "auto",
    rule: Annotated[
        Literal["vote", "label"],
        typer.Option(help="label is the published rule, which answers 0, 0.5 or 1."),
    ] = "vote",
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Add each voter's scores and vote, and why a case is 0.5."),
    ] = False,
    no_shortcuts: Annotated[
        bool, typer.Option("--no-shortcuts", help="Run all voters on all 512 tokens of every case.")
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on from a stopped run.")] = False,
    engine: Annotated[
        Literal["plain", "ray"], typer.Option(help="ray spreads the work with Ray Data.")
    ] = "plain",
    ray_address: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster, in place of a local Ray.")
    ] = None,
    machine_label: MachineLabel = None,
    language_models: LanguageModels = None,
) -> None:
    """Answer a PAN dataset of pairs or single texts.

    Example: pan-verifier predict sample_inputs out --explain
    """
    from pan_verifier.batch.answering import Job
    from pan_verifier.batch.predict import predict as run

    if ray_address and engine != "ray":
        raise VerifierError("--ray-address needs --engine ray")
    job = Job(
        model=model,
        device=device,
        shortcuts=not no_shortcuts,
        machine_label=machine_label,
        language_models=tuple(language_models or ()),
        rule=rule,
        explain=explain,
    )
    address = (ray_address or "local") if engine == "ray" else None
    with progress_bar() as progress:
        problems = run(source, outdir, job, resume=resume, ray_address=address, progress=progress)
    if problems:
        raise typer.Exit(BAD_INPUT)


def check(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="The dataset, or its folder.")],
    outdir: Annotated[
        Path | None, typer.Argument(metavar="[OUTDIR]", help="The folder with the answers.")
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="Also check for flipped scores.")] = None,
    model: ModelName = "default",
) -> None:
    """Find what TIRA would trip over, before submitting.

    Example: pan-verifier check sample_inputs out --truth sample_inputs/truth.jsonl
    """
    from pan_verifier.batch.check import check as find_problems

    if truth and not outdir:
        raise VerifierError("--truth needs OUTDIR, whose answers it checks")
    count = 0
    for count, problem in enumerate(find_problems(source, outdir, truth, model), 1):
        if count <= _PROBLEMS_SHOWN:
            print(printable(problem))
    log.info("problems found: %d", count)
    if count:
        raise typer.Exit(BAD_INPUT)
