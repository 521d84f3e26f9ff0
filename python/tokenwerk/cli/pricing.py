"""Reads the prices that `cost` is given, and prints what it finds."""

from collections.abc import Iterable
from dataclasses import asdict
from decimal import Decimal
from typing import NamedTuple

from .._errors import ArgumentError
from ..cost import Forecast, Prices, Usage, money
from ..measuring import Measurement
from . import drawing, output
from .inputs import Inputs


class PriceOptions(NamedTuple):
    input_price: Decimal | None
    output_price: Decimal | None
    cached_price: Decimal | None
    sheet: str | None
    model: str | None

    def read(self, *, needs_output: bool) -> Prices:
        if self.sheet is not None:
            if (self.input_price, self.output_price, self.cached_price) != (None, None, None):
                raise ArgumentError("Prices come from --prices or from --input-price and its like. Leave one out.")
            return Prices.from_toml(self.sheet, self.model)
        if self.model is not None:
            raise ArgumentError("--model chooses from a price sheet. Add --prices PATH, or name a tokenizer with -t.")
        if self.input_price is None or (self.output_price is None and needs_output):
            missing = "--input-price" if self.input_price is None else "--output-price"
            raise ArgumentError(
                f"No prices are built in. Give {missing} for a million tokens, or a sheet with --prices."
            )
        return Prices(self.input_price, 0 if self.output_price is None else self.output_price, self.cached_price)


def report_calls(
    calls: Iterable[Usage],
    prices: Prices,
    tokenizer: str | None,
    inputs: Inputs,
    as_json: bool,
    *,
    is_estimate: bool = False,
) -> None:
    """`tokenizer` is None where the counts were given."""
    number, total = 0, Usage()
    for call in calls:
        number += 1
        total += call
    if as_json:
        record = {"tokenizer": tokenizer, "estimate": is_estimate, "calls": number}
        output.json_line({**record, **asdict(total), "cost": prices.cost_of(total), **inputs.unread()})
        return
    cached, written = total.cached_tokens, total.cache_write_tokens
    parts = {
        "input": Usage(total.input_tokens - cached - written),
        "cached input": Usage(cached, cached_tokens=cached),
        "cache writes": Usage(written, cache_write_tokens=written),
        "output": Usage(output_tokens=total.output_tokens),
        "total": total,
    }
    parts = {name: part for name, part in parts.items() if part != Usage() or "cache" not in name}
    costs = _column([prices.cost_of(part) for part in parts.values()])
    rows = [
        (name, f"{part.input_tokens + part.output_tokens:,}", cost)
        for (name, part), cost in zip(parts.items(), costs, strict=True)
    ]
    counted_by = (tokenizer or "counts as given") + (", estimate" if is_estimate else "")
    drawing.table(("", "tokens", "cost"), rows, title=f"{output.counted(number, 'call')} ({counted_by})")


def report_forecast(forecast: Forecast, samples: Measurement, tokenizer: str, inputs: Inputs, as_json: bool) -> None:
    volumes = {"request": forecast.request, "day": forecast.day, "month": forecast.period}
    window = forecast.window
    if as_json:
        record = {"tokenizer": tokenizer, "samples": samples.texts, "tokens_per_word": samples.tokens_per_word}
        periods = {name: volume._asdict() for name, volume in volumes.items()}
        output.json_line(
            {**record, **periods, "days": forecast.days, "window": window and window._asdict(), **inputs.unread()}
        )
        return
    names = ("a request", "a day", output.counted(forecast.days, "day"))
    costs = _column([volume.cost or Decimal(0) for volume in volumes.values()])
    rows = [
        (name, f"{volume.input_tokens:,}", f"{volume.output_tokens:,}", cost)
        for name, volume, cost in zip(names, volumes.values(), costs, strict=True)
    ]
    title = (
        f"From {output.counted(samples.texts, 'sample')} at {samples.tokens_per_word:.2f} tokens a word ({tokenizer})"
    )
    drawing.table(("", "input tokens", "output tokens", "cost"), rows, title=title)
    if window:
        output.line(
            f"{window.tokens:,} tokens hold about {window.words:,} words, or {output.counted(window.pages, 'page')}."
        )


def _column(costs: list[Decimal]) -> list[str]:
    """Padded so that the points line up."""
    shown = [money.rounded(cost).partition(".") for cost in costs]
    places = max(len(decimals) for _, _, decimals in shown)
    return [f"{whole}.{decimals:{places}}" for whole, _, decimals in shown]
