"""`read_texts`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .. import _arguments
from .._errors import ArgumentError, Keyword
from .._public import public
from .._results import LeftOut, Text
from .files import stop
from .formats import Format, Reading
from .walker import Walker

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .._arguments import StrPath
    from .files import OnError, TextFile


@public
class Texts:
    """The texts of some files, which `read_texts` has found. It is an iterator of `Text`, which reads as it goes.

    Attributes:
        left_out: A `LeftOut` for each file that was found and is not read, such as an image. Parts of files,
            such as attachments, are added as they are met.
    """

    def __init__(self, files: list[TextFile], left_out: list[LeftOut], on_error: OnError = stop) -> None:
        self.left_out = left_out
        self._files, self._on_error = files, on_error
        self._texts: Iterator[Text] | None = None

    def __iter__(self) -> Texts:
        return self

    def __next__(self) -> Text:
        if self._texts is None:
            found = ((file, file.texts(self._on_error)) for file in self._files)
            self._texts = (Text(text, file.path, record) for file, texts in found for text, record in texts)
        return next(self._texts)

    def _take_files(self) -> list[TextFile] | None:
        """The files, for a job that reads them faster itself. `None` if some texts have been taken already."""
        if self._texts is not None:
            return None
        self._texts = iter(())
        return self._files


@public
def read_texts(
    paths: StrPath | Iterable[StrPath],
    field: str | None = None,
    *,
    format: Format | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    exclude: str | Iterable[str] = (),
    gitignore: bool = False,
    extract: bool = False,
) -> Texts:
    """The texts in files, folders and globs, as every command reads them. [Reading files](files.md) has the rules.

    Args:
        paths: Read in this order, and by name within a folder or a glob.
        field: The field of a JSON record, or the column of a table, that holds the text. In JSON Lines and Parquet,
            the default is `"text"`.
        format: For all the files: `"text"`, `"jsonl"`, `"json"`, `"parquet"`, `"csv"`, `"xlsx"`, `"eml"`, `"mbox"`,
            `"pdf"`, `"docx"` or `"html"`. By default, each file decides.
        encoding: The encoding of files that have no byte-order mark, under any name that Python knows.
        separator: Cuts plain text into several texts. Without it, such a file is one text.
        exclude: Globs of files and folders to pass over, written as in a .gitignore file.
        gitignore: Whether to pass over what .gitignore files list, also outside a Git repository.
        extract: Whether a web page gives its visible text, and not its HTML.

    Raises:
        FileNotFoundError: A path names nothing.
        InputError: A file or a record cannot be read. If that shows only when its turn comes, the iterator ends there.
        UnsupportedError: A file holds text in a format that is not read.
        LimitError: A text or a record is too large.
        ImportError: A format needs the extra `documents` or `arrow`.
    """
    walker = Walker(Reading(field, format, encoding, separator, extract=bool(extract)), exclude, gitignore)
    return Texts(find_all(walker, paths), walker.left_out)


def find_all(walker: Walker, paths: StrPath | Iterable[StrPath]) -> list[TextFile]:
    files = [file for path in listed(paths) for file in walker.find(path)]
    walker.check_used(files)
    return files


def listed(paths: StrPath | Iterable[StrPath]) -> list[str]:
    several = [paths] if isinstance(paths, str | bytes | os.PathLike) or not hasattr(paths, "__iter__") else paths
    if names := [_arguments.path("paths", path) for path in several]:
        return names
    raise ArgumentError(Keyword("paths"), " is empty, so there is nothing to pack or read; name a file, folder or glob")
