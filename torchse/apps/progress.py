"""A progress bar on standard error, for terminals only."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Update(Protocol):
    def __call__(self, done: float, total: float | None = None, note: str = "") -> None: ...


@contextmanager
def progress(description: str, total: float | None, shown: bool = True) -> Iterator[Update]:
    """Yield `update(done, total=None, note="")`. Other lines on standard error appear above the bar."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done, total=None, note="": None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    label, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    columns = label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), note
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, note="")
        yield lambda done, total=None, note="": bar.update(task, completed=done, total=total, note=note)
