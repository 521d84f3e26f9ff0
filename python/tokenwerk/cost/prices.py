"""Prices for tokens, and exact costs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext

from .._arguments import whole
from .._numbers import Amount, amount
from .._public import public
from .usage import Usage

# Costs do not depend on the caller's decimal context, and round only where a unit leaves an endless fraction.
_EXACT = Context(prec=200)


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
    """

    input: Decimal
    output: Decimal
    cached_input: Decimal | None
    unit: int
    cache_write: Decimal | None

    def __init__(
        self,
        input: Amount,
        output: Amount,
        cached_input: Amount | None = None,
        unit: int = 1_000_000,
        *,
        cache_write: Amount | None = None,
    ) -> None:
        for name, price in ("input", input), ("output", output):
            object.__setattr__(self, name, amount(f"the {name} price", price))
        for name, optional in ("cached_input", cached_input), ("cache_write", cache_write):
            object.__setattr__(self, name, None if optional is None else amount(f"the {name} price", optional))
        object.__setattr__(self, "unit", whole("unit", unit, least=1))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], model: str | None = None) -> "Prices":
        """Reads one model's prices from a [price sheet](cost.md#price-sheets).

        Args:
            path: The sheet.
            model: The model's name in it. It may be left out if the sheet has only one.
        """
        from .sheet import read_prices

        return read_prices(cls, path, model)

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
        """The cost of requests that have been counted.

        Args:
            usage: A `Usage`, a record that `Usage.from_record` reads, or any iterable of these.
        """
        total = sum(map(_usage, _records(usage)), Usage())
        charges = (
            (total.input_tokens - total.cached_tokens - total.cache_write_tokens, self.input),
            (total.cached_tokens, self.input if self.cached_input is None else self.cached_input),
            (total.cache_write_tokens, self.input if self.cache_write is None else self.cache_write),
            (total.output_tokens, self.output),
        )
        with localcontext(_EXACT):
            return sum((tokens * price for tokens, price in charges), Decimal(0)) / self.unit


def _records(usage: object) -> Iterable[object]:
    # The SDKs' objects are iterable too, over their fields.
    is_one = isinstance(usage, Mapping | str | bytes) or hasattr(usage, "model_dump")
    return usage if isinstance(usage, Iterable) and not is_one else [usage]


def _usage(record: object) -> Usage:
    return record if isinstance(record, Usage) else Usage.from_record(record)
