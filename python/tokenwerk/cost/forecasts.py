"""From words and a daily volume to tokens and cost."""

from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from .._arguments import whole, wrong_type
from .._errors import ArgumentError, Keyword
from .._numbers import Amount, amount
from .._public import public
from .prices import Prices

_Figure = Amount | Fraction


class Volume(NamedTuple):
    """The tokens of a request, a day or a period, and their cost.

    Attributes:
        input_tokens: Those that are sent.
        output_tokens: Those that are received.
        cost: `None` if no prices were given.
    """

    input_tokens: int
    output_tokens: int
    cost: Decimal | None

    @property
    def tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens


class Capacity(NamedTuple):
    """About how much text a number of tokens is.

    Attributes:
        tokens: The number.
        words: The whole words that they hold.
        pages: The nearest number of pages.
    """

    tokens: int
    words: int
    pages: int


class _Forecast(NamedTuple):
    request: Volume
    day: Volume
    period: Volume
    days: int
    window: Capacity | None


class Forecast(_Forecast):
    """What `forecast` expects. It unpacks as `request, day, period, days, window`.

    Attributes:
        request: The `Volume` of one request.
        day: That of one day, with the surcharge.
        period: That of `days` working days, with the surcharge.
        days: The length of the period.
        window: The `Capacity` of the window, if one was given.
        room: The `Capacity` of what the instruction and the answer leave of that window.
    """

    room: Capacity | None = None


@public
def capacity(tokens: int, tokens_per_word: _Figure, words_per_page: int = 300) -> Capacity:
    """The words and pages that a number of tokens holds.

    Args:
        tokens: Such as the size of a context window.
        tokens_per_word: As measured on your own texts.
        words_per_page: The size of a page.
    """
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
    cache_instruction: bool = False,
    days: int = 1,
    surcharge: _Figure = 0,
    prices: Prices | None = None,
    window: int | None = None,
    words_per_page: int = 300,
) -> Forecast:
    """The tokens and cost of a request, a day and a period, from figures in words.

    Args:
        tokens_per_word: As measured on your own texts.
        input_words: The length of a request's text.
        per_day: The requests in a day.
        output_words: The length of an answer.
        output_tokens: The length of an answer, in place of `output_words`.
        instruction_tokens: What is sent with every request, beside its text.
        cache_instruction: Whether the instruction is read from the provider's cache, at the price `cached_input`.
        days: The working days in the period.
        surcharge: A share to add for retries and growth. `0.2` and `"20%"` both add a fifth.
        prices: Without them, there are no costs.
        window: A context window, whose capacity is then given too.
        words_per_page: As for `capacity`.
    """
    if not isinstance(prices, Prices | None):
        raise wrong_type("prices", prices, "a Prices")
    ratio = _ratio(tokens_per_word)
    sent = _exact("input_words", input_words) * ratio + whole("instruction_tokens", instruction_tokens)
    received = _exact("output_words", output_words) * ratio
    if whole("output_tokens", output_tokens):
        if received:
            raise ArgumentError("give the answer's length as output_words or as output_tokens, not as both")
        received = Fraction(output_tokens)
    daily = whole("per_day", per_day) * (1 + share(surcharge))
    cached = cached_part(instruction_tokens, cache_instruction, prices)
    days = whole("days", days)

    def volume(requests: Fraction | int, times: int = 1) -> Volume:
        return priced(sent * requests, received * requests, cached * requests, times, prices)

    result = Forecast(volume(1), volume(daily), volume(daily, days), days, None)
    if window is not None:
        result = result._replace(window=capacity(whole("window", window), tokens_per_word, words_per_page))
        left = max(0, window - instruction_tokens - _nearest(received))
        result.room = capacity(left, tokens_per_word, words_per_page)
    return result


def cached_part(instruction_tokens: int, cache_instruction: bool, prices: Prices | None) -> int:
    """The tokens of each request that are read from the cache."""
    if cache_instruction and not instruction_tokens:
        raise ArgumentError(Keyword("cache_instruction"), " is set, and there is no instruction; give its length")
    if cache_instruction and prices is not None and prices.cached_input is None:
        raise ArgumentError(Keyword("cache_instruction"), " needs a price for cached input, and there is none")
    return instruction_tokens if cache_instruction else 0


def priced(sent: Fraction, received: Fraction, cached: Fraction | int, times: int, prices: Prices | None) -> Volume:
    """Rounds to whole tokens first, so that a period is exactly so many `times` a day."""
    input_tokens, output_tokens, cached_tokens = (_nearest(tokens) * times for tokens in (sent, received, cached))
    cost = prices.cost(input_tokens, output_tokens, cached_tokens) if prices else None
    return Volume(input_tokens, output_tokens, cost)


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


def share(surcharge: _Figure) -> Fraction:
    if isinstance(surcharge, str) and surcharge.rstrip().endswith("%"):
        return _exact("surcharge", surcharge.rstrip()[:-1]) / 100
    return _exact("surcharge", surcharge)


def _nearest(value: Fraction | int) -> int:
    return int(value + Fraction(1, 2))
