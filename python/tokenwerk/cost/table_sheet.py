"""Price sheets as a spreadsheet saves them: a row for each model, and a column for each price."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from .._errors import ArgumentError, Error, InputError
from .._numbers import amount, read_decimal, read_whole
from .._texts import formats
from .._texts.documents import Source, spreadsheets, tables

ENDINGS = formats.TABLES | {".txt", ".xlsx"}

# The words of a heading, once its unit and its currency are taken away.
_HEADINGS = {
    "model": "model, model name, model id, name, modell",
    "input": "input, prompt, in, eingabe",
    "output": "output, completion, out, ausgabe",
    "cached_input": "cached input, input cached, cached, cache read, cache hit, cached prompt",
    "cache_write": "cache write, cache creation, cache write 5m, 5m cache write",
    "cache_write_1h": "cache write 1h, 1h cache write",
    "web_search": "web search",
    "unit": "unit",
    "window": "window, context window, context, context length",
    "currency": "currency",
}
_KEYS = {heading: key for key, headings in _HEADINGS.items() for heading in headings.split(", ")}
_TOKEN_PRICES = "input", "output", "cached_input", "cache_write", "cache_write_1h"
_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "US$": "USD"}
# U+FFFD stands where Excel has saved a currency's sign in the code page of Windows.
_CURRENCY = re.compile(r"US\$|[$€£¥₹\ufffd]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)\b", re.IGNORECASE)
# Such as "per 1,000 tokens", "/1M", "per token" or "MTok".
_UNIT = re.compile(
    r"(?:/|\b(?:per|pro|je)\b|(?=\b(?:1 ?[km]|mtok|1[0.,' ]* tokens)\b))\s*"
    r"(?P<number>1[0.,' ]*)?(?P<scale>million|mio|thousand|k|m)?\.?\s*(?P<tokens>tok(?:ens?)?)?\b"
)
_FILLERS = frozenset(["price", "prices", "cost", "preis", "rate", "token", "tokens", "tok"])
_NO_PRICE = ("", "-", "–", "—", "n/a", "na")


def parse(path: str, data: bytes) -> dict[str, dict[str, Any]]:
    table = _table(path, data)
    headings = list(map(_heading, table.header))
    keys = [key for key, _ in headings]
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise InputError(f"it has two columns for {twice}; delete one")
    rows = [(number, row) for number, row in table.rows if tables.width(row) > 1]
    has_commas = _has_decimal_commas(table.delimiter, [row for _, row in rows], keys)
    _refuse_currencies([table.header, *(row for _, row in rows)], keys)
    unit = _unit_of_all([*(unit for key, unit in headings if key in _TOKEN_PRICES), *map(_unit, table.titles)])
    searches = next((unit for key, unit in headings if key == "web_search" and unit), 1)
    models: dict[str, dict[str, Any]] = {}
    for number, row in rows:
        try:
            if misfit := tables.misfit(table, row, 0):
                raise misfit
            prices = _prices(table.header, keys, row, has_commas)
            name = prices.pop("model", "")
            if not name and len(rows) > 1:
                raise InputError("the model's name is missing")
            if "web_search" in prices:
                prices["web_search"] /= searches
            if unit and prices.setdefault("unit", unit) != unit:
                raise InputError(f"its unit is {prices['unit']:,} tokens, and the heading's {unit:,}; mend one")
            if models.setdefault(name, prices) != prices:
                raise InputError(f"it gives the prices of {name!r} twice")
        except Error as error:
            raise InputError(error.reason()).at(path, number, "row") from None
    if not models:
        raise InputError("it has a header and no prices; add a row for each model")
    return models


def _table(path: str, data: bytes) -> tables.Table:
    source = Source(path, iter([data]), formats.marked_encoding(data) or "utf-8", lambda _: None)

    def is_header(row: tables.Row) -> bool:
        return {"input", "output"} <= {key for key, _ in map(_heading, row)}

    if formats.ending(path) == ".xlsx":
        found = [table for *_, rows in spreadsheets.sheets(source) if (table := tables.below_header(rows, is_header))]
    else:
        # Only a sign or a remark is ever outside ASCII, and no count depends on those.
        found = [table] if (table := tables.Csv(source, "replace").table(is_header)) else []
    if len(found) != 1:
        problem = "several of its sheets have prices; keep one" if found else "it has no header with input and output"
        raise InputError(f"{problem}. The columns are {', '.join(_HEADINGS)}")
    return found[0]


def _heading(cell: str) -> tuple[str | None, int | None]:
    """The key and the unit of a heading such as "Input price (USD per 1M tokens)"."""
    text = _CURRENCY.sub(" ", cell.replace("_", " ")).lower()
    words = [word for word in re.findall(r"\w+", _UNIT.sub(" ", text)) if word not in _FILLERS]
    key = _KEYS.get(" ".join(words)) or _KEYS.get(" ".join(words).removesuffix(" in").removesuffix("s"))
    return key, _unit(text) if key else None


def _unit(text: str) -> int | None:
    for found in _UNIT.finditer(text.lower()):
        if found["scale"] or found["tokens"] or (found["number"] or "").strip() not in ("", "1", "10"):
            scale = {None: "", "k": "k", "thousand": "k"}.get(found["scale"], "m")
            return read_whole("the unit", (found["number"] or "1").strip(".,' ") + scale)
    return None


def _unit_of_all(units: list[int | None]) -> int | None:
    if len(named := set(filter(None, units))) > 1:
        raise InputError(
            f"its prices are for {' and for '.join(map('{:,}'.format, sorted(named)))} tokens; use one unit"
        )
    return named.pop() if named else None


def _price_cells(rows: list[tables.Row], keys: list[str | None]) -> list[str]:
    return [cell for row in rows for key, cell in zip(keys, row, strict=False) if key in (*_TOKEN_PRICES, "web_search")]


def _has_decimal_commas(delimiter: str | None, rows: list[tables.Row], keys: list[str | None]) -> bool:
    """Alone, 1,250 is ambiguous. A price such as 0,50 beside it shows what a comma means here, and so do semicolons."""
    cells = _price_cells(rows, keys)
    is_shown = any(re.search(r"(?<![\d.])0,\d|,(\d\d?|\d{4,})(?![\d.,])", cell) for cell in cells)
    return is_shown or (delimiter == ";" and not any("." in cell for cell in cells))


def _refuse_currencies(rows: list[tables.Row], keys: list[str | None]) -> None:
    cells = _price_cells(rows, keys)
    signs = {sign.upper() for cell in cells for sign in _CURRENCY.findall(cell)}
    if "currency" in keys:
        signs |= {cell.strip().upper() for row in rows[1:] for cell in row[keys.index("currency") :][:1]} - {""}
    if len(currencies := {_CURRENCIES.get(sign, sign) for sign in signs}) > 1:
        raise InputError(f"its prices are in {' and '.join(sorted(currencies))}; use one currency")


def _prices(header: tables.Row, keys: list[str | None], row: tables.Row, has_commas: bool) -> dict[str, Any]:
    prices: dict[str, Any] = {}
    for heading, key, cell in zip(header, keys, row, strict=False):
        text = _CURRENCY.sub("", cell).strip()
        if key == "currency" or text.lower() in _NO_PRICE:
            continue
        if key == "model":
            prices[key] = cell.strip()
        elif key in ("unit", "window"):
            prices[key] = read_whole(key, re.sub(r"(?i)^per\b|\btokens?$", "", text).strip(), least=1)
        elif key is not None:
            prices[key] = _price(f"the {key} price", text, has_commas)
        # A remark or a date is passed over, and so is pandas' index. A misspelled price must not be.
        elif heading.strip() and re.fullmatch(r"\d*[.,]?\d+", text):
            raise InputError(f"the column {heading!r:.60} is unknown; the columns are {', '.join(_HEADINGS)}")
    return prices


def _price(name: str, text: str, has_commas: bool) -> Decimal:
    if has_commas and re.fullmatch(r"\d+,\d+", text):
        return amount(name, text.replace(",", "."))
    if has_commas and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ArgumentError(f'{name} "{text}" is ambiguous among decimal commas. Write it as the others are written')
    return read_decimal(name, text)
