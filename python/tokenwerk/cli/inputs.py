"""What a command is to read: an argument, files, folders, globs or standard input."""

from __future__ import annotations

import codecs
import os
import re
import stat
import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from .. import _native
from .._errors import ArgumentError, Error
from .._results import LeftOut
from .._texts.files import TextFile, blocks_from
from .._texts.formats import ARRAY_OF_OBJECTS, PAGES, SINGLE_DOCUMENTS, START_BYTES, Reading, ending
from .._texts.walker import Walker
from . import failures, output

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence


_ARGUMENT, _STANDARD_INPUT = "the text", "standard input"


class Inputs:
    """The options that say what to read, and then all that was left out or went wrong in reading it."""

    def __init__(
        self,
        texts: Sequence[str] = (),
        paths: Sequence[str] = (),
        files: Sequence[str] = (),
        field: str | None = None,
        encoding: str = "utf-8",
        plain: bool = False,
        exclude: Sequence[str] = (),
        gitignore: bool = False,
        keep_going: bool = False,
        extract: bool = False,
    ) -> None:
        # After -f, the arguments are paths too, so that `-f *.md` works.
        self.texts, self.paths = ((), [*files, *texts, *paths]) if files or paths else (texts, [])
        self.reading = Reading(field, "text" if plain else None, encoding, extract=extract).checked()
        self.exclude, self.gitignore = exclude, gitignore
        self._keep_going = keep_going
        self.left_out: list[LeftOut] = []
        self.errors: list[dict[str, object]] = []

    @property
    def has_options(self) -> bool:
        """Whether any option says how to read."""
        return bool(self.reading != Reading() or self.exclude or self.gitignore or self._keep_going)

    def find(
        self,
        prefers: Literal["text", "records"] | None = None,
        *,
        several_texts: bool = False,
        as_samples: bool = False,
        apart: Sequence[str] = (),
    ) -> list[TextFile]:
        """With `as_samples`, each text will be measured by itself. The command has other uses for the files `apart`."""
        if (self.exclude or self.gitignore) and not self.paths:
            raise ArgumentError("--exclude and --gitignore choose among files. Name some with -f, or leave them out.")
        if len(self.texts) > 1 and not several_texts:
            raise ArgumentError("Several arguments were given. Put quotes around a text, or -f before files.")
        reading = self.reading._replace(prefers=prefers)
        if self.texts and tuple(self.texts) != ("-",):
            return [_argument(text, reading) for text in self.texts]
        if not (self.paths or self.texts) and os.isatty(0):
            raise ArgumentError("There is no input. Give it as an argument, name a file with -f, or pipe it in.")
        if self.paths.count("-") > 1:
            raise ArgumentError("Standard input can be read only once. Name - once.")
        own = [(status, "this command's own output goes to it") for status in _written_files()]
        own += [(os.stat(path), "an option of this command names it") for path in apart if os.path.isfile(path)]
        walker = Walker(
            reading, self.exclude, self.gitignore, own_files=own, on_error=self.on_error, on_left_out=self._leave_out
        )
        self.left_out = walker.left_out
        found: list[TextFile] = []
        for path in self.paths or ["-"]:
            found += [_standard_input(walker)] if path == "-" else walker.find(path)
        note_left_out(walker.left_out)
        walker.check_used(found)
        if as_samples:
            from .._texts.samples import refuse_whole_tables

            refuse_whole_tables(found)
            if reading.format is None and (page := next(filter(_is_page_read_as_text, found), None)):
                output.remark(
                    f"note: {output.one_line(page.path)} is read as HTML. For its visible text, add --extract."
                )
        if reading == Reading(encoding=reading.encoding):
            for file in filter(_is_array_read_as_text, found):
                output.remark(
                    f"note: {output.one_line(file.path)} is read as plain text. For its records, add --field."
                )
        return found

    def find_json(self) -> list[TextFile]:
        """Files that are to be read as JSON, with one value in all or one on each line."""
        if self.reading.extract:
            raise ArgumentError("--extract is for web pages, and here the input is JSON. Leave it out.")
        return [file._replace(format="jsonl") for file in self.find("records")]

    def one_text(self) -> tuple[str, TextFile]:
        """All of one file as it stands, even if it holds records."""
        file, *others = self.find("text")
        if others:
            raise ArgumentError(f"This command takes one text, and got {len(others) + 1} files. Run it for each.")
        if file.format not in ("text", *SINGLE_DOCUMENTS):
            kind = "Parquet" if file.format == "parquet" else "a mailbox"
            raise ArgumentError(f"this command takes one plain text, and {kind} is none. Use chunk").at(file.path)
        ((text, _),) = file.texts()
        return text, file

    def _leave_out(self, part: LeftOut) -> None:
        self.left_out.append(part)
        note_left_out([part])

    def on_error(self, error: Error | OSError) -> None:
        if not self._keep_going:
            raise error
        output.flush()
        failures.report(error)
        self.errors.append(failures.record(error))

    @contextmanager
    def blamed(self, file: TextFile, record: int | None) -> Iterator[None]:
        """An error in here is about that record, and ends only the work on it under --keep-going."""
        try:
            yield
        except Error as error:
            self.on_error(file.locate(error, record))

    def unread(self) -> dict[str, object]:
        """The keys of `--json` that list what is not in the result. Neither is there if it would be empty."""
        lists = {**left_out_record(self.left_out), "errors": self.errors}
        return {key: listed for key, listed in lists.items() if listed}

    @property
    def failures(self) -> int:
        return len(self.errors)

    @property
    def status(self) -> int:
        return output.FAILED if self.errors else 0


