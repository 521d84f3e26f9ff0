from collections.abc import Callable, Sequence
from os import PathLike
from typing import final

from .._errors import Error
from .chat import ChatFormat
from .engine import Engine
from .texts import RecordReader

def cores() -> int: ...
def crc32(bytes: bytes, so_far: int, /) -> int: ...

@final
class MappedFile:
    """A file's bytes as a read-only buffer, which keeps no file descriptor."""

    def __new__(cls, path: str | PathLike[str], /) -> MappedFile: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class Chats:
    """How records become chats. `formats` are for those without tools and those with, and `variables` is JSON."""

    def __new__(
        cls,
        engine: Engine,
        formats: Sequence[ChatFormat],
        *,
        field: str | None,
        variables: str | None,
        allows_loss: bool,
        date: str | None,
    ) -> Chats: ...
    def reads(self, key: str, /) -> bool:
        """Whether this field of a record bears on its chat."""

@final
class Packer:
    """Writes one shard to `paths`: its IDs, offsets and records. `advance` is told of bytes of input done.

    With `chats` and the path for their mask, each record of a file is the JSON of a chat.
    """

    def __new__(
        cls,
        engine: Engine,
        paths: Sequence[PathLike[str]],
        advance: Callable[[int], None],
        *,
        chats: tuple[Chats, PathLike[str]] | None,
        frame: tuple[int | None, int | None],
        narrow: bool,
        may_skip: int,
        threads: int,
    ) -> Packer: ...
    def add_files(
        self, readers: Sequence[tuple[int, RecordReader]], until: int | None, /
    ) -> tuple[int, int, Error] | None:
        """If a bad record stops the work, gives its input, its number and its error. So does `add_column`."""

    def add_column(self, input: int, rows_before: int, column: object, /) -> tuple[int, int, Error] | None: ...
    def finish(self) -> tuple[int, list[tuple[int, int]], list[tuple[int, int, str]], int, list[int]]:
        """Tokens, each input with its number of documents, the skipped records, the number of chats that neither begin
        nor end with a token that marks the place, and the files' checksums.
        """

    def close(self) -> None: ...
