"""The progress bar of training."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(items: object) -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives a function that takes the stage, the work done in it, and all its work. Each stage gets one line."""
    columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[amount]}"), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    corpus_size = _size(items)
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bar:

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                for task in bar.tasks:
                    bar.update(task.id, total=task.completed)
                tasks[stage] = bar.add_task(stage, total=total or corpus_size, amount="")
            amount = decimal(done) if total is None else f"{done:,}/{total:,}"
            bar.update(tasks[stage], completed=done, amount=amount, refresh=True)

        yield report


def _size(items: object) -> int | None:
    """What counting will report in all, where that is known without using the items up."""
    if not isinstance(items, (list, tuple)):
        return None
    try:
        return sum(len(item) if isinstance(item, str) else os.path.getsize(item) for item in items) or None
    except (OSError, TypeError):
        # Training names the item that is wrong.
        return None
