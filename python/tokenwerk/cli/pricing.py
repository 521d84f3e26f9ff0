"""The options that give prices, and the printing of what `cost` finds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from decimal import Decimal, localcontext
from typing import TYPE_CHECKING, NamedTuple

from .._errors import ArgumentError
from ..cost import Bill, Capacity, Forecast, Prices, Usage, money
from ..cost.prices import EXACT, charges
from . import drawing, options, output

if TYPE_CHECKING:
    from ..cost.price_lists import PriceList
    from ..measuring import Measurement
    from .inputs import Inputs

HEADING = "Prices"
USUAL_DAYS = 30
# Refuses "1m", which would be a million days and not a month.
_MOST_DAYS = 100_000


class PriceOptions(NamedTuple):
    input_price: Decimal | None
    output_price: Decimal | None
    cached_price: Decimal | None
    prices: str | None

    def source(self, *, needs_output: bool) -> Prices | str:
        if self.prices is not None:
            if (self.input_price, self.output_price, self.cached_price) != (None, None, None):
                raise ArgumentError("Prices come from --prices or from --input-price and its like. Leave one out.")
            return self.prices
        if self.input_price is None or (self.output_price is None and needs_output):
            missing = "--input-price" if self.input_price is None else "--output-price"
            raise ArgumentError(
                f"No prices are built in. Give {missing} for a million tokens, a sheet with --prices, or --prices list."
            )
        return Prices(self.input_price, 0 if self.output_price is None else self.output_price, self.cached_price)


def price_options(model: options.Declaration) -> options.Declaration:
    """The command gets the parameter `priced`, and that of its own option `model`."""
    bundle = options.bundle(
        "priced",
        PriceOptions,
        options.price("--input-price", "For a million input tokens.", heading=HEADING),
        options.price("--output-price", "For a million output tokens.", heading=HEADING),
        options.price("--cached-price", "For a million cached input tokens.", heading=HEADING),
        options.value("--prices", "PATH|list", "A sheet in TOML or CSV instead, or list prices.", heading=HEADING),
    )
    return lambda function: bundle(model(function))


def days(heading: str) -> options.Declaration:
    return options.whole(
        "--days", f"The days of use in a month. By default, {USUAL_DAYS}.", 1, _MOST_DAYS, heading=heading
    )


class Basis(NamedTuple):
    """What a result was worked out with."""

    prices: PriceList
    model: str | None
    # `None` where the counts were given.
    tokenizer: str | None = None
    is_estimate: bool = False

    def record(self) -> dict[str, object]:
        return {"tokenizer": self.tokenizer, "estimate": self.is_estimate, "prices": self.prices.name}

    def counted_by(self) -> str:
        return (self.tokenizer or "counts as given") + (", estimate" if self.is_estimate else "")

    def print_source(self) -> None:
        """The user knows their own prices, but not which of the listed ones were found."""
        if self.prices.currency:
            model = f"{self.prices.quote(self.model).name}: " if self.model else ""
            output.line(model + self.prices.name)


def report_calls(calls: Iterable[Usage], basis: Basis, inputs: Inputs, as_json: bool) -> None:
    # List prices can depend on a request's length.
    number, by_prices = 0, defaultdict[Prices, Usage](Usage)
    for call in calls:
        number += 1
        by_prices[basis.prices.quote(basis.model, call.input_tokens).prices] += call
    total, parts = sum(by_prices.values(), Usage()), {"input": (0, Decimal(0))}
    with localcontext(EXACT):
        for prices, usage in by_prices.items():
            for name, (tokens, cost) in charges(prices, usage).items():
                if tokens or name == "output":
                    before = parts.get(name, (0, Decimal(0)))
                    parts[name] = before[0] + tokens, before[1] + cost
        parts["total"] = total.input_tokens + total.output_tokens, sum((cost for _, cost in parts.values()), Decimal(0))
    if as_json:
        output.json_line(
            {**basis.record(), "calls": number, **asdict(total), "cost": parts["total"][1], **inputs.unread()}
        )
        return
    costs = _column([cost for _, cost in parts.values()])
    rows = [(name, f"{tokens:,}", cost) for (name, (tokens, _)), cost in zip(parts.items(), costs, strict=True)]
    drawing.table(("", "tokens", "cost"), rows, title=f"{output.counted(number, 'call')} ({basis.counted_by()})")
    basis.print_source()


def report_bill(bill: Bill, basis: Basis, inputs: Inputs, as_json: bool) -> None:
    calls, total = sum(row.calls for row in bill.rows), sum((row.usage for row in bill.rows), Usage())
    if as_json:
        rows = [
            {"model": model, "tier": tier, "priced_as": priced_as, "calls": number, **asdict(usage), "cost": cost}
            for model, tier, priced_as, number, usage, cost in bill.rows
        ]
        record = {**basis.record(), "calls": calls, **asdict(total), "cost": bill.total}
        output.json_line({**record, "rows": rows, "unbilled": bill.unbilled, **inputs.unread()})
        return
    lines = [
        ((row.model or "unnamed") + (f" ({row.tier})" if row.tier else ""), row.calls, row.usage) for row in bill.rows
    ]
    counts = {"input": "input_tokens", "cached": "cached_tokens", "cache writes": "cache_write_tokens"}
    counts |= {"output": "output_tokens", "searches": "web_searches"}
    counts = {name: field for name, field in counts.items() if getattr(total, field) or name in ("input", "output")}
    costs = _column([*(row.cost for row in bill.rows), bill.total])
    table = [
        (name, f"{number:,}", *(f"{getattr(usage, field):,}" for field in counts.values()), cost)
        for (name, number, usage), cost in zip([*lines, ("total", calls, total)], costs, strict=True)
    ]
    drawing.table(("model", "calls", *counts, "cost"), table, title=f"{output.counted(calls, 'call')} ({bill.prices})")
    for (name, *_), row in zip(lines, bill.rows, strict=True):
        if row.tier and not basis.prices.currency and not row.priced_as.lower().endswith(f" {row.tier}"):
            own = f"{row.priced_as or row.model} {row.tier}"
            output.line(f'{name} has the usual prices. For its own, a sheet takes a row "{own}".')
        elif row.priced_as and row.priced_as != row.model:
            output.line(f"{name} is priced as {row.priced_as}.")
    if bill.unbilled:
        output.line(
            f"{output.counted(bill.unbilled, 'record')} cost nothing: failed, or answered from a gateway's cache."
        )


def report_forecast(forecast: Forecast, samples: Measurement, basis: Basis, inputs: Inputs, as_json: bool) -> None:
    volumes = {"request": forecast.request, "day": forecast.day, "month": forecast.period}
    capacities = {"window": forecast.window, "room": forecast.room}
    if as_json:
        record = {**basis.record(), "samples": samples.texts, "tokens_per_word": samples.tokens_per_word}
        record |= {name: volume._asdict() for name, volume in volumes.items()} | {"days": forecast.days}
        output.json_line(
            record | {name: each and each._asdict() for name, each in capacities.items()} | inputs.unread()
        )
        return
    names = ("a request", "a day", output.counted(forecast.days, "day"))
    costs = _column([volume.cost or Decimal(0) for volume in volumes.values()])
    rows = [
        (name, f"{volume.input_tokens:,}", f"{volume.output_tokens:,}", cost)
        for name, volume, cost in zip(names, volumes.values(), costs, strict=True)
    ]
    title = f"From {output.counted(samples.texts, 'sample')} at {samples.tokens_per_word:.2f} tokens a word"
    drawing.table(("", "input tokens", "output tokens", "cost"), rows, title=f"{title} ({basis.counted_by()})")
    basis.print_source()
    if forecast.window:
        output.line(f"{forecast.window.tokens:,} tokens hold {_text_of(forecast.window)}.")
    if forecast.room and forecast.room != forecast.window:
        output.line(f"The instruction and the answer leave {forecast.room.tokens:,}: {_text_of(forecast.room)}.")


def _text_of(capacity: Capacity) -> str:
    return f"about {capacity.words:,} words, or {output.counted(capacity.pages, 'page')}"


def _column(costs: list[Decimal]) -> list[str]:
    """Padded so that the points line up."""
    shown = [money.rounded(cost).partition(".") for cost in costs]
    places = max(len(decimals) for _, _, decimals in shown)
    return [f"{whole}.{decimals:{places}}" for whole, _, decimals in shown]
