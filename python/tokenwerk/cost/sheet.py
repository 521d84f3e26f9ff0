"""Price sheets in TOML: a table for each model, under keys that all of them share."""

import os
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, TypeVar

from .._errors import ArgumentError, ArgumentTypeError, Error, InputError, LimitError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

from .._numbers import amount, read_whole

MAX_SHEET_BYTES = 1 << 20
# Reading a dotted key takes time and memory by the square of its length.
MAX_LINE_DOTS = 200
_KEYS = ("input", "output", "cached_input", "cache_write", "unit")

_Table = dict[str, Any]
_Prices = TypeVar("_Prices")


def read_prices(build: Callable[..., _Prices], path: str | os.PathLike[str], model: str | None) -> _Prices:
    with open(path, "rb") as file:
        data = file.read(MAX_SHEET_BYTES + 1)
    try:
        return build(**_checked(_choose(_parse(data), model)))
    except (ArgumentError, ArgumentTypeError) as error:
        # What would be an argument in a call is a key of the sheet here.
        raise InputError(error.reason()).at(os.fspath(path)) from None
    except Error as error:
        raise error.at(os.fspath(path)) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not a price sheet in TOML: {error}").at(os.fspath(path)) from None


def _parse(data: bytes) -> dict[str, _Table]:
    if len(data) > MAX_SHEET_BYTES:
        raise LimitError(f"it is over the limit of {MAX_SHEET_BYTES} bytes", limit=MAX_SHEET_BYTES)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from None
    if any(line.count(".") > MAX_LINE_DOTS for line in text.split("\n")):
        raise LimitError(f"a line is over the limit of {MAX_LINE_DOTS} dots", limit=MAX_LINE_DOTS)
    models: dict[str, _Table] = {}
    for name, table in _models(tomllib.loads(text, parse_float=Decimal), (), {}):
        if models.setdefault(name, table) is not table:
            raise InputError(f"it gives the prices of {name!r} twice")
    return models


def _models(table: _Table, path: tuple[str, ...], shared: _Table) -> Iterator[tuple[str, _Table]]:
    """TOML reads `[gpt-4.1]` as a table inside `[gpt-4]`, so only the top level's keys are inherited."""
    inner = {key: value for key, value in table.items() if isinstance(value, dict)}
    own = {key.lower(): value for key, value in table.items() if key not in inner}
    if len(own) + len(inner) < len(table):
        raise InputError("it gives one key twice, in different letter case")
    if unknown := [key for key in own if key not in _KEYS]:
        raise InputError(f"the key {unknown[0]!r} is unknown; the keys are {', '.join(_KEYS)}")
    if not inner or (path and own):
        yield ".".join(path), shared | own
    for key, value in inner.items():
        yield from _models(value, (*path, key), shared if path else own)


def _choose(models: dict[str, _Table], model: str | None) -> _Table:
    if model in models:
        return models[model]
    matches = [name for name in models if model is None or name.casefold() in ("", model.casefold())]
    if len(matches) == 1:
        return models[matches[0]]
    problem = "name the model" if model is None else f"it has no prices for {model!r}"
    raise InputError(f"{problem}; its models are {', '.join(map(repr, models)):.500}")


def _checked(table: _Table) -> _Table:
    for key in "input", "output":
        if key not in table:
            raise InputError(f"the {key} price is missing; add a line such as `{key} = 2.50`")
    # Like a price, the unit may be quoted, or a float such as 1e6.
    written = table.get("unit")
    if isinstance(written, str):
        return table | {"unit": read_whole("unit", written)}
    if isinstance(written, Decimal) and amount("unit", written) == int(written):
        # To TOML, 1.000 is one.
        if (typed := read_whole("unit", str(written))) != written:
            raise InputError(f"unit = {written} could mean {int(written)} or {typed}; write one of those")
        return table | {"unit": int(written)}
    return table
