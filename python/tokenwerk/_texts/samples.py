"""Keeps a table from being measured as one text, which would make a mean or a forecast wrong by its number of rows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from .._errors import ArgumentError, Error, Keyword
from . import formats
from .files import TextFile


def refuse_whole_tables(files: Iterable[TextFile]) -> None:
    for file in files:
        if file.reading.format is None and file.pipe is None and (names := _columns(file)) is not None:
            from .documents.tables import listed

            problem = f"it is a table, which would count as one text. Its columns are {listed(names)}; "
            raise ArgumentError(problem, "name the one that holds the texts with ", Keyword("field=")).at(file.path)


def _columns(file: TextFile) -> Iterable[str] | None:
    kind = formats.ending(file.path) if file.format == "text" else None
    if kind == ".json":
        return _keys_of_first_record(next(file.source().blocks, b"").decode(file.encoding, "replace"))
    if kind not in formats.TABLES and file.format != "workbook":
        return None
    from .documents import spreadsheets, tables

    if file.format == "text":
        return tables.Csv(file.source(), "replace").likely_header()
    try:
        tops = [list(islice(rows, tables.TOP_ROWS)) for _, _, rows in spreadsheets.sheets(file.source())]
    except Error:
        # The fault is reported when the file is read, where --keep-going can go past it.
        return None
    return max(map(tables.likely_header, tops), key=tables.width, default=[])


def _keys_of_first_record(start: str) -> Iterable[str] | None:
    if (opening := re.match(r"\ufeff?\s*\[\s*(?=\{)", start)) is None:
        return None
    # The first record may go on beyond the start.
    with suppress(ValueError, RecursionError):
        return list(json.JSONDecoder().raw_decode(start, opening.end())[0])
    return dict.fromkeys(re.findall(r'[{,]\s*"([^"\\]{1,40})"\s*:', start))
