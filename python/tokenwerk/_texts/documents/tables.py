"""Finds the header of a table as people save it, and reads CSV through Python's `csv`."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice, pairwise
from statistics import median_low
from typing import NamedTuple

from ..._errors import Error, InputError, Keyword, LimitError
from .source import Record, Source

# How far down a header is looked for.
TOP_ROWS = 50
_LINE_CHARACTERS = 128 << 20
_DELIMITERS = ",;\t|"
# A table of one column has no delimiter, and a spreadsheet then quotes neither commas nor semicolons.
_NO_DELIMITER = "\x1f"

Row = Sequence[str]


class Table(NamedTuple):
    # The rows above the header.
    titles: Sequence[Row]
    header: Row
    # Those below the header that are not empty, each with its number as a spreadsheet shows it.
    rows: Iterator[tuple[int, Row]]
    # The most that a row may have. Some programs end each row but the header with a delimiter.
    cells: int
    delimiter: str | None = None


def width(row: Row) -> int:
    """The cells up to the last that is filled."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def places(header: Row, field: str) -> list[int]:
    """The columns with this name. Letter case and spacing matter only where they tell two columns apart."""

    def plain(name: str) -> list[str]:
        return name.casefold().split()

    similar = [place for place, name in enumerate(header) if plain(name) == plain(field)]
    return [place for place in similar if header[place] == field] or similar


def header_row(top: Sequence[Row], is_header: Callable[[Row], object]) -> int | None:
    """The index of the header. A title above it is narrower, or is set apart by an empty row."""
    found, widest, fullest, follows_gap = [], 0, 0, True
    for index, row in enumerate(top):
        # Above a table of one column, a line or two of title are as wide as the header.
        is_apart = follows_gap or _filled(row) > fullest or (widest == 1 and index <= 2)
        # A row of data can follow an empty one too, and can have a column's name among its values.
        has_number = any(cell.strip().isdecimal() for cell in row)
        is_comment = bool(row) and row[0].startswith("# ") and width(row) > 1 and row[1].startswith(" ")
        if (width(row) > widest or (is_apart and not has_number)) and not is_comment and is_header(row):
            found.append(index)
        if not is_comment:
            widest, fullest, follows_gap = max(widest, width(row)), max(fullest, _filled(row)), not width(row)
    if not found or width(top[found[0]]) > 1:
        return found[0] if found else None
    # A title can be the very name of a column. But so can a word in a table of one column, which has no rows like it.
    return next((index for index in found if _heads_wide_rows(top, index)), found[0])


def _heads_wide_rows(top: Sequence[Row], index: int) -> bool:
    below = [row for row in top[index + 1 :] if width(row)]
    alike = sum(len(row) == len(top[index]) and _filled(row) > 1 for row in below)
    return width(top[index]) > 1 and 2 * alike > len(below)


def below_header(rows: Iterator[Row], is_header: Callable[[Row], object]) -> Table | None:
    top = list(islice(rows, TOP_ROWS))
    if (index := header_row(top, is_header)) is None:
        return None
    header = top[index]
    numbered = enumerate(chain(top[index + 1 :], rows), index + 2)
    # Exports that were joined repeat their header.
    below = ((number, row) for number, row in numbered if width(row) and (row != header or len(row) == 1))
    usual = median_low([len(row) for row in top[index + 1 :] if width(row)] or [0])
    return Table(top[:index], header, below, max(len(header), usual))


