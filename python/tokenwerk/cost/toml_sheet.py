"""Price sheets in TOML: a table for each model, under keys that all of them share."""

import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from .._errors import Error, InputError, LimitError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# Reading a dotted key takes time and memory by the square of its length.
MAX_LINE_DOTS = 200
_KEYS = ("input", "output", "cached_input", "cache_write", "cache_write_1h", "web_search", "unit", "window")

_Table = dict[str, Any]


def parse(data: bytes) -> dict[str, _Table]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from None
    if any(line.count(".") > MAX_LINE_DOTS for line in text.split("\n")):
        raise LimitError(f"a line is over the limit of {MAX_LINE_DOTS} dots", limit=MAX_LINE_DOTS)
    try:
        tables = list(_models(tomllib.loads(text, parse_float=Decimal), (), {}))
    except Error:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not a price sheet in TOML: {error}. If it is CSV, name it .csv") from None
    models: dict[str, _Table] = {}
    for name, table in tables:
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
