"""How long work reports on itself without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a task, the units done, and the units in all (0 when unknown)."""


def silent(task: str, done: int, total: int) -> None:
    """Ignore progress."""
