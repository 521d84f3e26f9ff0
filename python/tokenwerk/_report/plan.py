"""The requests that the documents would be sent in, and what they cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple

from ..cost import Prices, Volume, forecasts
from ..cost.price_lists import PriceList
from ..cost.prices import EXACT


class Plan(NamedTuple):
    """`report` says what each of these means."""

    reserve: int | None
    output_tokens: int
    output_words: int
    per_day: int | None
    days: int
    surcharge: Fraction
    cache_instruction: bool
    # Where the prices are from.
    prices: str | None
    currency: str | None

    def sentences(self, has_instruction: bool) -> Iterator[str]:
        """The assumptions, for whoever reads the result without the command."""
        if self.per_day is None and self.prices is None:
            return
        instruction = f" and the instruction{', read from the cache' * self.cache_instruction}" * has_instruction
        answer = f"{self.output_words:,} words" if self.output_words else f"{self.output_tokens:,} tokens"
        answer = f"Its answer has {answer}" if self.output_words or self.output_tokens else "No answer is counted"
        yield f"A request is one whole document{instruction}. {answer}."
        if self.per_day is not None:
            more = f", and {float(self.surcharge * 100):g}% more for retries and growth" if self.surcharge else ""
            yield f"A day has {self.per_day:,} such requests{more}."
        if self.prices is not None:
            yield f"Costs are from {self.prices}."


class Requests:
    """One request for each document. They are grouped by their prices, which can depend on a request's length."""

    def __init__(
        self, name: str, lengths: Counter[int], instruction: int, answer: Fraction, prices: PriceList | None, plan: Plan
    ) -> None:
        self._answer, self._documents = answer, lengths.total()
        self._cached = instruction if plan.cache_instruction else 0
        self._groups: dict[Prices | None, tuple[int, int]] = {}
        for length, times in lengths.items():
            own = prices.quote(name, length + instruction).prices if prices else None
            requests, sent = self._groups.get(own, (0, 0))
            self._groups[own] = requests + times, sent + times * (length + instruction)

    def volume(self, requests: Fraction | int, times: int = 1) -> Volume:
        """That of so many requests like these, so many times over."""
        scale = Fraction(requests, self._documents)
        parts = [
            forecasts.priced(sent * scale, number * scale * self._answer, number * scale * self._cached, times, prices)
            for prices, (number, sent) in self._groups.items()
        ]
        with localcontext(EXACT):
            cost = None if None in self._groups else sum((part.cost or Decimal(0) for part in parts), Decimal(0))
        return Volume(sum(part.input_tokens for part in parts), sum(part.output_tokens for part in parts), cost)
