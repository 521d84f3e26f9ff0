"""A training corpus, as the texts and readers that the engine's trainer takes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from .. import _native
from .._errors import ArgumentError, ArgumentTypeError, Keyword
from .._results import Text
from .files import TextFile
from .formats import DOCUMENTS, Reading
from .reading import Texts
from .walker import Walker

_READ_IN_PYTHON = DOCUMENTS | {"parquet"}


def for_training(items: Iterable[object], walker: Walker) -> tuple[Iterator[_native.TrainingItem], int | None]:
    """Also gives the corpus's size on disk and in characters, if that is known without using `items` up."""
    if isinstance(items, Texts) and walker.reading != Reading(prefers="records"):
        fix = " have no effect on what read_texts has found; pass them to read_texts"
        raise ArgumentError(Keyword("field"), " and ", Keyword("encoding"), fix)
    found: Iterable[str | TextFile]
    if isinstance(items, Texts) and (files := items._take_files()) is not None:
        found = files
    elif isinstance(items, list | tuple):
        # A wrong path is refused at once, and not after all the files before it have been read.
        found = list(_found(items, walker))
    else:
        found = _found(items, walker)
    return _opened(found), _size(found) if isinstance(found, list) else None


def _found(items: Iterable[object], walker: Walker) -> Iterator[str | TextFile]:
    for index, item in enumerate(items):
        if isinstance(item, str):
            yield item
        elif isinstance(item, Text):
            yield item.text
        elif isinstance(item, os.PathLike):
            yield from walker.find(os.fsdecode(item))
        else:
            raise ArgumentTypeError(f"item {index} of texts is {type(item).__name__}; pass a str, or a Path for a file")


def _opened(found: Iterable[str | TextFile]) -> Iterator[_native.TrainingItem]:
    for item in found:
        if isinstance(item, str):
            yield item
        elif (file := item.opened()).format in _READ_IN_PYTHON:
            yield from (text for text, _ in file.texts())
        else:
            yield file.reader()
            if item.pipe is not None:
                # The pipe is read to its end now, since its writer may only then turn to the next one.
                yield None


def _size(found: list[str | TextFile] | list[TextFile]) -> int | None:
    # The trainer reports the text of a document or a Parquet file, and not its size on disk.
    if any(not isinstance(item, str) and (item.pipe is not None or item.format in _READ_IN_PYTHON) for item in found):
        return None
    return sum(len(item) if isinstance(item, str) else os.path.getsize(item.path) for item in found) or None
