"""The files of a corpus's shards, each checked against the manifest before it is served."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import InputError
from ._format import HEADER_BYTES, Json, StoredArray, stored_arrays

# How many files a corpus keeps mapped for later use.
_RECENT_FILES = 256
# Linux allows a process 65,530 mappings by default, and its memory allocator needs some of them.
_MAPPED_FILES = 16_384


class Stamp(NamedTuple):
    """What changes when a file is written to or replaced."""

    size: int
    inode: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> Stamp | None:
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return cls(status.st_size, status.st_ino, status.st_mtime_ns)


# Every file that this process has mapped. All documents of a file share one mapping, which ends with the last of them.
_mapped: WeakValueDictionary[tuple[StoredArray, Stamp], NDArray[Any]] = WeakValueDictionary()


class ShardFiles:
    def __init__(self, folder: Path, manifest: Json, verify: bool) -> None:
        self._files = {
            (shard["name"], array): file
            for shard in manifest["shards"]
            for array, file in stored_arrays(folder, shard, manifest["dtype"]).items()
        }
        stamps = {file: _stamp(file) for file in self._files.values()}
        # A file is served without a look at its checksum for as long as it has the stamp that is noted here.
        trusted = self._trusted = {} if verify else stamps
        files = self._files
        # The function does not refer to `self`, so the mappings end as soon as the corpus is dropped.
        self.load = lru_cache(_RECENT_FILES)(lambda shard, array: _load(files[shard, array], trusted))

    @contextmanager
    def stream(self, shard: str, array: str) -> Iterator[Callable[[int], NDArray[Any]]]:
        """Checks a file, and gives a function that reads its next items. A mapping would keep them in memory."""
        file = self._files[shard, array]
        stamp = _stamp(file)
        with open(file.path, "rb") as stream:
            _check(file, stamp)
            stream.seek(HEADER_BYTES)
            yield lambda count: np.frombuffer(stream.read(count * np.dtype(file.dtype).itemsize), file.dtype)
        _refuse_change(file, stamp)

    def verify(self) -> None:
        for file in self._files.values():
            stamp = _stamp(file)
            _check(file, stamp)
            self._trusted[file] = stamp


def document(ids: NDArray[Any], start: int, end: int) -> NDArray[Any]:
    """A view of these IDs. A view keeps its file mapped, so it is a copy once too many files are."""
    if len(_mapped) <= _MAPPED_FILES:
        return ids[start:end]
    return np.frombuffer(ids[start:end].tobytes(), ids.dtype)


def _load(file: StoredArray, trusted: dict[StoredArray, Stamp]) -> NDArray[Any]:
    stamp = _stamp(file)
    if trusted.get(file) != stamp:
        _check(file, stamp)
        trusted[file] = stamp
    if (array := _mapped.get((file, stamp))) is None:
        mapping: Any = _native.MappedFile(file.path)
        _refuse_change(file, stamp)
        array = _mapped[file, stamp] = np.frombuffer(mapping, file.dtype, offset=HEADER_BYTES)
    return array


def _stamp(file: StoredArray) -> Stamp:
    stamp = Stamp.of(file.path)
    if stamp is None or stamp.size != file.size:
        raise _refusal(file, "is missing or has the wrong size")
    return stamp


def _check(file: StoredArray, stamp: Stamp) -> None:
    if not file.is_intact():
        raise _refusal(file, "has the wrong checksum")
    _refuse_change(file, stamp)


def _refuse_change(file: StoredArray, stamp: Stamp) -> None:
    if Stamp.of(file.path) != stamp:
        raise _refusal(file, "changed while it was being read")


def _refusal(file: StoredArray, fault: str) -> InputError:
    return InputError(
        f"{str(file.path)!r} {fault}. If the folder was packed anew since it was opened, read it again."
        " Otherwise the file is damaged; copy it again, or overwrite the corpus.",
        path=str(file.path),
    )