def likely_header(top: Sequence[Row]) -> Row:
    """For a message that lists the columns: the first row that is about as wide as the table."""
    widths = sorted(filter(None, map(width, top))) or [0]
    return next((row for row in top if width(row) >= widths[len(widths) // 2]), [])


def listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name.strip()[:40]) for name in islice(filter(str.strip, names), 30)) or "none"


def no_such_column(field: str, header: Row) -> InputError:
    problem = f"it has no column {field!r}. Its columns are {listed(header)}; name the one that holds the text with "
    return InputError(problem, Keyword("field="))


def column(table: Table, field: str, source: Source) -> Iterator[Record]:
    place, *others = places(table.header, field)
    if others:
        raise InputError(f"it has {len(others) + 1} columns named {field!r}. Rename one")
    before, are_full = None, True
    for (number, row), (following, _) in pairwise(chain(table.rows, [(0, ())])):
        # A lone cell below the table, after an empty row, is a note such as "Total: 500".
        if not following and before not in (None, number - 1) and are_full and _filled(row) == 1:
            source.leave_out(f"row {number}", "it is a note below the table")
        else:
            yield number, misfit(table, row, place) or row[place]
        before, are_full = number, are_full and _filled(row) > 1


def misfit(table: Table, row: Row, place: int) -> Error | None:
    """A row that lacks this column or overruns the header has been split in the wrong places."""
    if place < len(row) and len(row) <= table.cells and width(row) <= len(table.header):
        return None
    cells = f"the row has {len(row)} {'cell' if len(row) == 1 else 'cells'}, and the header {len(table.header)}"
    return InputError(
        f"{cells}. Put quotes around a cell that holds {table.delimiter!r} or a line end, or delete the row"
    )


def column_of_csv(source: Source, field: str) -> Iterator[Record]:
    file = Csv(source)
    if (table := file.table(lambda row: places(row, field))) is not None:
        yield from column(table, field, source)
    elif header := file.likely_header():
        raise no_such_column(field, header)


class Csv:
    """The delimiter is the one that shows the header. `csv.Sniffer` would go by the commas in the texts."""

    def __init__(self, source: Source, errors: str = "strict", top_lines: int | None = 2 * TOP_ROWS) -> None:
        # The limit is shared by the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), _LINE_CHARACTERS))
        self._path = source.path
        self._lines = _lines(io.TextIOWrapper(source.stream(), source.encoding, errors, newline=""))
        self._top = list(islice(self._lines, top_lines))

    def table(self, is_header: Callable[[Row], object]) -> Table | None:
        tops = {each: self._top_rows(each) for each in _DELIMITERS}
        found = {each: index for each, top in tops.items() if (index := header_row(top, is_header)) is not None}
        if not found:
            return None
        # Under the wrong delimiter, a text further down can have the column's name between two commas.
        headers = {each: tops[each][index] for each, index in found.items()}
        delimiter = min(found, key=lambda each: (width(headers[each]) == 1, found[each], -len(headers[each])))
        _, *later_names = headers[delimiter]
        is_spaced = all(name.startswith(" ") for name in later_names) and bool(later_names)
        rows = self._rows(delimiter if later_names else _NO_DELIMITER, is_spaced, len(later_names))
        table = below_header(rows, is_header)
        return table and table._replace(delimiter=delimiter)

    def likely_header(self) -> Row:
        return max((likely_header(self._top_rows(each)) for each in _DELIMITERS), key=len)

    def evident_header(self, is_cut_off: bool) -> Row | None:
        """That of a file which may be prose or code. Below at most three titles, all rows of a table are alike."""
        for each in _DELIMITERS:
            rows = [row for row in self._top_rows(each)[: -1 if is_cut_off else None] if width(row)]
            body = list(dropwhile(lambda row: _filled(row) < 2, rows))
            # Prose has a space after its commas, and a few lines of it can have as many by chance.
            least = 10 if any(row[-1].startswith(" ") for row in body) else 3
            is_regular = len({len(row) for row in body}) == 1 and 2 * sum(_filled(row) > 1 for row in body) > len(body)
            if is_regular and len(body) >= least and len(rows) - len(body) <= 3:
                return body[0]
        return None

    def _top_rows(self, delimiter: str) -> list[Row]:
        rows: list[Row] = []
        with suppress(csv.Error):
            rows += islice(csv.reader(self._top, delimiter=delimiter), TOP_ROWS)
        # After a comma and a space, a quote is read as part of the name until the spacing is known.
        return [[f" {name.strip()[1:-1]}" if name.startswith(' "') else name for name in row] for row in rows]

    def _rows(self, delimiter: str, is_spaced: bool, delimiters: int) -> Iterator[Row]:
        row_lines: list[str] = []

        def remembered(line: str) -> str:
            row_lines.append(line)
            return line

        lines, done = map(remembered, chain(self._top, self._lines)), 0
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
        while True:
            row_lines.clear()
            try:
                rows = [next(reader)]
            except StopIteration:
                return
            except csv.Error:
                # Many programs write TSV with no quoting at all, so a text in it may begin with a quote.
                if delimiter != "\t" or any(line.count("\t") != delimiters for line in row_lines):
                    fix = "A cell that begins with a quote must end with one, and doubles those inside it"
                    raise InputError(f"this is not valid CSV. {fix}").at(self._path, done + 1, "row") from None
                rows = [line.rstrip("\r\n").split("\t") for line in row_lines]
            done += len(rows)
            yield from rows


def _lines(stream: io.TextIOWrapper) -> Iterator[str]:
    while line := stream.readline(_LINE_CHARACTERS + 1):
        if len(line) > _LINE_CHARACTERS:
            problem = f"a line is over the limit of {_LINE_CHARACTERS:,} characters; split it"
            raise LimitError(problem, limit=_LINE_CHARACTERS)
        # Files that were joined have byte-order marks on later lines too.
        yield line.removeprefix("\ufeff")
