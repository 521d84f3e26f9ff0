"""Where the prices of several models come from: a sheet, a mapping, or a package of list prices."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Protocol

from .._arguments import StrPath, wrong_type
from . import names
from .prices import Prices, Quote

PriceSource = StrPath | Prices | Mapping[str, Prices]


class PriceList(Protocol):
    # What a result calls these prices.
    name: str
    # It is known only for list prices.
    currency: str | None

    @property
    def models(self) -> Collection[str]:
        """Those that a user has chosen. List prices have none."""

    def quote(
        self, model: str | None, input_tokens: int = 0, tier: str | None = None, time: datetime | None = None
    ) -> Quote:
        """The prices of one request."""


class _Named:
    """Prices under names, which a dated name finds too. A tier has its own only under a name such as "gpt-4o batch"."""

    currency: str | None = None

    def __init__(self, name: str, models: Collection[str], find: Callable[[str], Quote]) -> None:
        self.name, self.models, self._find = name, models, find
        self._quotes: dict[tuple[str | None, str | None], Quote] = {}

    def quote(
        self, model: str | None, input_tokens: int = 0, tier: str | None = None, time: datetime | None = None
    ) -> Quote:
        if (model, tier) not in self._quotes:
            suffix = f" {tier}"
            of_tier = {name[: -len(suffix)]: name for name in self.models if tier and name.lower().endswith(suffix)}
            own = model and names.nearest(model, of_tier)
            self._quotes[model, tier] = self._find(of_tier[own] if own else names.chosen(model, self.models, self.name))
        return self._quotes[model, tier]


def price_list(prices: PriceSource) -> PriceList:
    if isinstance(prices, Prices | Mapping):
        given = {"": prices} if isinstance(prices, Prices) else dict(prices)
        for name, each in given.items():
            if not isinstance(name, str) or not isinstance(each, Prices):
                raise wrong_type("prices", each, "a mapping from a model's name to its Prices")
        return _Named("the prices given", given, lambda name: Quote(name, given[name], None))
    if prices == "list":
        from .list_prices import ListPrices

        return ListPrices()
    if not isinstance(prices, str | os.PathLike):
        raise wrong_type("prices", prices, 'the path of a sheet, a mapping of Prices, or "list"')
    from . import sheet

    path = os.fspath(prices)
    tables = sheet.read(path)
    return _Named(os.path.basename(path), tables, lambda name: Quote(name, *sheet.built(Prices, path, name, tables)))


def prices_of(model: str, prices: PriceSource) -> Prices:
    """One model's prices. Where list prices depend on a request's length, these are for a short one.

    Args:
        model: Its name, which may have a date.
        prices: As for `bill`.
    """
    return price_list(prices).quote(model).prices
