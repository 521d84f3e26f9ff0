"""Reports how much of the input is done."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

Progress = Callable[[int, int], object]


@contextmanager
def reporting(progress: Progress | bool, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that any thread may call with a further number of bytes done."""
    done, lock = 0, Lock()
    with _listener(progress) as report:

        def advance(more: int) -> None:
            nonlocal done
            with lock:
                done += more
                report(done, total)

        advance(0)
        yield advance


@contextmanager
def _listener(progress: Progress | bool) -> Iterator[Progress]:
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda done, total: None
    else:
        from rich import progress as bars
        from rich.console import Console

        columns = *bars.Progress.get_default_columns(), bars.DownloadColumn(), bars.TransferSpeedColumn()
        with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task("packing")
            yield lambda done, total: bar.update(task, completed=done, total=total)
