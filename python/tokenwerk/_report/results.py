"""A finished report, and the files that it is written as."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _arguments
from .._arguments import StrPath
from .._files.storage import streaming_output
from .._public import public
from . import page
from .rows import ReportRow, remarks

if TYPE_CHECKING:
    from .._results import LeftOut
    from .lengths import Lengths
    from .plan import Plan

# Excel reads CSV as UTF-8 only after a byte-order mark.
CSV_START = '\ufeff"file","record","words","characters",'
# A spreadsheet takes a cell that begins with one of these for a formula.
_FORMULA = tuple("=+-@\t\r\n＝＋－＠")


@public
class ReportedText(NamedTuple):
    """One document's figures.

    Attributes:
        path: Its file, or `None` for a plain string.
        record: As in `Text`. For a plain string, its number among the texts, counted from 1.
        words: Its words.
        characters: Its characters.
        tokens: Its tokens, by the name of each row.
    """

    path: str | None
    record: int | None
    words: int
    characters: int
    tokens: dict[str, int]


@public
class Report:
    """What `report` has found. It holds figures and the names of files, and none of the documents' text.

    Attributes:
        rows: A `ReportRow` for each tokenizer, in the order given.
        documents: How many documents there are.
        words: Their words.
        characters: Their characters.
        prices: Where the prices are from, or `None`. For list prices, it names the package's version.
        left_out: A `LeftOut` for each file, attachment or other part that was not read.
    """

    def __init__(self, rows: list[ReportRow], lengths: Lengths, plan: Plan, left_out: list[LeftOut]) -> None:
        self.rows, self.prices, self.left_out = rows, plan.prices, left_out
        self.documents, self.words, self.characters = len(lengths), sum(lengths.words), sum(lengths.characters)
        self._lengths, self._plan = lengths, plan

    def __repr__(self) -> str:
        return f"<Report of {self.documents:,} documents under {', '.join(row.name for row in self.rows)}>"

    def texts(self) -> Iterator[ReportedText]:
        """The figures of each document, in the order in which they were read."""
        return (text for text, _ in self._texts())

    def too_long(self, name: str | None = None) -> Iterator[ReportedText]:
        """The documents that are over the window, after the instruction and the reserve.

        Args:
            name: The row whose window is meant. By default, any.
        """
        return (text for text, _ in self._too_long(name))

    def to_dict(self) -> dict[str, Any]:
        """The report as `tokenwerk report --json` prints it, but with each cost as a `Decimal`."""

        def as_dict(row: ReportRow) -> dict[str, Any]:
            too_long = [
                {"file": text.path, "line": text.record, "tokens": text.tokens[row.name]}
                for text in self.too_long(row.name)
            ]
            periods = {"day": row.day and row.day._asdict(), "month": row.month and row.month._asdict()}
            return row._asdict() | periods | {"too_long": too_long}

        return {
            "documents": self.documents,
            "words": self.words,
            "characters": self.characters,
            "per_day": self._plan.per_day,
            "days": self._plan.days,
            "prices": self.prices,
            "rows": list(map(as_dict, self.rows)),
            **({"left_out": [{"file": path, "reason": why} for path, why in self.left_out]} if self.left_out else {}),
        }

    def write_csv(self, path: StrPath) -> None:
        """Writes a row for each document: its file, its words, and its tokens under each tokenizer.

        Args:
            path: The file, which is replaced if it exists.
        """
        windowed = [row for row in self.rows if row.room is not None]
        headings = [f"tokens {row.name}" for row in self.rows] + [f"over window {row.name}" for row in windowed]
        with _written(path) as file:
            file.write(CSV_START)
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(headings)
            for text in self.texts():
                over = ["yes" if _is_over(text, row) else "no" for row in windowed]
                figures = text.record, text.words, text.characters, *text.tokens.values()
                writer.writerow([_as_text(text.path), *figures, *over])

    def write_html(self, path: StrPath) -> None:
        """Writes one page that needs no other file and has no scripts.

        Args:
            path: The file, which is replaced if it exists.
        """
        lengths, too_long = list(map(Counter, self._lengths.tokens)), self._too_long_by_place()
        with _written(path) as file:
            file.writelines(
                page.html(self._summary(), self._notes(), self.rows, self._plan, lengths, too_long, self.left_out)
            )

    def _notes(self) -> list[str]:
        return [*self._plan.sentences(any(row.instruction_tokens for row in self.rows)), *remarks(self.rows)]

    def _too_long_by_place(self) -> Iterator[tuple[str, list[int]]]:
        return ((_place(text, unit), list(text.tokens.values())) for text, unit in self._too_long())

    def _summary(self) -> str:
        return f"{self.documents:,} document{'s' * (self.documents != 1)}, {self.words:,} words"

    def _texts(self) -> Iterator[tuple[ReportedText, str]]:
        """Each document, with what its record's number counts."""
        lengths, names = self._lengths, [row.name for row in self.rows]
        columns = zip(lengths.places(), lengths.words, lengths.characters, *lengths.tokens, strict=True)
        for (path, record, unit), words, characters, *tokens in columns:
            yield ReportedText(path, record, words, characters, dict(zip(names, tokens, strict=True))), unit

    def _too_long(self, name: str | None = None) -> Iterator[tuple[ReportedText, str]]:
        _arguments.choice("name", name, None, *(row.name for row in self.rows))
        rows = [row for row in self.rows if row.over_window and name in (None, row.name)]
        return (each for each in (self._texts() if rows else ()) if any(_is_over(each[0], row) for row in rows))


def _is_over(text: ReportedText, row: ReportRow) -> bool:
    return row.room is not None and text.tokens[row.name] > row.room


def _place(text: ReportedText, unit: str) -> str:
    return ", ".join(filter(None, [text.path, f"{unit} {text.record}" if text.record else None]))


def _as_text(name: str | None) -> str | None:
    return f"'{name}" if name and name.lstrip(" ").startswith(_FORMULA) else name


@contextmanager
def _written(path: StrPath) -> Iterator[io.TextIOWrapper]:
    with streaming_output(_arguments.path("path", path)) as file:
        # A file's name can hold bytes that are not UTF-8.
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        try:
            yield text
        finally:
            text.detach()
