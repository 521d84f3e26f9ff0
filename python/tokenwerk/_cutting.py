"""Cutting text to a number of tokens, and counting text that is too large to hold."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._base import BaseTokenizer

if TYPE_CHECKING:
    from typing import Literal


class Truncation(NamedTuple):
    """What is left of a text, its tokens, and the `(start, end)` of what was removed, which are equal if it all fit."""

    text: str
    tokens: int
    removed: tuple[int, int]


class Chunk(NamedTuple):
    """The characters `[start:end]` of a text, and their tokens when encoded by themselves."""

    text: str
    start: int
    end: int
    tokens: int


class Totals(NamedTuple):
    """The size of a text. Words are those of `str.split`, and bytes those of UTF-8."""

    tokens: int
    words: int
    bytes: int


class Counter:
    """Counts one text that arrives in blocks, which may be cut anywhere. The totals are those of the whole text."""

    def __init__(self, engine: _native.Engine) -> None:
        self._counter = _native.Counter(engine)

    def feed(self, text: str) -> None:
        self._counter.feed(text)

    def finish(self) -> Totals:
        """The totals. The counter then starts a new text."""
        return Totals(*self._counter.finish())


class Cutting(BaseTokenizer):
    def truncate(
        self,
        text: str,
        max_tokens: int,
        keep: Literal["start", "end", "both"] = "start",
        *,
        marker: str = "",
        add_special_tokens: bool = False,
    ) -> Truncation:
        """Removes one span of `text`, so that the rest has at most `max_tokens` tokens when encoded by itself.

        `marker` takes the place of the span, and counts. With `add_special_tokens`, so do the model's start and end
        tokens. Raises `ValueError` if not even one character fits.
        """
        budget = _checked("max_tokens", max_tokens)
        start, end, tokens = _native.truncate(self._engine, text, budget, keep, marker, add_special_tokens)
        return Truncation(text if start == end else text[:start] + marker + text[end:], tokens, (start, end))

    def chunks(self, text: str, max_tokens: int, overlap: int = 0, *, add_special_tokens: bool = False) -> list[Chunk]:
        """Cuts all of `text` into chunks of at most `max_tokens` tokens: at paragraphs, else sentences, else words.

        Each chunk repeats up to `overlap` tokens of the one before it. With `add_special_tokens`, the model's start and
        end tokens count too. Raises `ValueError` if a character does not fit by itself.
        """
        budget, overlap = _checked("max_tokens", max_tokens), _checked("overlap", overlap)
        spans = _native.chunks(self._engine, text, budget, overlap, add_special_tokens)
        # Calling `Chunk` would run a Python function, which takes as long as counting a short chunk.
        return [tuple.__new__(Chunk, (text[start:end], start, end, tokens)) for start, end, tokens in spans]

    def counter(self) -> Counter:
        """A counter for a text too large to hold: `feed(block)` takes it in parts, and `finish()` gives the totals."""
        return Counter(self._engine)


def _checked(name: str, tokens: int) -> int:
    if tokens < 0:
        raise ValueError(f"{name} is {tokens}; a number of tokens cannot be negative")
    return min(tokens, sys.maxsize)
