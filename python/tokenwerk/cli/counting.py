"""Counts the texts of a file without holding it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from .._counting import Counter, batches, utf8_size
from .._errors import Error
from .._native import count_unknown, count_words
from .._texts.files import OnError, Piece, TextFile
from .._tokenizer import Tokenizer


class Size(NamedTuple):
    """One text: a whole file, or one of its records."""

    line: int | None
    tokens: int
    words: int = 0
    bytes: int = 0
    characters: int = 0
    unknown: int = 0


def sizes(tokenizer: Tokenizer, file: TextFile, on_error: OnError, *, in_detail: bool) -> Iterator[Size]:
    counting = Counting(tokenizer, file, on_error, in_detail=in_detail)
    for batch in batches_of(file, on_error):
        yield from counting.take(batch)


def batches_of(file: TextFile, on_error: OnError) -> Iterator[list[Piece]]:
    return batches(file.pieces(on_error), lambda piece: len(piece[0]))


class Counting:
    """Takes one file's pieces in order. Without `in_detail`, a `Size` holds only the tokens, which is quicker."""

    def __init__(self, tokenizer: Tokenizer, file: TextFile, on_error: OnError, *, in_detail: bool) -> None:
        self._tokenizer, self._file, self._on_error, self._in_detail = tokenizer, file, on_error, in_detail
        # The state of a text that comes in several pieces. There is no counter once it has been refused.
        self._counter: Counter | None = None
        self._characters = self._unknown = 0
        self._last_word = ""

    def take(self, batch: Iterable[Piece]) -> Iterator[Size]:
        """The sizes of the texts that end in this batch."""
        for are_whole, pieces in groupby(batch, lambda piece: piece[2] and piece[3]):
            if are_whole:
                yield from self._whole(list(pieces))
            else:
                yield from filter(None, map(self._part, pieces))

    def _whole(self, pieces: list[Piece]) -> list[Size]:
        texts, lines, *_ = zip(*pieces, strict=True)
        try:
            counts = self._tokenizer.count_batch(texts)
        except Error as error:
            if len(pieces) > 1:
                # One by one, it shows which text was refused.
                return [size for piece in pieces for size in self._whole([piece])]
            self._on_error(self._file.locate(error, lines[0]))
            return []
        if not self._in_detail:
            return list(map(Size, lines, counts))
        details = map(count_words, texts), map(utf8_size, texts), map(len, texts)
        return list(map(Size, lines, counts, *details, count_unknown(self._tokenizer._engine, texts)))

    def _part(self, piece: Piece) -> Size | None:
        text, line, is_first, is_last = piece
        if is_first:
            self._counter, self._characters, self._unknown, self._last_word = self._tokenizer.counter(), 0, 0, ""
        if self._counter is None:
            return None
        try:
            self._counter.feed(text)
            self._characters += len(text)
            if self._in_detail:
                # A word can be unknown as a whole, so the last one waits for its end in the next piece.
                text = self._last_word + text
                cut = len(text) if is_last else max(text.rfind(" "), text.rfind("\n"), 0) or len(text)
                self._unknown += self._tokenizer.count_unknown(text[:cut])
                self._last_word = text[cut:]
            return Size(line, *self._counter.finish(), self._characters, self._unknown) if is_last else None
        except Error as error:
            self._counter = None
            self._on_error(self._file.locate(error, line))
            return None
