"""Reads what a command is given: an argument, files, folders or standard input, as text, JSON or JSON Lines."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

from . import output

BLOCK_CHARACTERS = 1 << 20
# The most that is held at once: a line of JSON Lines, or a text for a command that cannot stream.
TEXT_CHARACTERS = 256 << 20
DEFAULT_FIELD = "text"
BYTE_ORDER_MARK = "\ufeff"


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
        return (self.path or "").lower().removesuffix(".gz").endswith(suffixes)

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
        """The one value of a JSON file, or what `json_lines` gives."""
        return self.json_lines() if self.is_json_lines else [(None, self._parse(self.text(), None))]

    def json_lines(self) -> Iterator[tuple[int, Any]]:
        """The number and the value of each line that is not blank."""
        with self._open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(TEXT_CHARACTERS + 1), ""), 1):
                if len(line) > TEXT_CHARACTERS:
                    raise ValueError(f"{self.place(number)} has over {TEXT_CHARACTERS:,} characters. Split the record.")
                if record := line.removeprefix(BYTE_ORDER_MARK).strip():
                    yield number, self._parse(record, number)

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

    def _parse(self, text: str, line: int | None) -> Any:
        import json

        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            may_be_lines = line is None and error.msg == "Extra data"
            fix = "JSON Lines is read from files named .jsonl." if may_be_lines else "Fix that line."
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
            if self.path.lower().endswith(".gz"):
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


def sources(arguments: Sequence[str] | None, files: Sequence[str] | None, encoding: str) -> list[Source]:
    """After `-f`, the arguments are files too, so that `-f *.md` works."""
    arguments = arguments or []
    if files:
        return list(expand([*files, *arguments], encoding))
    if len(arguments) > 1:
        raise ValueError("Several arguments were given. Put quotes around a text, or -f before files.")
    if arguments and arguments[0] != "-":
        return [argument(arguments[0])]
    if not arguments and os.isatty(0):
        raise ValueError("There is no input. Give a text, name a file with -f, or pipe text in.")
    return [Source("-", encoding)]


def single(arguments: Sequence[str] | None, files: Sequence[str] | None, encoding: str) -> Source:
    found = sources(arguments, files, encoding)
    if len(found) > 1:
        raise ValueError(f"This command takes one text, and got {len(found)} files. Run it for each.")
    return found[0]


def argument(text: str) -> Source:
    try:
        text.encode()
    except UnicodeEncodeError:
        problem = f"The argument is not {sys.getfilesystemencoding().upper()} text."
        raise ValueError(f"{problem} Put it in a file, and use -f with --encoding.") from None
    if os.path.isfile(text) or (os.sep in text and text.strip(os.sep) and os.path.isdir(text)):
        output.remark(f'note: "{text}" is taken as text. To read it from disk, write: -f {text}')
    return Source(None, argument=text)


def expand(paths: Iterable[str], encoding: str) -> Iterator[Source]:
    for path in paths:
        if os.path.isdir(path):
            found = [Source(file, encoding) for file in _walk(path) if _is_text(file, encoding)]
            if not found:
                raise ValueError(f"{path} holds no text files. Name another folder, or a file.")
            yield from found
        elif path == "-" or os.path.exists(path):
            yield Source(path, encoding)
        else:
            raise ValueError(f"{path}: there is no such file or folder. Check the path.")


def _walk(folder: str) -> Iterator[str]:
    """Regular files in order of name, without hidden ones. Links to folders are not followed."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path)
        elif entry.is_file():
            yield entry.path


def _is_text(path: str, encoding: str) -> bool:
    """A folder's images and the like are left out by git's rule: a NUL near the start."""
    if path.lower().endswith(".gz") or "16" in encoding or "32" in encoding:
        return True
    with open(path, "rb") as file:
        if b"\0" not in file.read(8000):
            return True
    output.remark(f"note: left out {output.one_line(path)}, which is binary or needs --encoding.")
    return False
