"""The names and sizes in a packed corpus. docs/corpora.md promises them to users."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

FORMAT = "tokenwerk-corpus"
VERSION = 1
MANIFEST = "manifest.json"
# The folder that holds the state of a run until the manifest is written.
UNFINISHED = "pack.unfinished"
ARRAYS = ("ids", "offsets", "records")
ARRAY_FILE = re.compile(rf"shard-\d+-\d+\.({'|'.join(ARRAYS)})\.npy")
HEADER_BYTES = 128

Json = dict[str, Any]


def shard_name(unit: int, number: int) -> str:
    return f"shard-{unit:06}-{number:04}"


def array_path(folder: Path, shard: str, array: str) -> Path:
    return folder / f"{shard}.{array}.npy"


def damaged_file(folder: Path, shard: Json, dtype: str) -> Path | None:
    """A file of this shard that is missing or has the wrong size, if there is one."""
    id_bytes = {"uint16": 2, "uint32": 4}[dtype]
    sizes = shard["tokens"] * id_bytes, (shard["documents"] + 1) * 8, shard["documents"] * 8
    for array, size in zip(ARRAYS, sizes, strict=True):
        path = array_path(folder, shard["name"], array)
        if not path.is_file() or path.stat().st_size != HEADER_BYTES + size:
            return path
    return None


def load_manifest(folder: Path) -> Json | None:
    """The folder's manifest, or `None` if it has none of this format."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, RecursionError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        return None
    if manifest.get("version") != VERSION:
        raise ValueError(f"{str(folder)!r} has version {manifest.get('version')!r} of the format; upgrade tokenwerk")
    return manifest
