"""Divides a corpus into units of work. The division depends on the inputs and options alone, never on the machine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .. import _native
from .._texts import parquet
from ._chats import ChatOptions
from ._inputs import Input

# About how much text one compressed byte stands for.
_COMPRESSION = 4


class Options(NamedTuple):
    """All choices that the output depends on."""

    field: str
    separator: str | None
    bos_id: int | None
    eos_id: int | None
    skip_bad: bool
    shard_bytes: int
    chat: ChatOptions | None


class Part(NamedTuple):
    """A run of records of one input: from the byte, or in Parquet the row group, `start`, to `end` or the last."""

    input: int
    file: Input
    size: int
    start: int = 0
    end: int | None = None


class Unit(NamedTuple):
    """One thread's or worker's job: a part of one file, or several small files."""

    number: int
    parts: list[Part]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def plan(inputs: list[Input], options: Options, chats: _native.Chats | None) -> list[Unit]:
    units: list[Unit] = []
    room = -1
    for number, file in enumerate(inputs):
        for part in _parts(number, file, options, chats):
            is_whole = part.start == 0 and part.end is None
            weight = part.size * (_COMPRESSION if _native.is_compressed(file.path) else 1)
            if not is_whole or weight > room or _is_parquet(part) != _is_parquet(units[-1].parts[0]):
                units.append(Unit(len(units), []))
                room = options.shard_bytes if is_whole else -1
            units[-1].parts.append(part)
            room -= weight
    return units


def _is_parquet(part: Part) -> bool:
    return part.file.format == "parquet"


def _parts(number: int, file: Input, options: Options, chats: _native.Chats | None) -> Iterator[Part]:
    if file.format == "parquet":
        start = size = 0
        sizes = parquet.record_sizes(file.path, chats.reads) if chats else parquet.group_sizes(file.path, options.field)
        for group, group_size in enumerate(sizes):
            if size and size + group_size > options.shard_bytes:
                yield Part(number, file, size, start, group)
                start, size = group, 0
            size += group_size
        yield Part(number, file, size, start)
        return
    start = 0
    # Only in plain JSON Lines of UTF-8 can the start of a record be told without reading all that comes before it.
    if file.format == "jsonl" and file.can_seek:
        while (end := _line_start(file, start + options.shard_bytes)) < file.bytes:
            yield Part(number, file, end - start, start, end)
            start = end
    yield Part(number, file, file.bytes - start, start)


def _line_start(file: Input, offset: int) -> int:
    """The first start of a line at or after `offset`, or the end of the file."""
    if offset >= file.bytes:
        return file.bytes
    with open(file.path, "rb") as stream:
        stream.seek(offset - 1)
        while piece := stream.readline(1 << 20):
            if piece.endswith(b"\n"):
                return stream.tell()
    return file.bytes
