"""`evaluate` and `compare`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pan_verifier.cli.common import Device, log
from pan_verifier.cli.display import print_table, progress_bar
from pan_verifier.errors import VerifierError

if TYPE_CHECKING:
    from pan_verifier.evaluation.official import Results, Scored

TruthFile = Annotated[Path, typer.Argument(metavar="TRUTH", help="The truth file.")]


def evaluate(
    answers: Annotated[
        Path, typer.Argument(metavar="ANSWERS", help="The output of predict, or of analyze --json.")
    ],
    truth: TruthFile,
    outdir: Annotated[
        Path | None, typer.Argument(metavar="[OUTDIR]", help="Gets the organisers' files.")
    ] = None,
    outfile_name: Annotated[
        str, typer.Option("--outfile-name", "-o", help="The JSON file's name.")
    ] = "evaluation.json",
    skip_prototext: Annotated[
        bool, typer.Option("--skip-prototext", "-p", help="Write no .prototext file.")
    ] = False,
    skip_source_eval: Annotated[
        bool, typer.Option("--skip-source-eval", "-s", help="Leave out the slices.")
    ] = False,
    optimize_score: Annotated[
        bool, typer.Option("--optimize-score", help="Shift all scores to the best C@1.")
    ] = False,
    detection: Annotated[
        bool, typer.Option("--detection", help="Show what is caught at 1% and 5% false alarms.")
    ] = False,
    bootstrap: Annotated[bool, typer.Option("--bootstrap", help="Show 95% intervals.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw ROC and reliability: .png, .svg or .pdf."),
    ] = None,
) -> None:
    """Score answers as PAN's evaluators of 2024 to 2026 do.

    Example: pan-verifier evaluate out/predictions.jsonl sample_inputs/truth.jsonl
    """
    from pan_verifier.evaluation import extras, official, shares

    if shares.holds_spans(truth):
        if optimize_score or detection or bootstrap or plot:
            raise VerifierError("the truth holds spans, and these options are for PAN's answers")
        results = shares.evaluate_shares(answers, truth)
    else:
        scored = official.Scored.read(answers, truth, optimize_score=optimize_score)
        results = scored.results(by_slice=not skip_source_eval)
        if log.isEnabledFor(logging.INFO):
            _show_slices(scored, results)
        if detection:
            _show_detection(scored)
        if bootstrap:
            rows = [(name, *bounds) for name, bounds in extras.intervals(scored).items()]
            print_table(["95% interval", "low", "high"], rows, stderr=True)
        if plot:
            extras.plot(scored.truth.labels, scored.scores, plot)
    print(official.to_json(results))
    if outdir:
        target = outdir / outfile_name
        official.write_results(results, target, [answers, truth], prototext=not skip_prototext)


def _show_slices(scored: "Scored", results: "Results") -> None:
    from pan_verifier.evaluation.extras import rank_score
    from pan_verifier.metrics import MEASURES

    rows = [
        (name, len(slices[name]), *(measures[key] for key in MEASURES))
        for title, slices in scored.truth.slices.items()
        for name, measures in results.get(title, {}).items()
    ]
    rows.append(("all", len(scored.scores), *(results[key] for key in MEASURES)))
    print_table(["slice", "cases", *MEASURES], rows, stderr=True)
    if (score := rank_score(scored)) is not None:
        log.info("rank score: %.3f", score)


def _show_detection(scored: "Scored") -> None:
    from pan_verifier.evaluation.extras import FALSE_ALARM_RATES
    from pan_verifier.metrics import detection_at

    rows = [
        (f"{rate:.0%}", *(detection_at(scored.truth.labels, scored.scores, rate) or (None, None)))
        for rate in FALSE_ALARM_RATES
    ]
    print_table(["false alarms allowed", "caught", "false alarms reached"], rows, stderr=True)


def compare(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="The dataset, or its folder.")],
    truth: TruthFile,
    models: Annotated[
        list[str], typer.Option("--model", metavar="NAME|FOLDER", help="Give one for each model.")
    ],
    device: Device = "auto",
) -> None:
    """Compare models' quality and speed on one dataset.

    Example: pan-verifier compare pairs pairs/truth.jsonl --model default --model tfidf
    """
    from pan_verifier.evaluation.comparison import compare as run
    from pan_verifier.metrics import MEASURES

    with progress_bar() as progress:
        standings = run(dataset, truth, models, device, progress)
    differences = {None: "best", True: "worse", False: "within chance"}
    rows = [
        (
            standing.model,
            standing.score,
            "{:.3f} to {:.3f}".format(*standing.interval),
            differences[standing.worse_than_best],
            *(standing.measures[key] for key in MEASURES),
            f"{standing.texts_per_second:.1f}",
        )
        for standing in standings
    ]
    print_table(["model", "rank score", "95% interval", "against best", *MEASURES, "texts/s"], rows)
