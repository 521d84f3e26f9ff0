from collections.abc import Callable, Sequence
from typing import TypeAlias, final

from .._errors import Error

# A text or else what is wrong with it, the number of its record, and whether the record ends here.
Piece: TypeAlias = tuple[str | Error, int, bool]

def is_compressed(path: str, /) -> bool:
    """Whether the name ends as that of a gzip, zstd, xz or bzip2 file does."""

@final
class Contents:
    """A file's bytes after decompression. The file is opened at the first read."""

    def __new__(cls, path: str, /) -> Contents: ...
    def read(self, size: int, /) -> bytes: ...

@final
class Layout:
    """How a file is divided into texts."""

    @staticmethod
    def text(separator: str | None, /) -> Layout: ...
    @staticmethod
    def json_lines(field: str, /) -> Layout: ...
    @staticmethod
    def json(field: str, /) -> Layout:
        """An array of objects, or objects that may each span lines."""

    @staticmethod
    def lines() -> Layout:
        """Each line that is not blank, as it stands."""

    @staticmethod
    def json_records() -> Layout:
        """Each record that `json` finds, as it stands."""

@final
class RecordReader:
    """Reads from `position` on. If there is a `read`, that gives the file's text as UTF-8, and `b""` at the end."""

    def __new__(
        cls, path: str, layout: Layout, position: tuple[int, int], read: Callable[[], bytes] | None, /
    ) -> RecordReader: ...
    def position(self) -> tuple[int, int] | None:
        """The offset of the next record and the lines before it, or `None` after the last record."""

    def next_pieces(self, until: int = ..., /) -> list[Piece] | None:
        """Some more of the records that begin before the offset `until`, or `None` if there are no more."""

@final
class Globs:
    """Patterns as in a .gitignore file. A faulty one is an error if `is_strict`, and otherwise matches nothing."""

    def __new__(cls, patterns: Sequence[str], /, *, is_strict: bool) -> Globs: ...
    def matches(self, path: str, is_folder: bool, /) -> bool | None:
        """`False` if a pattern with `!` keeps the path, and `None` if no pattern speaks of it."""
