"""One file, pipe or argument, and the texts in it."""

from __future__ import annotations

import codecs
import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from .. import _native
from .._errors import Error, InputError, LimitError
from . import formats
from .formats import FileFormat, Reading

if TYPE_CHECKING:
    from typing import BinaryIO

    from .._results import LeftOut
    from .documents import Record, Source

# The most that is held of one plain text, by a job that cannot take it in pieces.
TEXT_CHARACTERS = 256 << 20
_BLOCK_BYTES = 1 << 20
_UNITS = {"json": "record", "parquet": "row", "csv": "row", "xlsx": "row", "mbox": "mail"}

# Takes an error about a file or a record. If it returns, the reading goes on with the next one.
OnError = Callable[[Error | OSError], None]
# Some text, its record's number, and whether it begins and whether it ends that record.
Piece = tuple[str, int | None, bool, bool]


def stop(error: Error | OSError) -> NoReturn:
    raise error


class TextFile(NamedTuple):
    path: str
    reading: Reading
    format: FileFormat
    encoding: str = "utf-8"
    # The bytes of a pipe, which can be read only once. Its format is known for sure only when it is `opened`.
    pipe: Iterator[bytes] | None = None
    # Is told of the parts that turn up in reading and are not read, such as attachments.
    on_left_out: Callable[[LeftOut], None] | None = None

    @classmethod
    def of(cls, path: str, reading: Reading, *, is_named: bool) -> TextFile:
        """Looks at the start of a regular file. `is_named` is false for one that a folder or a glob gave."""
        try:
            if format := formats.by_name(path, reading, is_named=is_named):
                return cls(path, reading, format, reading.encoding)
            start = _native.Contents(path).read(formats.START_BYTES)
            if reading.format is None and (format := formats.of_stored_mail(path, start)):
                return cls(path, reading, format, reading.encoding)
            file = cls(path, reading, *formats.by_start(path, start, reading, is_named=is_named))
        except Error as error:
            raise error.at(path) from None
        is_undecided = file.format == "text" and (reading.format, reading.prefers) == (None, None)
        if is_undecided and formats.ending(path) == ".json" and file._has_object_lines():
            return file._replace(format="jsonl")
        return file

    @classmethod
    def piped(cls, path: str, reading: Reading, blocks: Iterator[bytes]) -> TextFile:
        """Reads nothing yet, since a pipe's writer may be waiting for an earlier pipe to be read."""
        format: FileFormat = "jsonl" if reading.field is not None else "html" if reading.extract else "text"
        return cls(path, reading, reading.format or format, reading.encoding, blocks)

    def opened(self) -> TextFile:
        """Looks at the start of a pipe."""
        if self.pipe is None:
            return self
        start = next(self.pipe, b"")
        # Whatever a terminal or another device gives is taken for text.
        is_device = os.path.exists(self.path) and stat.S_ISCHR(os.stat(self.path).st_mode)
        try:
            seen, encoding = b"" if is_device else start[: formats.START_BYTES], self.encoding
            format = formats.by_name(self.path, self.reading, is_named=True)
            if format is None and self.reading.format is None and self.reading.field is None:
                format = formats.of_stored_mail(self.path, seen)
            if format is None:
                format, encoding = formats.by_start(self.path, seen, self.reading, is_named=True)
            if format == "parquet":
                raise InputError("Parquet cannot be read from a pipe. Save it as a file, and name that")
        except Error as error:
            raise error.at(self.path) from None
        # With no name to go by, a pipe holds what the options are for.
        if (
            format == "text"
            and self.reading.format is None
            and (self.reading.field is not None or self.reading.extract)
        ):
            format = "html" if self.reading.field is None else "jsonl"
        return self._replace(format=format, encoding=encoding, pipe=chain([start], self.pipe))

    def source(self) -> Source:
        """The file as the reader of a document takes it."""
        from .documents import Source

        return Source(self.path, self.pipe or blocks_of(self.path), self.encoding, self.on_left_out or (lambda _: None))

    def reader(
        self,
        position: tuple[int, int] = (0, 0),
        layout: _native.Layout | None = None,
        on_bad: Callable[[int, Error], None] | None = None,
    ) -> _native.RecordReader:
        """The engine's reader, for any format but Parquet. It opens a file of UTF-8 itself, and is handed the rest.

        A document, a mail or a table's row that cannot be read never reaches the engine. It goes to `on_bad`, with its
        number, or else it is an error.
        """
        blocks = self.pipe
        if self.format in formats.DOCUMENTS:
            blocks, layout = self._as_json_lines(on_bad), layout or _native.Layout.json_lines("text")
        elif self.encoding != "utf-8":
            blocks = self._as_utf8(blocks or blocks_of(self.path))
        read = None if blocks is None else partial(next, filter(None, blocks), b"")
        return _native.RecordReader(self.path, layout or self._layout(), position, read)

    def pieces(self, on_error: OnError = stop, layout: _native.Layout | None = None) -> Iterator[Piece]:
        """Each text, and a long plain one in several pieces. A text that turns out bad gets no last piece."""
        is_first, is_bad = True, False
        for file, block in self._blocks(on_error, layout):
            is_whole = file.format == "text" and file.reading.separator is None and layout is None
            is_whole |= file.format in formats.SINGLE_DOCUMENTS
            for text, number, is_last in block:
                record = None if is_whole else number
                if not is_bad and isinstance(text, Error):
                    is_bad = True
                    on_error(file.locate(text, record))
                elif not is_bad and isinstance(text, str):
                    yield text, record, is_first, is_last
                is_first, is_bad = is_last, is_bad and not is_last

    def texts(self, on_error: OnError = stop) -> Iterator[tuple[str, int | None]]:
        """Each whole text, with the number of its record."""
        held: list[str] = []
        size = 0
        for text, record, is_first, is_last in self.pieces(on_error):
            if is_first:
                held, size = [], 0
            elif size > TEXT_CHARACTERS:
                continue
            held.append(text)
            size += len(text)
            if size > TEXT_CHARACTERS:
                message = f"the text has over {TEXT_CHARACTERS:,} characters, the most that is held at once; split it"
                on_error(self.locate(LimitError(message, limit=TEXT_CHARACTERS), record))
            elif is_last:
                yield "".join(held), record

    def locate(self, error: Error, record: int | None) -> Error:
        return error.at(self.path, record, self.unit)

    @property
    def unit(self) -> str:
        """What the number of a record counts."""
        return _UNITS.get(self.format, "line")

    def _blocks(
        self, on_error: OnError, layout: _native.Layout | None
    ) -> Iterator[tuple[TextFile, list[_native.Piece]]]:
        """An error that ends the file goes to `on_error`."""
        try:
            file = self.opened()
            if file.format == "parquet":
                from . import parquet

                runs = parquet.runs(self.path, self.reading.text_field)
                yield from ((file, _native.column_pieces(run, rows_before)) for rows_before, run in runs)
            elif file.format in formats.DOCUMENTS:
                yield from ((file, [(text, number, True)]) for number, text in file._documents())
            else:
                yield from ((file, block) for block in iter(file.reader(layout=layout).next_pieces, None))
        except (Error, OSError) as error:
            on_error(error)

    def _documents(self) -> Iterator[Record]:
        from . import documents

        return documents.records(self.format, self.source(), self.reading.text_field)

    def _as_json_lines(self, on_bad: Callable[[int, Error], None] | None) -> Iterator[bytes]:
        """Each text stands on the line that has its number, so that the engine counts rows and mails rightly."""
        import json

        lines = 0
        for number, text in self._documents():
            if isinstance(text, str):
                yield ("\n" * (number - lines - 1) + json.dumps({"text": text}) + "\n").encode()
                lines = number
            elif on_bad is None:
                raise self.locate(text, number)
            else:
                on_bad(number, text)

    def _layout(self) -> _native.Layout:
        if self.format == "text":
            return _native.Layout.text(self.reading.separator)
        return (_native.Layout.json if self.format == "json" else _native.Layout.json_lines)(self.reading.text_field)

    def _as_utf8(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from map(str.encode, codecs.iterdecode(blocks, self.encoding))
        except UnicodeError:
            raise formats.wrong_encoding(self.encoding).at(self.path) from None

    def _has_object_lines(self) -> bool:
        """Whether a .json file has one object on each line. A lone object counts only if it has the text's field."""
        try:
            lines = [line.strip() for line, *_ in islice(self.pieces(layout=_native.Layout.lines()), 2)]
            if len(lines) == 1:
                return any(self._replace(format="jsonl").pieces())
        except Error:
            return False
        # Within one JSON text, an object can begin only after one of these three marks.
        return len(lines) == 2 and lines[0][:1] == lines[1][:1] == "{" and not lines[0].endswith(("[", ",", ":"))


def blocks_of(path: str) -> Iterator[bytes]:
    """The bytes of a file or a named pipe, decompressed."""
    if _native.is_compressed(path):
        yield from iter(partial(_native.Contents(path).read, _BLOCK_BYTES), b"")
    else:
        # Unlike the engine's, Python's reads end at Ctrl-C while a pipe is silent.
        with open(path, "rb") as stream:
            yield from blocks_from(stream)


def blocks_from(stream: BinaryIO) -> Iterator[bytes]:
    # A short read is the end. Asking again would make a terminal wait for a second Ctrl-D.
    while len(block := stream.read(_BLOCK_BYTES)) == _BLOCK_BYTES:
        yield block
    yield block
