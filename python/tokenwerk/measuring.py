"""Statistics of token counts over many texts, and comparisons of counts."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

from ._figures import whole
from .cost import Forecast, forecast


class Measurement(NamedTuple):
    """Totals over some texts, and the spread of their lengths in tokens."""

    texts: int
    tokens: int
    words: int
    bytes: int
    shortest: int
    median: float
    p95: int
    longest: int
    window: int | None
    over_window: int | None

    @property
    def tokens_per_word(self) -> float | None:
        return self.tokens / self.words if self.words else None

    @property
    def bytes_per_token(self) -> float | None:
        return self.bytes / self.tokens if self.tokens else None

    def forecast(self, per_day: int, **options: Any) -> Forecast:
        """`tokenwerk.forecast` for `per_day` texts like these: their tokens a word, mean length and window."""
        if not (self.words and self.tokens):
            raise ValueError("the measured texts hold no words, so nothing can be forecast from them")
        measured: dict[str, Any] = {
            "tokens_per_word": Fraction(self.tokens, self.words),
            "input_words": Fraction(self.words, self.texts),
            "window": self.window,
        }
        return forecast(per_day=per_day, **(measured | options))


class Tally:
    """Builds a `Measurement` from counts that arrive one text at a time. It keeps one number for each length."""

    def __init__(self, window: int | None = None) -> None:
        self._window = None if window is None else whole("window", window)
        self._lengths: Counter[int] = Counter()
        self._words = self._bytes = 0

    def add(self, tokens: int, words: int, bytes: int) -> None:
        """Takes the counts of one text."""
        if tokens < 0 or words < 0 or bytes < 0:
            raise ValueError(f"counts must be 0 or more, not {tokens} tokens, {words} words and {bytes} bytes")
        self._lengths[tokens] += 1
        self._words += words
        self._bytes += bytes

    def result(self) -> Measurement:
        lengths = sorted(self._lengths) or [0]
        ranks = list(accumulate(self._lengths[length] for length in lengths))
        texts, window = ranks[-1], self._window

        def ranked(rank: int) -> int:
            return lengths[bisect_left(ranks, min(rank, texts))]

        return Measurement(
            texts=texts,
            tokens=sum(length * times for length, times in self._lengths.items()),
            words=self._words,
            bytes=self._bytes,
            shortest=lengths[0],
            median=(ranked((texts + 1) // 2) + ranked(texts // 2 + 1)) / 2,
            p95=ranked((texts * 95 + 99) // 100),
            longest=lengths[-1],
            window=window,
            over_window=None if window is None else sum(self._lengths[size] for size in lengths if size > window),
        )


class Comparison(NamedTuple):
    """A count, and how many times the base's count it is. `ratio` is None where the base has no tokens."""

    name: str
    tokens: int
    ratio: float | None


class _Counts(Protocol):
    @property
    def name(self) -> str: ...
    def count(self, text: str, /) -> int: ...


def compare_counts(counts: Mapping[str, int], base: str | None = None) -> list[Comparison]:
    """Sets each count against the one named `base`, which is the first unless given."""
    if not counts:
        raise ValueError("there is nothing to compare")
    if base is None:
        base = next(iter(counts))
    if base not in counts:
        raise ValueError(f"the base {base!r} is not among those compared: {', '.join(map(repr, counts)):.500}")
    return [Comparison(name, count, count / counts[base] if counts[base] else None) for name, count in counts.items()]


def compare_tokenizers(
    text: str, tokenizers: Iterable[_Counts] | Mapping[str, _Counts], base: str | None = None
) -> list[Comparison]:
    """One text's count under several tokenizers, which go by their own names or by the keys of a mapping."""
    named = tokenizers.items() if isinstance(tokenizers, Mapping) else ((_name(each), each) for each in tokenizers)
    counts: dict[str, int] = {}
    for name, tokenizer in named:
        if name in counts:
            raise ValueError(f"two tokenizers are named {name!r}; pass a dict that gives each a name of its own")
        counts[name] = tokenizer.count(text)
    return compare_counts(counts, base)


def _name(tokenizer: _Counts) -> str:
    if isinstance(tokenizer, str):
        raise TypeError(f"expected tokenizers, not the string {tokenizer!r:.60}; load each with get_tokenizer")
    return tokenizer.name
