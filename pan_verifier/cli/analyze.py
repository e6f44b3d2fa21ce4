"""`analyze`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from pan_verifier.cli.common import BAD_INPUT, Device, log
from pan_verifier.cli.display import print_table, progress_bar
from pan_verifier.errors import VerifierError


def analyze(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
            help=".txt, .md, .html, .docx, .pdf or JSONL files, folders, or - for stdin.",
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON line a document.")
    ] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a spreadsheet.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report.")] = None,
    method: Annotated[
        Literal["tagger", "bayes"] | None,
        typer.Option(help="tagger, where the model has one; bayes is the published method."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FOLDER", help="By default: default, or fast-detect-gpt for bayes."
        ),
    ] = None,
    device: Device = "auto",
) -> None:
    """Say how much of each document is machine-written, and where.

    Example: pan-verifier analyze sample_inputs/documents --html report.html
    """
    from pan_verifier.analysis import results as outcome
    from pan_verifier.analysis.report import is_report, write_report
    from pan_verifier.catalogue import find_model
    from pan_verifier.detectors.runtimes.engine import Engine
    from pan_verifier.formats.documents import find_documents, read_documents
    from pan_verifier.formats.files import STANDARD_STREAM
    from pan_verifier.formats.records import to_lines
    from pan_verifier.storage.atomic import refuse_to_overwrite
    from pan_verifier.verifier import Verifier

    if not paths and sys.stdin.isatty():
        raise VerifierError("give files or folders to analyze, or pipe a text in")
    # An earlier report among the essays is no essay.
    files = [f for f in find_documents(paths or [STANDARD_STREAM]) if not is_report(f)]
    for target in filter(None, (csv, html)):
        refuse_to_overwrite(target, *files)
    name = model or ("fast-detect-gpt" if method == "bayes" else "default")
    verifier = Verifier(find_model(name), Engine.for_device(device))

    results = []
    with progress_bar() as progress:
        for result in outcome.analyse_all(verifier, read_documents(files), method):
            if result.failed:
                log.error("%s", result.analysis.reason)
            if as_json:
                print(to_lines([result.fields()]), end="", flush=True)
            if not html:  # only the report needs the texts again
                result = result._replace(analysis=replace(result.analysis, text="", sentences=[]))
            results.append(result)
            progress("Analysing", len(results), None)
    if not as_json:
        rows = [
            (
                name,
                "not read" if failed else analysis.verdict,
                None if analysis.share is None else f"{analysis.share:.0%}",
                analysis.interval and "{:.0%} to {:.0%}".format(*analysis.interval),
                analysis.reason or "",
            )
            for name, analysis, failed in results
        ]
        print_table(["document", "verdict", "machine share", "90% interval", "note"], rows)
    if csv:
        outcome.write_csv(results, csv)
    if html:
        write_report(results, html)
    if any(result.failed for result in results):
        raise typer.Exit(BAD_INPUT)
