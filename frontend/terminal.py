"""Tables on standard output, and progress on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from galactics.core.progress import Progress
from galactics.tables import Table

_QUIET_SECONDS = 5


def show(table: Table) -> None:
    """Cells are never cut or wrapped: people paste them."""
    rows = [table.head, *table.rows] if table.head else table.rows
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if table.rows else ():
        line = "  ".join(
            cell.ljust(width) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        click.secho(line, bold=row is table.head)


@contextmanager
def progress() -> Iterator[Progress]:
    """A live bar on a terminal. Elsewhere, a line every few seconds."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(task: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > _QUIET_SECONDS:
                last = time.monotonic()
                click.echo(f"{task}: {100 * done // total}%" if total else task, err=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True) as bars:
        bar, current = bars.add_task("starting", total=None), ""

        def update(task: str, done: int, total: int) -> None:
            nonlocal bar, current
            if task != current:
                bars.remove_task(bar)
                bar, current = bars.add_task(task, total=total or None), task
            bars.update(bar, completed=done)

        yield update
