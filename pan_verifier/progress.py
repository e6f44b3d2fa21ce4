"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# What is being done, how much of it is done, and the total if that is known.
Progress = Callable[[str, int, int | None], None]


def no_progress(task: str, done: int, total: int | None) -> None:
    """For callers that show nothing."""
