"""The `pan-verifier` command. It parses, calls and prints; heavy imports wait until needed."""

import typer

from pan_verifier.cli import analyze, build, evaluate, models, predict, train
from pan_verifier.cli.common import Version, command

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def root(version: Version = False) -> None:
    """Detects machine-written text.

    Exit codes: 0 all well; 1 finished, but some input was bad; 2 could not do the job;
    130 interrupted.

    Example: pan-verifier predict sample_inputs out
    """


for function in (
    predict.predict,
    analyze.analyze,
    evaluate.evaluate,
    evaluate.compare,
    predict.check,
    train.train,
    train.calibrate,
    build.make_pairs,
    build.make_mixed,
    models.models,
    models.download,
):
    app.command()(command(function))


def main() -> None:
    app(prog_name="pan-verifier")
