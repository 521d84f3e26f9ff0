"""Reading a GGUF file as far as its header goes. The weights that follow are never touched."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import _native
from .._errors import Error
from .storage import read_whole

if TYPE_CHECKING:
    from collections.abc import Callable

_FIRST_BYTES = 1 << 20


def read_vocabulary(path: str) -> bytes:
    """The header of a GGUF file, and all of any other file."""
    with open(path, "rb") as file:
        if not _native.begins_gguf(file.peek(8)):
            return read_whole(file, path)
        try:
            return read_header(lambda _, size: file.read(size))
        except Error as error:
            raise error.at(path) from None


def read_header(read: Callable[[int, int], bytes]) -> bytes:
    """`read(start, size)` gives the file's next bytes. The header does not state its size, so each call asks for more.

    A file that ends too early is returned as it is, for the reader of the format to refuse.
    """
    start = b""
    while more := read(len(start), max(_FIRST_BYTES, len(start))):
        start += more
        if (size := _native.gguf_header_len(start)) is not None:
            return start[:size]
    return start
