"""A price sheet in any format, as a table of prices for each model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, TypeVar

from .._arguments import whole
from .._errors import ArgumentError, ArgumentTypeError, Error, InputError, LimitError
from .._numbers import amount, read_whole
from . import table_sheet, toml_sheet

MAX_SHEET_BYTES = 1 << 20

Table = dict[str, Any]
_Prices = TypeVar("_Prices")


def read(path: str) -> dict[str, Table]:
    with open(path, "rb") as file:
        data = file.read(MAX_SHEET_BYTES + 1)
    with _blamed(path):
        if len(data) > MAX_SHEET_BYTES:
            raise LimitError(f"it is over the limit of {MAX_SHEET_BYTES} bytes", limit=MAX_SHEET_BYTES)
        return table_sheet.parse(path, data) if table_sheet.is_table(path, data) else toml_sheet.parse(data)


@contextmanager
def _blamed(path: str) -> Iterator[None]:
    try:
        yield
    except (ArgumentError, ArgumentTypeError) as error:
        # What would be an argument in a call is a key of the sheet here.
        raise InputError(error.reason()).at(path) from None
    except Error as error:
        raise error.at(path) from None


def built(build: Callable[..., _Prices], path: str, name: str, tables: dict[str, Table]) -> tuple[_Prices, int | None]:
    """One model's prices, and its context window if the sheet gives one."""
    table = tables[name]
    with _blamed(path):
        for key in "input", "output":
            if key not in table:
                raise InputError(f"the {key} price is missing{name and f' for {name!r}'}; add it, even if it is 0")
        table = table | {key: _whole(key, table[key]) for key in ("unit", "window") if key in table}
        window = table.pop("window", None)
        return build(**table), window


def _whole(key: str, written: object) -> object:
    """Like a price, a number of tokens may be quoted, or be a float such as 1e6."""
    if isinstance(written, Decimal) and amount(key, written) == int(written):
        # To TOML, 1.000 is one.
        if (typed := read_whole(key, str(written))) != written:
            raise InputError(f"{key} = {written} could mean {int(written)} or {typed}; write one of those")
        return int(written)
    return read_whole(key, written) if isinstance(written, str) else whole(key, written, least=1)
