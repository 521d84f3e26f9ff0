"""The names and sizes in a packed corpus. docs/corpora.md promises them to users."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from .. import _native
from .._errors import ArgumentError, Keyword, UnsupportedError

FORMAT = "tokenwerk-corpus"
VERSION = 2
# Version 1 has the same keys. Its paths are absolute, and its reasons for skipping may quote a record.
_READABLE_VERSIONS = (1, VERSION)
MANIFEST = "manifest.json"
# The folder that holds the state of a run until the manifest is written.
UNFINISHED = "pack.unfinished"
ARRAYS = ("ids", "offsets", "records")
CHAT_ARRAYS = (*ARRAYS, "mask")
ARRAY_FILE = re.compile(rf"shard-\d+-\d+\.({'|'.join(CHAT_ARRAYS)})\.npy")
HEADER_BYTES = 128

Json = dict[str, Any]


def shard_name(unit: int, number: int) -> str:
    return f"shard-{unit:06}-{number:04}"


def array_path(folder: Path, shard: str, array: str) -> Path:
    return folder / f"{shard}.{array}.npy"


class StoredArray(NamedTuple):
    """One file of a shard, as the manifest describes it."""

    path: Path
    dtype: str
    size: int
    crc32: str

    def is_intact(self) -> bool:
        """Reads all of the file."""
        if not self.path.is_file() or self.path.stat().st_size != self.size:
            return False
        crc = 0
        with open(self.path, "rb") as file:
            while block := file.read(256 << 10):
                crc = _native.crc32(block, crc)
        return f"{crc:08x}" == self.crc32


def stored_arrays(folder: Path, shard: Json, dtype: str) -> dict[str, StoredArray]:
    def stored(array: str, kind: str, items: int) -> StoredArray:
        code, width = {"uint16": ("<u2", 2), "uint32": ("<u4", 4), "int64": ("<i8", 8), "bool": ("|b1", 1)}[kind]
        path = array_path(folder, shard["name"], array)
        return StoredArray(path, code, HEADER_BYTES + items * width, shard["crc32"][array])

    if not ARRAY_FILE.fullmatch(f"{shard['name']}.ids.npy"):
        raise KeyError(shard["name"])
    return {
        "ids": stored("ids", dtype, shard["tokens"]),
        "offsets": stored("offsets", "int64", shard["documents"] + 1),
        "records": stored("records", "int64", shard["documents"]),
        **({"mask": stored("mask", "bool", shard["tokens"])} if "mask" in shard["crc32"] else {}),
    }


def no_masks() -> ArgumentError:
    return ArgumentError("this is a corpus of texts, which has no masks; pack chats with ", Keyword("chat=True"))


def load_manifest(folder: Path) -> Json | None:
    """The folder's manifest, or `None` if it has none of this format."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, RecursionError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        return None
    if manifest.get("version") not in _READABLE_VERSIONS:
        raise UnsupportedError(
            f"{str(folder)!r} has version {manifest.get('version')!r} of the format; upgrade tokenwerk"
        )
    return manifest
