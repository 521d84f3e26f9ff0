"""Keeps a table from being measured as one text, which would make a mean or a forecast wrong by its number of rows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice

from .. import _native
from .._errors import ArgumentError, Error, Keyword
from . import formats
from .files import TextFile

_START_BYTES = 1 << 20


def refuse_whole_tables(files: list[TextFile]) -> None:
    """Among many files, a table is known by its name. The only input is also looked at, whatever its name."""
    for index, file in enumerate(files):
        if file.reading.format is not None or file.format not in ("text", "workbook"):
            continue
        kind, is_only = formats.ending(file.path), len(files) == 1
        if file.format == "workbook":
            names = None if file.pipe else _columns_of_workbook(file)
        elif is_only or (file.pipe is None and kind in formats.TABLES | {".json"}):
            files[index], start = _with_start(file)
            names = _columns(files[index], start, is_only) if files[index].format == "text" else None
        else:
            continue
        if names is not None:
            from .documents.tables import listed

            problem = f"it is a table, which would count as one text. Its columns are {listed(names)}; "
            fix = "name the one that holds the texts with ", Keyword("field="), ", or pass ", Keyword('format="text"')
            raise ArgumentError(problem, *fix).at(file.path)


def _with_start(file: TextFile) -> tuple[TextFile, bytes]:
    """A pipe gets its first block back."""
    if file.pipe is None:
        return file, _native.Contents(file.path).read(_START_BYTES)
    opened = file.opened()
    blocks = iter(opened.pipe or ())
    start = next(blocks, b"")
    return opened._replace(pipe=chain([start], blocks)), start


def _columns(file: TextFile, start: bytes, is_only: bool) -> Iterable[str] | None:
    text, kind = start.decode(file.encoding, "replace").removeprefix("\ufeff"), formats.ending(file.path)
    if kind not in formats.TABLES and (keys := _keys_of_first_record(text)) is not None:
        return keys
    # No field could name the texts of these.
    if is_only and re.match(r'\s*(\[\s*"(?:[^"\\]|\\.)*"\s*,|\{\s*"[^"]*"\s*:\s*\[\s*\{)', text):
        problem = "it holds a list, which would count as one text. Save it as an array of objects, or pass "
        raise ArgumentError(problem, Keyword('format="text"')).at(file.path)
    if kind not in formats.TABLES and not (is_only and kind in ("", ".txt", ".tab")):
        return None
    from .documents.tables import Csv

    table = Csv(file._replace(pipe=iter([start])).source(), "replace", top_lines=None)
    return table.likely_header() if kind in formats.TABLES else table.evident_header(len(start) == _START_BYTES)


def _columns_of_workbook(file: TextFile) -> Iterable[str] | None:
    from .documents import spreadsheets, tables

    try:
        sheets = spreadsheets.sheets(file._replace(on_left_out=None).source())
        tops = [list(islice(rows, tables.TOP_ROWS)) for _, _, rows in sheets]
    except Error:
        # The fault is reported when the file is read, where --keep-going can go past it.
        return None
    return max(map(tables.likely_header, tops), key=tables.width, default=[])


def _keys_of_first_record(start: str) -> Iterable[str] | None:
    """That of an array, or of JSON Lines that have come through a pipe."""
    if (opening := re.match(formats.ARRAY_OF_OBJECTS + r'|(?=\{"[^\n]*\}\r?\n\{")', start)) is None:
        return None
    # The first record may go on beyond the start.
    with suppress(ValueError, RecursionError):
        return list(json.JSONDecoder().raw_decode(start, opening.end())[0])
    return dict.fromkeys(re.findall(r'[{,]\s*"([^"\\]{1,40})"\s*:', start))
