"""Counts each document under each tokenizer, and keeps its figures but none of its text."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, repeat, starmap
from operator import itemgetter
from typing import TYPE_CHECKING

from .. import _native
from .._counting import utf8_size
from .._errors import Error

if TYPE_CHECKING:
    from .._texts.files import OnError
    from .._tokenizer import Tokenizer

# A text, its file, its number there, and what that number counts. A plain string has only its number.
Item = tuple[str, str | None, int | None, str]


class Lengths:
    """Each figure of a document takes four bytes."""

    def __init__(self, frames: Sequence[int]) -> None:
        """`frames` has, for each tokenizer, the start and end tokens that count with every document."""
        self._frames = frames
        self.words, self.characters, self.bytes = array("I"), array("I"), 0
        self.tokens = [array("I") for _ in frames]
        self.unknown, self.split = [0] * len(frames), [0] * len(frames)
        # A record's number, or 0 for a whole file. A file's name is kept once for each run of its records.
        self._records = array("I")
        self._files: list[tuple[tuple[str | None, str], int]] = []

    def __len__(self) -> int:
        return len(self._records)

    def add(self, tokenizers: Sequence[Tokenizer], batch: Sequence[Item], on_error: OnError) -> None:
        """A document that one tokenizer refuses is left out for all, so that their totals stay comparable."""
        texts = [text for text, *_ in batch]
        try:
            counts = [_native.count_split_characters(each._engine, texts) for each in tokenizers]
            unknown = [sum(_native.count_unknown(each._engine, texts)) for each in tokenizers]
        except Error as error:
            if len(batch) == 1:
                _, path, record, unit = batch[0]
                return on_error(error.advise(f" (text {record})") if path is None else error.at(path, record, unit))
            # One by one, it shows which text was refused.
            for item in batch:
                self.add(tokenizers, [item], on_error)
            return
        for column, counted in enumerate(counts):
            self.tokens[column].extend(tokens + self._frames[column] for tokens, _ in counted)
            self.split[column] += sum(split for _, split in counted)
            self.unknown[column] += unknown[column]
        self.words.extend(map(_native.count_words, texts))
        self.characters.extend(map(len, texts))
        self.bytes += sum(map(utf8_size, texts))
        self._records.extend(record or 0 for _, _, record, _ in batch)
        self._files += [(file, len(list(run))) for file, run in groupby(batch, itemgetter(1, 3))]

    def places(self) -> Iterator[tuple[str | None, int | None, str]]:
        """The file, the record and the record's unit of each document."""
        files = chain.from_iterable(starmap(repeat, self._files))
        return ((path, record or None, unit) for (path, unit), record in zip(files, self._records, strict=True))
