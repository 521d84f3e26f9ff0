"""The sheets of an Excel workbook, through calamine."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice

from ..._errors import LimitError
from . import tables
from .source import DOCUMENT_BYTES, Record, Source, office_archive, reading, too_large
from .tables import Row

# calamine holds a sheet as a full grid of 32 bytes a cell, and ends the process if there is no room for that.
_CELLS = 1 << 24
_FILLED_CELL = re.compile(rb"""\br=["']([A-Za-z]{1,9})(\d{1,18})["'][^<>]{0,200}(?<!/)>(?!</)""")
# A library that writes a formula does not work it out. Excel saves an empty result as t="str".
_UNCOMPUTED = re.compile(rb'(?<!t="str")><f>[^<]*</f>(?:<v ?/>|<v></v>|</c>)')
# XlsxWriter saves a 0 in place of each result, and asks Excel to work them all out.
_PLACEHOLDER = b"</f><v>0</v>"
_SHARED_CELL = re.compile(rb"""\bt=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})<""")
_BOOK = "xl/workbook.xml"
_KIND = "an Excel workbook"


def text(source: Source) -> str:
    """Every sheet, with a line for each row and a tab between its cells."""
    rows = (row[: tables.width(row)] for _, _, rows in sheets(source) for row in rows)
    return "\n".join("\t".join(row) for row in rows if row)


def column(source: Source, field: str) -> Iterator[Record]:
    """The rows of every sheet that has the column. Their numbers go on from one such sheet to the next."""
    rows_before, lacking = 0, {}
    for name, height, rows in sheets(source):
        top = list(islice(rows, tables.TOP_ROWS))
        table = tables.below_header(chain(top, rows), lambda row: tables.places(row, field))
        if table is None:
            lacking[name] = tables.likely_header(top)
        else:
            yield from ((rows_before + number, text) for number, text in tables.column(table, field, source))
            rows_before += height
    if lacking and not rows_before:
        raise tables.no_such_column(field, max(lacking.values(), key=tables.width))
    for name in lacking:
        source.leave_out(name, f"the sheet has no column {field!r}")


def sheets(source: Source) -> Iterator[tuple[str, int, Iterator[Row]]]:
    """The name, the number of rows and the rows of each visible sheet that is not empty."""
    data = source.whole()
    with reading(_KIND):
        import python_calamine as calamine

        archive, uncomputed = office_archive(data), 0
        _check_shared_texts(archive)
        is_stale = _BOOK in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read(_BOOK)
        for xml in map(archive.read, archive.infolist()):
            _check_extent(xml)
            uncomputed += sum(1 for _ in _UNCOMPUTED.finditer(xml)) + is_stale * xml.count(_PLACEHOLDER)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    if uncomputed:
        source.leave_out("formulas", f"no value is saved for {uncomputed:,}, which Excel would work out")
    for about in book.sheets_metadata:
        if about.visible != calamine.SheetVisibleEnum.Visible:
            source.leave_out(about.name, "the sheet is hidden")
        elif about.typ == calamine.SheetTypeEnum.WorkSheet:
            with reading(_KIND), warnings.catch_warnings():
                # Newer versions ask for an argument about merged cells, which older ones refuse.
                warnings.simplefilter("ignore", DeprecationWarning)
                sheet = book.get_sheet_by_name(about.name)
            if sheet.end is not None:
                yield about.name, sheet.end[0] + 1, (list(map(_shown, row)) for row in sheet.iter_rows())


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    # Excel keeps every number as a float, and shows 15 digits of it.
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _check_shared_texts(archive: zipfile.ZipFile) -> None:
    """Many cells can share one long text. The file stores it once, and calamine copies it for each."""
    names = archive.namelist()
    shared = b"".join(archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
    sizes = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
    cells = (cell for name in names if sizes for cell in _SHARED_CELL.finditer(archive.read(name)))
    if (size := sum(sizes.get(int(cell[1]), 0) for cell in cells)) > DOCUMENT_BYTES:
        raise too_large("its text is", size)


def _check_extent(xml: bytes) -> None:
    columns, rows = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        columns.add(cell[1])
        rows = max(rows, int(cell[2]))
    if (cells := rows * max(map(_column_number, columns), default=0)) > _CELLS:
        problem = f"a sheet spans {cells:,} cells, over the limit of {_CELLS:,}"
        raise LimitError(f"{problem}; delete stray cells far from the table", limit=_CELLS, amount=cells)


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(reversed(letters.upper())))
