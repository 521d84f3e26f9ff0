"""Writes a corpus in the formats that trainers read, a block at a time."""

from __future__ import annotations

import errno
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .._errors import ArgumentError, Keyword, LimitError
from .._files.storage import streaming_together
from ._format import ARRAY_FILE, MANIFEST, Json
from ._shard_files import ShardFiles

ExportFormat = Literal["megatron", "flat", "parquet"]

# How many numbers are held at once. A row group of Parquet has about as many IDs.
_BLOCK = 1 << 20
_INT32_MAX = 2**31 - 1
# An index begins with these bytes, its version, and Megatron's code for the type of the data. It has no uint32.
_MEGATRON_MAGIC, _MEGATRON_VERSION = b"MMIDIDX\0\0", 1
_MEGATRON_CODES = {"u1": 1, "<i4": 4, "<u2": 8}


class Source(NamedTuple):
    """The corpus to export."""

    folder: Path
    manifest: Json
    files: ShardFiles

    @property
    def has_masks(self) -> bool:
        return "chat" in self.manifest

    def blocks(self, array: str) -> Iterator[NDArray[Any]]:
        """All IDs, or all of the mask."""
        for shard in self.manifest["shards"]:
            with self.files.stream(shard["name"], array) as read:
                while len(block := read(_BLOCK)):
                    yield block

    def lengths(self, shards: list[Json]) -> Iterator[NDArray[np.int64]]:
        """Those of the documents in these shards, in blocks."""
        for shard in shards:
            with self.files.stream(shard["name"], "offsets") as read:
                offsets = read(1)
                while len(offsets := np.concatenate([offsets[-1:], read(_BLOCK // 16)])) > 1:
                    yield np.diff(offsets)


def export(source: Source, path: str, format: ExportFormat, overwrite: bool) -> list[Path]:
    if format not in get_args(ExportFormat):
        raise ArgumentError(Keyword("format"), f" is {format!r:.60}; pass one of {', '.join(get_args(ExportFormat))}")
    if path.lower().endswith(".parquet") and format != "parquet":
        raise ArgumentError(f"{path!r} is a name for Parquet; choose another, or pass ", Keyword('format="parquet"'))
    if not source.manifest["tokens"]:
        raise ArgumentError(f"{str(source.folder)!r} has no tokens, and trainers cannot open an empty export")
    if os.path.basename(path) in ("", os.curdir, os.pardir):
        raise ArgumentError(f"{path!r} names no file; add a name, as in {os.path.join(path, 'train')!r}")
    paths, outdated = _paths(path, format, source.has_masks)
    _check_free(source, [*paths, *outdated], overwrite)
    with streaming_together(paths, outdated) as files:
        {"megatron": _megatron, "flat": _flat, "parquet": _parquet}[format](source, files)
        # Another program may have taken a name in the meantime.
        _check_free(source, [*paths, *outdated], overwrite)
    return sorted(map(Path, paths), key=lambda path: len(path.name))


def _paths(path: str, format: ExportFormat, has_masks: bool) -> tuple[list[str], list[str]]:
    """The files to write, with the one that a trainer opens first at the end, and those that would not match them."""
    if format == "parquet":
        return [path], []
    stem, ending = os.path.splitext(path)
    if format == "megatron":
        stem = stem if ending in (".bin", ".idx") else path
        masks, ids = ([f"{prefix}.bin", f"{prefix}.idx"] for prefix in (f"{stem}.mask", stem))
        return ([*masks, *ids], []) if has_masks else (ids, masks)
    mask, indexes = f"{stem}.mask{ending}", [f"{stem}.idx", f"{stem}.mask.idx"] if ending == ".bin" else []
    return ([mask, path], indexes) if has_masks else ([path], [*indexes, mask])


def _check_free(source: Source, paths: list[str], overwrite: bool) -> None:
    for path in paths:
        folder, name = os.path.split(os.path.realpath(path))
        if folder == os.path.realpath(source.folder) and (name == MANIFEST or ARRAY_FILE.fullmatch(name)):
            raise ArgumentError(f"{path!r} belongs to the corpus itself; choose another name")
        if os.path.exists(path) and not os.path.isfile(path):
            raise FileExistsError(errno.EEXIST, "Not a regular file; choose another name", path)
        if os.path.exists(path) and not overwrite:
            raise FileExistsError(errno.EEXIST, "The file exists; choose another name, or set overwrite", path)


def _int32(numbers: NDArray[Any], what: str) -> NDArray[np.int32]:
    if (most := int(numbers.max(initial=0))) > _INT32_MAX:
        problem = f"{what} is {most:,}, and this format holds at most {_INT32_MAX:,}; export a flat file"
        raise LimitError(problem, limit=_INT32_MAX, amount=most)
    return numbers.astype("<i4")


def _flat(source: Source, files: list[BinaryIO]) -> None:
    for file, array in zip(reversed(files), ("ids", "mask"), strict=False):
        file.writelines(block.data for block in source.blocks(array))


def _megatron(source: Source, files: list[BinaryIO]) -> None:
    *masks, data, index = files
    is_narrow = source.manifest["dtype"] == "uint16"
    _megatron_index(source, index, "<u2" if is_narrow else "<i4")
    data.writelines((block if is_narrow else _int32(block, "an ID")).data for block in source.blocks("ids"))
    if masks:
        masks[0].writelines(block.data for block in source.blocks("mask"))
        _megatron_index(source, masks[1], "u1")


def _megatron_index(source: Source, file: BinaryIO, dtype: str) -> None:
    """After the header come each sequence's length, each one's first byte, and each document's first sequence.

    Here a document is one sequence. The last list ends with the number of sequences.
    """
    count, shards = source.manifest["documents"], source.manifest["shards"]
    file.write(struct.pack("<9sQBQQ", _MEGATRON_MAGIC, _MEGATRON_VERSION, _MEGATRON_CODES[dtype], count, count + 1))
    file.writelines(_int32(lengths, "the length of a document").data for lengths in source.lengths(shards))
    before = 0
    for lengths in source.lengths(shards):
        ends = before + np.cumsum(lengths)
        file.write(((ends - lengths) * np.dtype(dtype).itemsize).astype("<i8").data)
        before = int(ends[-1])
    for start in range(0, count + 1, _BLOCK):
        file.write(np.arange(start, min(start + _BLOCK, count + 1), dtype="<i8").data)


def _parquet(source: Source, files: list[BinaryIO]) -> None:
    try:
        import pyarrow.parquet
    except ImportError as error:
        fix = 'Install tokenwerk with its extra "arrow", or run: pip install pyarrow'
        raise ImportError(f"Writing Parquet needs pyarrow. {fix}") from error
    # These are TRL's names. It takes its labels from the second column by itself.
    columns = [("input_ids", pyarrow.int32()), ("assistant_masks", pyarrow.int8())][: 1 + source.has_masks]
    schema = pyarrow.schema((name, pyarrow.list_(kind)) for name, kind in columns)
    with pyarrow.parquet.ParquetWriter(files[0], schema, compression="zstd", write_page_checksum=True) as writer:
        for offsets, values in _row_groups(source):
            lists = [pyarrow.ListArray.from_arrays(offsets, each) for each in values]
            writer.write_table(pyarrow.table(lists, schema=schema))


def _row_groups(source: Source) -> Iterator[tuple[NDArray[np.int32], list[NDArray[Any]]]]:
    """Runs of whole documents: their offsets, and their IDs and masks."""
    for shard in source.manifest["shards"]:
        with ExitStack() as streams:
            arrays = ("ids", "mask")[: 1 + source.has_masks]
            read_ids, *others = (streams.enter_context(source.files.stream(shard["name"], each)) for each in arrays)
            for lengths in source.lengths([shard]):
                # A run is the documents that begin within one block.
                starts = (np.cumsum(lengths) - lengths) // _BLOCK
                for run in np.split(lengths, np.flatnonzero(np.diff(starts)) + 1):
                    offsets = _int32(np.concatenate([[0], np.cumsum(run)]), "the length of a document")
                    count = int(offsets[-1])
                    yield offsets, [_int32(read_ids(count), "an ID"), *(read(count).view(np.int8) for read in others)]
