"""The documents of a report, one by one, with a progress bar."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from .. import _arguments
from .._results import Text
from .._texts.files import OnError, TextFile, stop
from .._texts.reading import Texts
from .._texts.samples import refuse_whole_tables
from .lengths import Item

# Takes the bytes of input that are done, after each document.
_Advance = Callable[[int], None]


@contextmanager
def opened(texts: Iterable[str | Text], progress: bool) -> Iterator[tuple[Iterator[Item], OnError]]:
    """Gives the documents, and what takes an error about one of them."""
    if isinstance(texts, Texts) and (files := texts._take_files()) is not None:
        refuse_whole_tables(files)
        sizes = [os.path.getsize(file.path) if progress and file.pipe is None else 0 for file in files]
        with _bar(progress, sum(sizes)) as advance:
            yield _of_files(files, sizes, texts._on_error, advance), texts._on_error
    else:
        with _bar(progress, 0) as advance:
            yield _given(texts, advance), stop


def _of_files(files: list[TextFile], sizes: list[int], on_error: OnError, advance: _Advance) -> Iterator[Item]:
    before = 0
    for file, size in zip(files, sizes, strict=True):
        # Within a file, the length of the texts so far stands in for the bytes that have been read.
        within = 0
        for text, record in file.texts(on_error):
            within += len(text)
            advance(before + min(within, size))
            yield text, file.path, record, file.unit
        before += size


def _given(texts: Iterable[str | Text], advance: _Advance) -> Iterator[Item]:
    for number, each in enumerate(texts, 1):
        advance(0)
        if isinstance(each, Text):
            yield *each, "record"
        else:
            yield _arguments.text(each, "each text"), None, number, "text"


@contextmanager
def _bar(is_shown: bool, total: int) -> Iterator[_Advance]:
    """With no total, the bar only moves to and fro."""
    if not is_shown:
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns, documents = (BarColumn(), TextColumn("{task.fields[documents]:,} documents")), count(1)
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, transient=True) as bar:
        task = bar.add_task("", start=bool(total), total=total or 1, documents=0)
        yield lambda done: bar.update(task, completed=done, documents=next(documents))
