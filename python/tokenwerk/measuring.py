"""Statistics of token counts over many texts, and comparisons of counts."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

from . import _arguments, _native
from ._arguments import whole
from ._counting import batches, utf8_size
from ._errors import ArgumentError, ArgumentTypeError, Keyword
from ._public import public
from ._results import Text
from ._texts.reading import Texts
from ._texts.samples import refuse_whole_tables
from .cost import Forecast, forecast

# The mean bytes of a word, with its space, are about 6 in English and up to 30 in the scripts of India.
_LONGEST_MEAN_WORD = 40


@public
class Measurement(NamedTuple):
    """Totals over some texts, and the spread of their lengths in tokens.

    Attributes:
        texts: How many there are.
        tokens: As `count` gives them.
        words: Runs of characters between whitespace.
        bytes: In UTF-8.
        shortest: The least tokens in a text.
        median: The tokens of the middle text.
        p95: The least length that 95% of the texts stay within.
        longest: The most tokens in a text.
        window: The window that was given, or `None`.
        over_window: How many texts are longer than that, or `None`.
        unknown: The characters that the vocabulary cannot spell.
    """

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
    unknown: int = 0

    @property
    def has_words(self) -> bool:
        """Whether spaces set the words apart, unlike in Chinese or Thai. A mean word then has up to 40 bytes."""
        return self.words > 0 and self.bytes <= self.words * _LONGEST_MEAN_WORD

    @property
    def tokens_per_word(self) -> float | None:
        """The ratio of the totals, or `None` without words."""
        return self.tokens / self.words if self.words else None

    @property
    def bytes_per_token(self) -> float | None:
        """The ratio of the totals, or `None` without tokens."""
        return self.bytes / self.tokens if self.tokens else None

    def forecast(self, per_day: int, **options: Any) -> Forecast:
        """`tokenwerk.forecast` for texts like these, with their tokens a word, their mean length and the window.

        Args:
            per_day: The requests in a day.
            **options: Further arguments of `tokenwerk.forecast`. If `has_words` is false, lengths in words are refused.
        """
        if not (self.words and self.tokens):
            raise ArgumentError("the measured texts hold no words, so nothing can be forecast from them")
        in_words = [name for name in ("input_words", "output_words", "window") if options.get(name)]
        if in_words and not self.has_words and "tokens_per_word" not in options:
            raise ArgumentError(
                f"the measured texts have too few spaces to tell their words, so leave out {in_words[0]}; "
                "an answer's length can be given as output_tokens"
            )
        measured: dict[str, Any] = {
            "tokens_per_word": Fraction(self.tokens, self.words),
            "input_words": Fraction(self.words, self.texts),
            "window": self.window if self.has_words else None,
        }
        return forecast(per_day=per_day, **(measured | options))


@public
class Tally:
    """Builds a `Measurement` from counts that you have already. It keeps one number for each length.

    Args:
        window: Also counts the texts that have more tokens than this.
    """

    def __init__(self, window: int | None = None) -> None:
        self._window = None if window is None else whole("window", window)
        self._lengths: Counter[int] = Counter()
        self._words = self._bytes = self._unknown = 0

    def add(self, tokens: int, words: int, bytes: int, unknown: int = 0) -> None:
        """Takes the counts of one text.

        Args:
            tokens: Its tokens.
            words: Its words.
            bytes: Its size in UTF-8.
            unknown: Its characters that the vocabulary cannot spell.
        """
        if not type(tokens) is type(words) is type(bytes) is int:
            tokens, words, bytes = whole("tokens", tokens), whole("words", words), whole("bytes", bytes)
        if tokens < 0 or words < 0 or bytes < 0:
            raise ArgumentError(f"counts must be 0 or more, not {tokens} tokens, {words} words and {bytes} bytes")
        self._unknown += whole("unknown", unknown)
        self._lengths[tokens] += 1
        self._words += words
        self._bytes += bytes

    def result(self) -> Measurement:
        """The `Measurement` of all the texts so far."""
        return measurement(self._lengths, self._words, self._bytes, self._window, self._unknown)


def measurement(
    counts: Counter[int], words: int, bytes: int, window: int | None = None, unknown: int = 0
) -> Measurement:
    """`counts` has the number of texts of each length."""
    lengths = sorted(counts) or [0]
    ranks = list(accumulate(counts[length] for length in lengths))
    texts = ranks[-1]

    def ranked(rank: int) -> int:
        return lengths[bisect_left(ranks, min(rank, texts))]

    return Measurement(
        texts=texts,
        tokens=sum(length * times for length, times in counts.items()),
        words=words,
        bytes=bytes,
        shortest=lengths[0],
        median=(ranked((texts + 1) // 2) + ranked(texts // 2 + 1)) / 2,
        p95=ranked((texts * 95 + 99) // 100),
        longest=lengths[-1],
        window=window,
        over_window=None if window is None else sum(counts[size] for size in lengths if size > window),
        unknown=unknown,
    )


def measure(engine: _native.Engine, texts: Iterable[str | Text], window: int | None) -> Measurement:
    if isinstance(texts, Texts):
        refuse_whole_tables(texts._files)
    tally = Tally(window)
    plain = (each.text if isinstance(each, Text) else _arguments.text(each, "each text") for each in texts)
    for batch in batches(plain, len):
        counts = engine.count_batch(batch, None), _native.count_unknown(engine, batch)
        for text, tokens, unknown in zip(batch, *counts, strict=True):
            tally.add(tokens, _native.count_words(text), utf8_size(text), unknown)
    return tally.result()


class _Row(NamedTuple):
    name: str
    tokens: int
    ratio: float | None


class Comparison(_Row):
    """One row of a comparison. It unpacks as `name, tokens, ratio`.

    Attributes:
        name: The tokenizer or the language.
        tokens: Its count.
        ratio: How many times the base's count that is. It is `None` if this row or the base has unknown text, of which
            one token can stand for any amount, or if the base has no tokens.
        unknown: The characters that the vocabulary cannot spell.
    """

    unknown: int = 0

    def __new__(cls, name: str, tokens: int, ratio: float | None, unknown: int = 0) -> Comparison:
        row = super().__new__(cls, name, tokens, ratio)
        row.unknown = unknown
        return row

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, unknown={self.unknown})"


class _Counts(Protocol):
    @property
    def name(self) -> str: ...
    def count(self, text: str, /) -> int: ...


@public
def compare_counts(
    counts: Mapping[str, int], base: str | None = None, *, unknown: Mapping[str, int] | None = None
) -> list[Comparison]:
    """Compares counts that you have already.

    Args:
        counts: The tokens under each name.
        base: The name whose ratio is 1. By default, the first that has no unknown text.
        unknown: The results of `count_unknown`, under the same names.
    """
    if not counts:
        raise ArgumentError("there is nothing to compare")
    unknown = dict.fromkeys(counts, 0) | dict(unknown or {})
    for name in [*unknown] if base is None else [base, *unknown]:
        if name not in counts:
            role = Keyword("base") if name == base else "name"
            raise ArgumentError(
                "the ", role, f" {name!r} is not among those compared: {', '.join(map(repr, counts)):.500}"
            )
    if base is None:
        base = next((name for name in counts if not unknown[name]), next(iter(counts)))
    divisor = 0 if unknown[base] else counts[base]
    return [
        Comparison(name, count, count / divisor if divisor and not unknown[name] else None, unknown[name])
        for name, count in counts.items()
    ]


def compare_languages(engine: _native.Engine, translations: Mapping[str, str], base: str | None) -> list[Comparison]:
    if not isinstance(translations, Mapping):
        raise _arguments.wrong_type("translations", translations, "a dict of languages and their texts")
    texts = list(translations.values())
    counts = dict(zip(translations, engine.count_batch(texts, None), strict=True))
    unknown = dict(zip(translations, _native.count_unknown(engine, texts), strict=True))
    return compare_counts(counts, base, unknown=unknown)


@public
def compare_tokenizers(
    text: str, tokenizers: Iterable[_Counts] | Mapping[str, _Counts], base: str | None = None
) -> list[Comparison]:
    """Compares one text's count under several tokenizers.

    Args:
        text: The text.
        tokenizers: They go by their own names, or by their keys in a dict.
        base: As for `compare_counts`.
    """
    if not isinstance(tokenizers, Iterable):
        raise _arguments.wrong_type("tokenizers", tokenizers, "a list or a dict of tokenizers")
    named = tokenizers.items() if isinstance(tokenizers, Mapping) else ((_name(each), each) for each in tokenizers)
    counts: dict[str, int] = {}
    unknown: dict[str, int] = {}
    for name, tokenizer in named:
        if name in counts:
            raise ArgumentError(f"two tokenizers are named {name!r}; pass a dict that gives each a name of its own")
        counts[name] = tokenizer.count(text)
        unknown[name] = tokenizer.count_unknown(text) if hasattr(tokenizer, "count_unknown") else 0
    return compare_counts(counts, base, unknown=unknown)


def _name(tokenizer: _Counts) -> str:
    if isinstance(tokenizer, str):
        raise ArgumentTypeError(f"expected tokenizers, not the string {tokenizer!r:.60}; load each with get_tokenizer")
    return tokenizer.name