def file_name(file: TextFile) -> str | None:
    """The path, unless the text came from an argument or from standard input."""
    return None if file.pipe is not None and file.path in (_ARGUMENT, _STANDARD_INPUT) else file.path


def note_left_out(files: Iterable[LeftOut]) -> None:
    for path, reason in files:
        output.remark(f"note: left out {output.one_line(path)}: {reason}.")


def left_out_record(files: Sequence[LeftOut]) -> dict[str, object]:
    return {"left_out": [{"file": path, "reason": reason} for path, reason in files]} if files else {}


def refuse_paths(texts: Iterable[str]) -> None:
    """A result for a file's name, where -f was forgotten, would look like one for the file."""
    for text in texts:
        is_folder = os.sep in text and text.strip(os.sep) and os.path.isdir(text)
        if text != "-" and (is_folder or os.path.isfile(text)):
            raise ArgumentError(
                f'"{text}" is on disk. To read it, write: -f {text}\nTo take it as text, put -- before it.'
            )


def _written_files() -> list[os.stat_result]:
    """The files that standard output and error go to. In `chunk -f . > chunks.jsonl`, one lies among the input."""
    return [status for status in map(os.fstat, (1, 2)) if stat.S_ISREG(status.st_mode)]


def _is_array_read_as_text(file: TextFile) -> bool:
    if file.format != "text" or file.pipe is not None or ending(file.path) != ".json":
        return False
    start = _native.Contents(file.path).read(START_BYTES).decode(file.encoding, "replace")
    return re.match(ARRAY_OF_OBJECTS, start) is not None


def _is_page_read_as_text(file: TextFile) -> bool:
    return file.format == "text" and ending(file.path) in PAGES


def _argument(text: str, reading: Reading) -> TextFile:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        problem = f"The argument is not {sys.getfilesystemencoding().upper()} text."
        raise ArgumentError(f"{problem} Put it in a file, and use -f with --encoding.") from None
    if reading.encoding != "utf-8":
        raise ArgumentError("--encoding is for files and standard input, and the text is an argument. Leave it out.")
    # The reader drops one byte-order mark, and in an argument every character is meant.
    return TextFile.piped(_ARGUMENT, reading, iter([codecs.BOM_UTF8 + data]))


def _standard_input(walker: Walker) -> TextFile:
    if sys.stdin is None:
        raise ArgumentError("Standard input is closed. Give the text as an argument, or name a file with -f.")
    # `sys.stdin` has a lock, which a thread of the trainer's could still hold when Python ends.
    return walker.piped(_STANDARD_INPUT, blocks_from(open(0, "rb", closefd=False)))
