"""Prices a log of requests to several models."""

from __future__ import annotations

import os
from decimal import Decimal, localcontext
from typing import NamedTuple

from .._errors import ArgumentError, Error, Keyword
from .._public import public
from . import names
from .price_lists import PriceList, PriceSource, price_list
from .prices import EXACT
from .records import each_record, read_calls
from .usage import Usage


class BillRow(NamedTuple):
    """What one model was used for.

    Attributes:
        model: Its name as the records give it, or `None` if nothing names it.
        tier: `"batch"`, `"flex"`, `"priority"` or the like, or `None` for the usual one. Each has its own row.
        priced_as: The name under which its prices were found.
        calls: The number of requests.
        usage: Their `Usage`.
        cost: An unrounded `Decimal`.
    """

    model: str | None
    tier: str | None
    priced_as: str
    calls: int
    usage: Usage
    cost: Decimal


class Bill(NamedTuple):
    """What `bill` has added up.

    Attributes:
        total: The sum of the rows' costs.
        rows: A `BillRow` for each model, in the order in which they first occur.
        prices: Where the prices are from. For list prices, it names the package's version.
        unbilled: The records that cost nothing: failed requests of a batch, and answers from LiteLLM's own cache.
    """

    total: Decimal
    rows: list[BillRow]
    prices: str
    unbilled: int


@public
def bill(records: object, prices: PriceSource, *, model: str | None = None) -> Bill:
    """The cost of a log, with each record at its own model's prices. [Bills](bills.md) lists what is read.

    Args:
        records: An iterable of usage records, responses or Batch results, as dicts or the SDKs' objects.
        prices: The path of a price sheet, a mapping from names to `Prices`, or `"list"` for list prices.
        model: The model of the records that name none.

    Raises:
        InputError: A record does not add up, or a price is missing. The error's `record` counts from 1.
        UnsupportedError: A record has a count that is not known, or that has rates of its own, as audio does.
    """
    if isinstance(records, str | bytes | os.PathLike):
        fix = "pass map(json.loads, file) for JSON Lines, or run: tokenwerk cost --usage -f FILE"
        raise ArgumentError(Keyword("records"), f" takes the records themselves, and no path; {fix}")
    ledger = Ledger(price_list(prices), model)
    for number, record in enumerate(each_record(records), 1):
        try:
            ledger.add(record)
        except Error as error:
            error.record = number
            raise error.advise(f" (record {number})") from None
    return ledger.bill()


class Ledger:
    def __init__(self, prices: PriceList, model: str | None) -> None:
        self._prices, self._model = prices, model
        self._rows: dict[tuple[str | None, str | None], BillRow] = {}
        self._unbilled = 0

    def add(self, record: object) -> None:
        """A record that is refused leaves the ledger as it was."""
        changed: dict[tuple[str | None, str | None], BillRow] = {}
        for counts, named, tier, time in read_calls(record):
            usage, model = Usage(*counts), named or self._model
            quote = self._prices.quote(model, usage.input_tokens, tier, time)
            if not quote.name and (model, tier) not in self._rows:
                self._refuse_second_model(model, [*self._rows.values(), *changed.values()])
            try:
                cost = quote.prices.cost_of(usage)
            except Error as error:
                raise error.advise(f" for {model!r}" if model else "") from None
            # The steps of one request are one call.
            calls = int((model, tier) not in changed)
            row = changed.get((model, tier)) or self._rows.get((model, tier))
            if row is not None:
                calls, usage, cost = row.calls + calls, row.usage + usage, EXACT.add(row.cost, cost)
            changed[model, tier] = BillRow(model, tier, quote.name, calls, usage, cost)
        self._rows |= changed
        self._unbilled += not changed

    def bill(self) -> Bill:
        rows = list(self._rows.values())
        with localcontext(EXACT):
            return Bill(sum((row.cost for row in rows), Decimal(0)), rows, self._prices.name, self._unbilled)

    def _refuse_second_model(self, model: str | None, rows: list[BillRow]) -> None:
        """Prices with no name can be those of only one model."""
        for other in (row.model for row in rows if not row.priced_as):
            if model and other and names.family(model) != names.family(other):
                problem = f"the records name both {other!r:.100} and {model!r:.100}, and the prices are one model's; "
                raise ArgumentError(problem, "give a sheet with a row for each as ", Keyword("prices"))
