"""Reads one input, as text, JSON or JSON Lines."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

BLOCK_CHARACTERS = 1 << 20
# The most that is held at once: a line of JSON Lines, or a text for a command that cannot stream.
TEXT_CHARACTERS = 256 << 20
DEFAULT_FIELD = "text"
BYTE_ORDER_MARK = "\ufeff"
_GZIP = (".gz", ".gzip")


class _MoreThanOneValue(Exception):
    pass


class Source(NamedTuple):
    """A file, standard input (the path "-"), or the text of an argument (no path)."""

    path: str | None
    encoding: str = "utf-8"
    argument: str = ""

    @property
    def name(self) -> str:
        return {None: "the text", "-": "standard input"}.get(self.path, str(self.path))

    @property
    def file(self) -> str | None:
        return None if self.path == "-" else self.path

    def has_suffix(self, *suffixes: str) -> bool:
        name = (self.path or "").lower()
        return (name.rpartition(".")[0] if name.endswith(_GZIP) else name).endswith(suffixes)

    @property
    def is_json_lines(self) -> bool:
        return self.has_suffix(".jsonl", ".ndjson")

    def blocks(self) -> Iterator[str]:
        with self._open() as stream:
            first = stream.read(BLOCK_CHARACTERS)
            yield first if self.path is None else first.removeprefix(BYTE_ORDER_MARK)
            # A short read is the end. Asking again would make a terminal wait for a second Ctrl-D.
            block = first
            while len(block) == BLOCK_CHARACTERS:
                block = stream.read(BLOCK_CHARACTERS)
                yield block

    def text(self) -> str:
        blocks = []
        for block in self.blocks():
            blocks.append(block)
            if (len(blocks) - 1) * BLOCK_CHARACTERS + len(block) > TEXT_CHARACTERS:
                raise ValueError(
                    f"{self.name} has over {TEXT_CHARACTERS:,} characters. Split it, or use count or pack."
                )
        return "".join(blocks)

    def json_values(self) -> Iterable[tuple[int | None, Any]]:
        """The one value of a JSON text or, where more follows that value, what `json_lines` gives."""
        if self.is_json_lines:
            return self.json_lines()
        text = self.text()
        try:
            return [(None, self._parse(text, None))]
        except _MoreThanOneValue:
            return self._parse_lines(io.StringIO(text, newline=""))

    def json_lines(self) -> Iterator[tuple[int, Any]]:
        """The number and the value of each line that is not blank."""
        with self._open() as stream:
            yield from self._parse_lines(stream)

    def records(self, field: str | None) -> Iterator[tuple[int, str]]:
        """The text in `field` of each line of JSON Lines, with the line's number."""
        field = DEFAULT_FIELD if field is None else field
        for number, record in self.json_lines():
            if not isinstance(record, dict):
                raise ValueError(f"{self.place(number)} is not a JSON object. JSON Lines has one object on each line.")
            if field not in record:
                known = ", ".join(record)[:200] or "none"
                raise ValueError(
                    f'{self.place(number)} has no field "{field}". Name one with --field; it has: {known}.'
                )
            if not isinstance(record[field], str):
                raise ValueError(
                    f'{self.place(number)}: "{field}" is not a string. Fix the line, or use another --field.'
                )
            yield number, record[field]

    def has_records(self, field: str | None, plain: bool) -> bool:
        if plain and field is not None:
            raise ValueError("--plain and --field exclude each other. Leave one out.")
        return field is not None or (self.is_json_lines and not plain)

    def documents(self, field: str | None, plain: bool) -> Iterable[tuple[int | None, str]]:
        return self.records(field) if self.has_records(field, plain) else [(None, self.text())]

    def place(self, line: int | None) -> str:
        return self.name if line is None else f"{self.name}, line {line}"

    @contextmanager
    def blamed(self, line: int | None) -> Iterator[None]:
        """Adds the place to the library's complaints about what was read there."""
        try:
            yield
        except (ValueError, TypeError) as error:
            raise ValueError(f"{self.place(line)}: {error}") from None

    def _parse_lines(self, stream: IO[str]) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(iter(lambda: stream.readline(TEXT_CHARACTERS + 1), ""), 1):
            if len(line) > TEXT_CHARACTERS:
                raise ValueError(f"{self.place(number)} has over {TEXT_CHARACTERS:,} characters. Split the record.")
            if record := line.removeprefix(BYTE_ORDER_MARK).strip():
                yield number, self._parse(record, number)

    def _parse(self, text: str, line: int | None) -> Any:
        import json

        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if line is None and error.msg == "Extra data":
                raise _MoreThanOneValue from None
            fix = "JSON Lines needs one whole record on each line." if line else "Fix that line."
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise ValueError(f"{self.place(line or error.lineno)} is not valid JSON: {cause}. {fix}") from None
        except (RecursionError, ValueError):
            raise ValueError(f"{self.place(line)} holds JSON that is nested too deeply, or a huge number.") from None

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        if self.path is None:
            yield io.StringIO(self.argument, newline="")
            return
        if self.has_suffix(".zst", ".zstd", ".parquet"):
            raise ValueError(f"{self.name}: this command reads text and gzip. Pipe the text in, or use tokenwerk pack.")
        with ExitStack() as stack:
            standard = self.path == "-"
            raw: Any = stack.enter_context(open(0 if standard else self.path, "rb", closefd=not standard))
            if self.path.lower().endswith(_GZIP):
                raw = stack.enter_context(self._unzipped(raw))
            try:
                yield io.TextIOWrapper(raw, self.encoding, newline="")
            except UnicodeError:
                raise ValueError(
                    f"{self.name} is not {self.encoding.upper()} text. "
                    "Name its encoding with --encoding, such as cp1252 or utf-16."
                ) from None
            except LookupError:
                raise ValueError(f'--encoding "{self.encoding}" is unknown. Try utf-8, utf-16 or cp1252.') from None

    @contextmanager
    def _unzipped(self, raw: IO[bytes]) -> Iterator[io.BufferedIOBase]:
        import gzip
        import zlib

        try:
            yield gzip.GzipFile(fileobj=raw)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{self.name} is not a whole gzip file ({error}). Copy or compress it again.") from None
