"""What all commands share: options, messages and exit codes."""

import functools
import inspect
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from pan_verifier import __version__
from pan_verifier.cli.display import printable
from pan_verifier.errors import VerifierError

BAD_INPUT, FAILED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

log = logging.getLogger("pan_verifier")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pan-verifier {__version__}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", help="Show only results, warnings and errors.")
]
ModelName = Annotated[
    str,
    typer.Option(
        "--model",
        metavar="NAME|FOLDER",
        envvar="PAN_VERIFIER_MODEL",
        help="A name from `pan-verifier models`, a model folder, or a text classifier on the hub.",
    ),
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a usable GPU.")]
MachineLabel = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="Which label of a text classifier means machine."),
]
LanguageModels = Annotated[
    list[str] | None,
    typer.Option(
        "--language-model",
        metavar="NAME|FOLDER",
        help="Another causal model for a zero-shot score. Give a second for the performer of "
        "binoculars or the mask filler of detect-gpt.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(level + printable(record.getMessage()), file=sys.stderr)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Adds --quiet and --version, and turns failures into one line and an exit code."""

    @functools.wraps(function)
    def run(*, quiet: bool, version: bool, **arguments: Any) -> None:
        log.handlers, log.propagate = [_Messages()], False
        log.setLevel(logging.WARNING if quiet else logging.INFO)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            function(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(PIPE_CLOSED) from None
        except (VerifierError, OSError, MemoryError) as error:
            log.error("%s", _describe(error))
            raise typer.Exit(FAILED) from None
        except KeyboardInterrupt:
            log.error("interrupted")
            raise typer.Exit(INTERRUPTED) from None

    shared = {"quiet": Quiet, "version": Version}
    extra = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=kind)
        for name, kind in shared.items()
    ]
    parameters = [*inspect.signature(function).parameters.values(), *extra]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = function.__annotations__ | shared
    return run


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)
