"""What a report says of one tokenizer, and the wording that the table and the page share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from .._public import public
from ..cost import Volume, money


@public
class ReportRow(NamedTuple):
    """The documents under one tokenizer.

    Attributes:
        name: The name that it was given by. Its prices are found under that.
        tokenizer: The tokenizer's own name.
        is_estimate: Whether the name is that of a model with another tokenizer, such as an unpublished one.
        tokens: The total, without the instruction.
        ratio: As in a `Comparison`: to the base's total, or `None` where there is unknown text.
        tokens_per_word: `None` if spaces do not set the words apart, as in Chinese.
        shortest: The least tokens in a document.
        median: The tokens of the middle document.
        p95: The least length that 95% of the documents stay within.
        longest: The most tokens in a document.
        unknown_share: The share of characters, from 0 to 1, that the vocabulary cannot spell. They are lost.
        byte_share: The share of characters that fall back on bytes, in several tokens each. They are not lost.
        instruction_tokens: The length of the instruction.
        window: The context window, or `None` if there is none.
        room: What the instruction and the reserve leave of the window for a document, or `None`.
        over_window: How many documents are longer than that, or `None`. `Report.too_long` lists them.
        priced_as: The name under which the prices were found, or `None` without prices.
        cost: The cost of one request for each of these documents, or `None` without prices.
        day: The `Volume` of a day, or `None` without `per_day`.
        month: That of `days` days.
    """

    name: str
    tokenizer: str
    is_estimate: bool
    tokens: int
    ratio: float | None
    tokens_per_word: float | None
    shortest: int
    median: float
    p95: int
    longest: int
    unknown_share: float
    byte_share: float
    instruction_tokens: int
    window: int | None
    room: int | None
    over_window: int | None
    priced_as: str | None
    cost: Decimal | None
    day: Volume | None
    month: Volume | None


def figures(rows: Sequence[ReportRow], days: int) -> dict[str, list[tuple[str, list[str]]]]:
    """Under each heading, lines of a label and a figure for each row. A line with no figure is left out."""
    sections: dict[str, list[tuple[str, list[str]]]] = {}
    for line in zip(*(_figures(row, days) for row in rows), strict=True):
        (heading, label, _), shown = line[0], [figure for *_, figure in line]
        if any(shown):
            sections.setdefault(heading, []).append((label, [figure or "-" for figure in shown]))
    return sections


def remarks(rows: Sequence[ReportRow]) -> Iterator[str]:
    for row in rows:
        if row.is_estimate:
            yield f"{row.name} is an estimate: it was counted with {row.tokenizer}, which may not be its tokenizer."
        if row.unknown_share:
            yield f"{row.name} cannot spell some of the text, so its count is too low to compare."
        if row.priced_as and row.priced_as.casefold() != row.name.casefold():
            yield f"{row.name} is priced as {row.priced_as}."


def _figures(row: ReportRow, days: int) -> Iterator[tuple[str, str, str]]:
    day, month = row.day, row.month
    sections = {
        "Tokens": {
            "tokens": _number(row.tokens),
            "ratio": _number(row.ratio, ",.2f"),
            "tokens a word": _number(row.tokens_per_word, ",.2f"),
            "unknown characters": _share(row.unknown_share),
            "characters as bytes": _share(row.byte_share),
        },
        "Length of a document": {
            "shortest": _number(row.shortest),
            "median": _number(row.median).removesuffix(".0"),
            "95th percentile": _number(row.p95),
            "longest": _number(row.longest),
        },
        "Context window": {
            "window": _number(row.window),
            "room for a document": _number(row.room),
            "over the window": _number(row.over_window),
        },
        "Volume and cost": {
            "instruction": _number(row.instruction_tokens or None),
            "input tokens a day": _number(day and day.input_tokens),
            "output tokens a day": _number(day and day.output_tokens),
            "cost of these documents": _money(row.cost),
            "cost a day": _money(day and day.cost),
            f"cost of {days:,} {'day' if days == 1 else 'days'}": _money(month and month.cost),
        },
    }
    return ((heading, label, figure) for heading, lines in sections.items() for label, figure in lines.items())


def _number(value: float | None, style: str = ",") -> str:
    return "" if value is None else format(value, style)


def _money(cost: Decimal | None) -> str:
    return "" if cost is None else money.rounded(cost)


def _share(share: float) -> str:
    return "0%" if not share else "<0.01%" if share < 0.0001 else f"{share:.2%}"
