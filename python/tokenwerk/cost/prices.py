"""Prices for tokens, and exact costs."""

import os
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

from .._arguments import whole
from .._errors import InputError
from .._numbers import Amount, amount
from .._public import public
from . import names
from .records import each_record
from .usage import Usage

# Costs do not depend on the caller's decimal context, and round only where a unit leaves an endless fraction.
EXACT = Context(prec=200)
_ZERO = Decimal(0)


@public
@dataclass(frozen=True, init=False)
class Prices:
    """What tokens cost, in any one currency.

    A price is an `int`, a `Decimal`, a string, or a float, which stands for the digits that it prints as.

    Args:
        input: The price of `unit` tokens that are sent.
        output: The price of those that are received, reasoning included.
        cached_input: The price of those that are read from the provider's cache. By default, `input`.
        unit: The number of tokens that each price is for.
        cache_write: The price of those that are written to that cache. By default, `input`.
        cache_write_1h: The price of those that are kept there for an hour. Without it, they are refused.
        web_search: The price of one search that the provider runs. Without it, searches are refused.
    """

    input: Decimal
    output: Decimal
    cached_input: Decimal | None
    unit: int
    cache_write: Decimal | None
    cache_write_1h: Decimal | None = None
    web_search: Decimal | None = None

    def __init__(
        self,
        input: Amount,
        output: Amount,
        cached_input: Amount | None = None,
        unit: int = 1_000_000,
        *,
        cache_write: Amount | None = None,
        cache_write_1h: Amount | None = None,
        web_search: Amount | None = None,
    ) -> None:
        for name, price in ("input", input), ("output", output):
            object.__setattr__(self, name, amount(f"the {name} price", price))
        for name, optional in (
            ("cached_input", cached_input),
            ("cache_write", cache_write),
            ("cache_write_1h", cache_write_1h),
            ("web_search", web_search),
        ):
            object.__setattr__(self, name, None if optional is None else amount(f"the {name} price", optional))
        object.__setattr__(self, "unit", whole("unit", unit, least=1))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], model: str | None = None) -> "Prices":
        """Reads one model's prices from a [price sheet](bills.md#price-sheets).

        Args:
            path: The sheet.
            model: The model's name in it. It may be left out if the sheet has only one.
        """
        from . import sheet

        tables = sheet.read(path := os.fspath(path))
        return sheet.built(cls, path, names.chosen(model, tables, path), tables)[0]

    def cost(
        self, input_tokens: int, output_tokens: int, cached_tokens: int = 0, *, cache_write_tokens: int = 0
    ) -> Decimal:
        """The cost of some tokens, as an unrounded `Decimal`. No token is charged twice.

        Args:
            input_tokens: All that are sent, with those that are read from the cache or written to it.
            output_tokens: Those that are received.
            cached_tokens: How much of the input is read from the cache.
            cache_write_tokens: How much of the input is written to it.
        """
        return self.cost_of(Usage(input_tokens, output_tokens, cached_tokens, cache_write_tokens))

    def cost_of(self, usage: object) -> Decimal:
        """The cost of requests that have been counted, all at these prices. `bill` gives each model its own.

        Args:
            usage: A `Usage`, a record that `Usage.from_record` reads, or any iterable of these.
        """
        with localcontext(EXACT):
            return sum(
                (cost for _, cost in charges(self, sum(map(_usage, each_record(usage)), Usage())).values()), _ZERO
            )


class Quote(NamedTuple):
    """A model's prices for some request."""

    # The name under which they were found.
    name: str
    prices: Prices
    window: int | None


def charges(prices: Prices, usage: Usage) -> dict[str, tuple[int, Decimal]]:
    """Each kind of thing that is charged for, with its number and its cost."""
    cached, written, long_lived = usage.cached_tokens, usage.cache_write_tokens, usage.cache_write_1h_tokens
    for key, number, what in (
        ("cache_write_1h", long_lived, "tokens that are cached for an hour"),
        ("web_search", usage.web_searches, "web searches"),
    ):
        if number and getattr(prices, key) is None:
            raise InputError(f"there are {number:,} {what}, and no price for those; add the price {key}")
    tokens = {
        "input": (usage.input_tokens - cached - written, prices.input),
        "cached input": (cached, prices.input if prices.cached_input is None else prices.cached_input),
        "cache writes": (written - long_lived, prices.input if prices.cache_write is None else prices.cache_write),
        "cache writes, 1 h": (long_lived, prices.cache_write_1h or _ZERO),
        "output": (usage.output_tokens, prices.output),
    }
    with localcontext(EXACT):
        found = {kind: (number, number * price / prices.unit) for kind, (number, price) in tokens.items()}
        return found | {"web searches": (usage.web_searches, usage.web_searches * (prices.web_search or _ZERO))}


def _usage(record: object) -> Usage:
    return record if isinstance(record, Usage) else Usage.from_record(record)
