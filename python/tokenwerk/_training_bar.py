"""The progress bar of training."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(corpus_size: int | None) -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives a function that takes the stage, the work done in it, and all its work. Each stage gets one line."""
    columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[amount]}"), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bar:

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                for task in bar.tasks:
                    bar.update(task.id, total=task.completed)
                tasks[stage] = bar.add_task(stage, total=total or corpus_size, amount="")
            amount = decimal(done) if total is None else f"{done:,}/{total:,}"
            bar.update(tasks[stage], completed=done, amount=amount, refresh=True)

        yield report
