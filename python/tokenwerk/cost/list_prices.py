"""Providers' list prices and context windows, from the data that is installed with the package genai-prices."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any

from .._errors import ArgumentError, InputError, Keyword, UnsupportedError
from .prices import Prices, Quote

_KEYS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "web_search": "web_searches_kcount",
}
# A request of plain text pays these too, and `Prices` has no place for them.
_OTHER_CHARGES = "requests_kcount", "output_reasoning_mtok", "output_citation_mtok"
_ADVICE = "write its prices in a sheet"


class ListPrices:
    currency: str | None = "USD"
    models = ()

    def __init__(self) -> None:
        try:
            import genai_prices.data
            from genai_prices.data_snapshot import DataSnapshot
        except ImportError:
            fix = 'Install tokenwerk with its extra "prices": in a clone, pip install ".[prices]"'
            raise ImportError(f"List prices need genai-prices, and that needs Python 3.11 or later. {fix}") from None
        self.name = f"list prices in USD, genai-prices {genai_prices.__version__}"
        # A program may have told the package to fetch newer prices, which would not be those of the version named.
        self._data = DataSnapshot(genai_prices.data.providers, from_auto_update=False)
        self._today = datetime.now(timezone.utc).replace(minute=45, second=0, microsecond=0)
        self._undated: dict[tuple[int, str | None], Any] = {}

    def quote(
        self, model: str | None, input_tokens: int = 0, tier: str | None = None, time: datetime | None = None
    ) -> Quote:
        if model is None:
            raise ArgumentError("list prices are found by the model's name, and there is none; give ", Keyword("model"))
        found = self._model(model)
        listed = self._dearest_today(found, tier) if time is None else _listed(found, tier, time)
        if other := [key for key in _OTHER_CHARGES if getattr(listed, key)]:
            raise UnsupportedError(f"{model!r} also has the charge {other[0]}, which is not worked out; {_ADVICE}")
        prices: dict[str, Any] = {key: _for_length(getattr(listed, name), input_tokens) for key, name in _KEYS.items()}
        if prices["input"] is None:
            raise InputError(f"{self.name}: there is no price for the tokens of {model!r}; {_ADVICE}")
        # An embedding model has no output.
        prices["output"] = prices["output"] or 0
        prices["web_search"] = prices["web_search"] and prices["web_search"].scaleb(-3)
        return Quote(found.id, Prices(**prices), found.context_window)

    def _model(self, name: str) -> Any:
        name = name.removeprefix("models/")
        provider, _, rest = name.partition("/")
        if not rest or name.startswith(("accounts/", "@")):
            # The package tells the provider from most names, but not from those of OpenAI's embeddings.
            tries = [(None, name), ("openai", name)]
        else:
            # Under its maker's name, a variant such as ":free" would be taken for the model itself.
            tries = [(provider, rest)] if ":" not in rest or provider in ("openrouter", "aws", "bedrock") else []
        for provider_id, model in tries:
            with suppress(LookupError):
                return self._data.find_provider_model(model, None, provider_id, None)[1]
        raise InputError(
            f'{self.name}: there are no prices for {name!r:.100}; name it as "provider/model", or {_ADVICE}'
        )

    def _dearest_today(self, model: Any, tier: str | None) -> Any:
        """Some providers charge less at night. A forecast must not depend on the hour at which it is made."""
        if (id(model), tier) not in self._undated:
            hours = (_listed(model, tier, self._today.replace(hour=hour)) for hour in range(24))
            self._undated[id(model), tier] = max(hours, key=lambda listed: _for_length(listed.input_mtok, 0) or 0)
        return self._undated[id(model), tier]


def _listed(model: Any, tier: str | None, time: datetime) -> Any:
    if tier is None:
        return model.get_prices(time)
    # The package would give the usual prices for a tier that it does not know.
    for variant in model.price_variants or ():
        if list(variant.when.values()) == [tier] and (variant.constraint is None or variant.constraint.active(time)):
            return model.get_prices(time, variant.when)
    raise InputError(
        f"there are no list prices for {model.id!r} in the tier {tier!r:.40} on {time:%Y-%m-%d}; {_ADVICE}"
    )


def _for_length(price: Any, input_tokens: int) -> Decimal | None:
    """Past some length of the input, all tokens of a request cost more."""
    if price is None or isinstance(price, Decimal):
        return price
    return Decimal(next((step.price for step in reversed(price.tiers) if input_tokens > step.start), price.base))
