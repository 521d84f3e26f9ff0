"""From words and a daily volume to tokens and cost."""

from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from .._arguments import whole
from .._errors import ArgumentError
from .._numbers import Amount, amount
from .._public import public
from .prices import Prices

_Figure = Amount | Fraction


class Volume(NamedTuple):
    """Tokens, and their cost where prices were given."""

    input_tokens: int
    output_tokens: int
    cost: Decimal | None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Capacity(NamedTuple):
    """About how much text a number of tokens is."""

    tokens: int
    words: int
    pages: int


class Forecast(NamedTuple):
    """One request, one day, and `days` working days. The surcharge is in `day` and `period`."""

    request: Volume
    day: Volume
    period: Volume
    days: int
    window: Capacity | None


@public
def capacity(tokens: int, tokens_per_word: _Figure, words_per_page: int = 300) -> Capacity:
    """The whole words that `tokens` hold, and the nearest number of pages."""
    words = whole("tokens", tokens) // _ratio(tokens_per_word)
    return Capacity(tokens, words, _nearest(Fraction(words, whole("words_per_page", words_per_page, least=1))))


@public
def forecast(
    *,
    tokens_per_word: _Figure,
    input_words: _Figure,
    per_day: int,
    output_words: _Figure = 0,
    output_tokens: int = 0,
    instruction_tokens: int = 0,
    days: int = 1,
    surcharge: _Figure = 0,
    prices: Prices | None = None,
    window: int | None = None,
    words_per_page: int = 300,
) -> Forecast:
    """The tokens and cost of `per_day` requests, each an instruction and `input_words`, answered in `output_words`.

    `output_tokens` gives the answer's length in place of `output_words`.
    `surcharge` is a share added for retries and growth: 0.2 and "20%" both add a fifth.
    """
    ratio = _ratio(tokens_per_word)
    sent = _exact("input_words", input_words) * ratio + whole("instruction_tokens", instruction_tokens)
    received = _exact("output_words", output_words) * ratio
    if whole("output_tokens", output_tokens):
        if received:
            raise ArgumentError("give the answer's length as output_words or as output_tokens, not as both")
        received = Fraction(output_tokens)
    daily = whole("per_day", per_day) * (1 + _share(surcharge))
    days = whole("days", days)

    def volume(requests: Fraction | int, times: int = 1) -> Volume:
        tokens = _nearest(sent * requests) * times, _nearest(received * requests) * times
        return Volume(*tokens, None if prices is None else prices.cost(*tokens))

    fits = None if window is None else capacity(whole("window", window), tokens_per_word, words_per_page)
    return Forecast(volume(1), volume(daily), volume(daily, days), days, fits)


def _exact(name: str, value: _Figure) -> Fraction:
    if not isinstance(value, Fraction):
        return Fraction(amount(name, value))
    if value < 0:
        raise ArgumentError(f"{name} must be 0 or more, not {value}")
    return value


def _ratio(tokens_per_word: _Figure) -> Fraction:
    if not (ratio := _exact("tokens_per_word", tokens_per_word)):
        raise ArgumentError("tokens_per_word must be more than 0")
    return ratio


def _share(surcharge: _Figure) -> Fraction:
    if isinstance(surcharge, str) and surcharge.rstrip().endswith("%"):
        return _exact("surcharge", surcharge.rstrip()[:-1]) / 100
    return _exact("surcharge", surcharge)


def _nearest(value: Fraction) -> int:
    return int(value + Fraction(1, 2))
