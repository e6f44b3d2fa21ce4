"""Tables and progress bars."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from pan_verifier.progress import Progress, no_progress

# Wide enough that a table sent to a file is never wrapped.
_UNLIMITED_WIDTH = 1000


def printable(text: str) -> str:
    """Users' ids and file names must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else printable(str(value))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, stderr: bool = False
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(title, overflow="fold") for title in header]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(cell, row))
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _UNLIMITED_WIDTH
    Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Draws on a terminal only, and not under --quiet."""
    if not (sys.stderr.isatty() and logging.getLogger("pan_verifier").isEnabledFor(logging.INFO)):
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    current: dict[str, progress.TaskID] = {}

    def report(task: str, done: int, total: int | None) -> None:
        if task not in current:
            while current:
                bar.remove_task(current.popitem()[1])
            current[task] = bar.add_task(task, total=total)
        bar.update(current[task], completed=done)

    with bar:
        yield report
