"""Price sheets as a spreadsheet saves them: a row for each model, and a column for each price."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any, NamedTuple

from .._errors import ArgumentError, Error, InputError
from .._numbers import amount, read_decimal, read_whole
from .._results import LeftOut
from .._texts import formats
from .._texts.documents import Source, spreadsheets, tables
from .headings import HEADINGS, currencies_in, is_unclear, key_of, number_in, unit_in
from .names import TIERS

_TOKEN_PRICES = "input", "output", "cached_input", "cache_write", "cache_write_1h"
_NO_PRICE = "", "-", "–", "—", "n/a", "na"
_USUAL_UNIT = 1_000_000
_KEYS = ", ".join(HEADINGS)


class _Sheet(NamedTuple):
    table: tables.Table
    # What each column holds, or `None` for a remark.
    keys: list[str | None]
    has_decimal_commas: bool
    # The units that the headings and the titles name.
    units: list[int | None]


def is_table(path: str, data: bytes) -> bool:
    """Excel saves tabs under the ending .txt, and people save TOML under it."""
    kind = formats.ending(path)
    return kind in (*formats.TABLES, ".xlsx") or (kind == ".txt" and not re.search(rb"(?i)input[\"']?\s*=", data))


def parse(path: str, data: bytes) -> dict[str, dict[str, Any]]:
    table = _table(path, data)
    keys, rows = list(map(key_of, table.header)), list(table.rows)
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise InputError(f"it has two columns for {twice}; delete one")

    # Above the table, "Unit" and its value can stand in two cells.
    titles = [f"per {row[1]}" if row[1:] and key_of(row[0]) == "unit" else " ".join(row) for row in table.titles]
    if unclear := next(filter(is_unclear, titles), None):
        raise InputError(
            f"the unit in {unclear.strip()!r:.60} is not understood; give whole prices per 1M or 1K tokens"
        )

    def cells(row: tables.Row, *wanted: str) -> list[str]:
        return [cell for key, cell in zip(keys, row, strict=False) if key in wanted]

    money = [cell for _, row in rows for cell in cells(row, *_TOKEN_PRICES, "web_search", "currency")]
    if len(currencies := currencies_in(" ".join([*cells(table.header, *_TOKEN_PRICES), *money]))) > 1:
        raise InputError(f"its prices are in {' and '.join(sorted(currencies))}; use one currency")
    # Alone, 1,250 is ambiguous. A price such as 0,50 shows what a comma means here, and so do semicolons.
    has_commas = any(re.search(r"(?<![\d.])0,\d|,(\d\d?|\d{4,})(?![\d.,])", cell) for cell in money)
    has_commas |= table.delimiter == ";" and currencies <= {"EUR", "\ufffd"} and not any("." in cell for cell in money)
    sheet = _Sheet(table, keys, has_commas, list(map(unit_in, [*titles, *cells(table.header, *_TOKEN_PRICES)])))

    models: dict[str, dict[str, Any]] = {}
    spellings: dict[str, str] = {}
    for number, row in rows:
        try:
            if sum(bool(cell.strip()) for cell in row) == 1:
                _check_remark("".join(row), _one_unit(sheet.units))
                continue
            name, prices = _model(sheet, row)
            if not name and len(rows) > 1:
                raise InputError("the model's name is missing")
            if models.setdefault(spellings.setdefault(name.casefold(), name), prices) != prices:
                raise InputError(f"it gives the prices of {name!r} twice")
        except Error as error:
            raise InputError(error.reason()).at(path, number, "row") from None
    if not models:
        raise InputError("it has a header and no prices; add a row for each model")
    return models


def _table(path: str, data: bytes) -> tables.Table:
    def refuse_formulas(part: LeftOut) -> None:
        if part.path.endswith("/formulas"):
            raise InputError("it has formulas with no saved value. Open it in a spreadsheet, and save it again")

    def is_header(row: tables.Row) -> bool:
        return {"input", "output"} <= set(map(key_of, row))

    source = Source(path, iter([data]), formats.marked_encoding(data) or "utf-8", refuse_formulas)
    if formats.ending(path) == ".xlsx":
        tabs = ((name, tables.below_header(rows, is_header)) for name, _, rows in spreadsheets.sheets(source))
        found = [table._replace(titles=[[name], *table.titles]) for name, table in tabs if table]
    else:
        # Only a sign or a remark is ever outside ASCII, and no count depends on those.
        found = [table] if (table := tables.Csv(source, "replace").table(is_header)) else []
    if len(found) > 1:
        raise InputError("several of its sheets have prices; keep one")
    if not found:
        raise InputError(f"it has no header with input and output. Name its columns from these: {_KEYS}")
    return found[0]


def _model(sheet: _Sheet, row: tables.Row) -> tuple[str, dict[str, Any]]:
    if misfit := tables.misfit(sheet.table, row, 0):
        raise misfit
    name, tier, units, remarks = "", "", list(sheet.units), []
    prices: dict[str, Any] = {}
    for heading, key, cell in zip(sheet.table.header, sheet.keys, row, strict=False):
        if key == "currency" or (number_in(cell) in _NO_PRICE and not unit_in(cell)):
            continue
        text = number_in(cell)
        if key == "model":
            name = cell.strip()
        elif key == "tier":
            tier = "" if text in ("standard", "default") else f" {text}"
        elif key == "unit":
            is_worded = re.search(r"[^\W\d]{2}", cell)
            units.append((is_worded and unit_in(f"per {cell}")) or read_whole(key, cell, least=1))
        elif key == "window":
            prices[key] = read_whole(key, re.sub(r"(?i)tokens?$", "", cell.strip()), least=1)
        elif key == "web_search":
            prices[key] = _price(key, text, sheet) / (unit_in(cell) or unit_in(heading) or 1)
        elif key is not None:
            prices[key] = _price(key, text, sheet)
            units.append(unit_in(cell))
        # A remark or a date is passed over, and so is pandas' index. A misspelled price must not be.
        elif heading.strip() and re.fullmatch(r"\d*[.,]?\d+", text):
            raise InputError(f"the column {heading!r:.60} is unknown; the columns are {_KEYS}")
        else:
            remarks.append(cell)
    unit = _one_unit(units)
    for remark in remarks:
        _check_remark(remark, unit)
    return name + tier, prices | {"unit": unit}


def _one_unit(units: list[int | None]) -> int:
    if len(named := set(filter(None, units))) > 1:
        listed = " and for ".join(f"{unit:,}" for unit in sorted(named))
        raise InputError(f"its prices are for {listed} tokens; use one unit")
    return named.pop() if named else _USUAL_UNIT


def _check_remark(remark: str, unit: int) -> None:
    """A remark may speak of the rows above it or of those below, so one that would change a price is refused."""
    if unit_in(remark) not in (None, unit) or re.search(r"(?i)\bin cents?\b", remark):
        raise InputError(f"{remark.strip()!r:.60} names another unit than {unit:,} tokens; put it in a column unit")
    if (tier := remark.lower().strip().partition(" ")[0]) in TIERS and len(remark.split()) <= 2:
        raise InputError(
            f"{remark.strip()!r:.60} names a tier; write {tier} in a column tier, beside each of its models"
        )


def _price(key: str, text: str, sheet: _Sheet) -> Decimal:
    name = f"the {key} price"
    if text == "free":
        return Decimal(0)
    if sheet.has_decimal_commas and re.fullmatch(r"\d+,\d+", text):
        return amount(name, text.replace(",", "."))
    if sheet.has_decimal_commas and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ArgumentError(f'{name} "{text}" is ambiguous among decimal commas. Write it as the others are written')
    return read_decimal(name, text)
