"""Finds the files that paths, folders and globs name."""

from __future__ import annotations

import errno
import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from .. import _native

StrPath = str | os.PathLike[str]
Format = Literal["text", "jsonl", "parquet"]


class Input(NamedTuple):
    path: str
    format: Format
    bytes: int
    modified_ns: int

    @classmethod
    def of(cls, path: str, format: Format | None) -> Input:
        status = os.stat(path)
        if not os.path.isfile(path):
            raise ValueError(f"{path!r} is a pipe or a device, from which a run could not resume; save it as a file")
        if format is None and path.lower().endswith((".parquet", ".pq")):
            format = "parquet"
        format = format or ("jsonl" if _native.is_json_lines(path) else "text")
        return cls(path, format, status.st_size, status.st_mtime_ns)

    def check_unchanged(self) -> None:
        if self != Input.of(self.path, self.format):
            raise ValueError(f"{self.path!r} changed while it was being packed; pack it when it is complete")


def find_inputs(paths: StrPath | Iterable[StrPath], format: Format | None, out: StrPath) -> list[Input]:
    """The files in the order of `paths`, and by name within a folder or glob. What lies in `out` is left out."""
    if format not in (None, *get_args(Format)):
        raise ValueError(f"the format is {format!r}; pass one of {', '.join(get_args(Format))}")
    inputs: list[Input] = []
    inside_out = os.path.join(_absolute(out), "")
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        named = os.fspath(path)
        matches = [named] if os.path.lexists(named) else glob.glob(named, recursive=True)
        if not matches:
            raise FileNotFoundError(errno.ENOENT, "No file or folder matches", named)
        found = {file for match in matches for file in _walk(_absolute(match), (os.path.realpath(out),))}
        files = sorted((file for file in found if not file.startswith(inside_out)), key=lambda f: f.split(os.sep))
        if not files:
            raise ValueError(f"{named!r} has no files to pack outside the output folder")
        inputs += (Input.of(file, format) for file in files)
    if not inputs:
        raise ValueError("there is nothing to pack; name at least one file, folder or glob")
    return inputs


def _absolute(path: StrPath) -> str:
    """As `os.path.abspath`, which would name another file where ".." follows a link."""
    parts = Path(path).absolute().parts
    through_dots = max((place + 1 for place, part in enumerate(parts) if part == ".."), default=0)
    if not through_dots:
        return os.path.abspath(path)
    return os.path.join(os.path.realpath(Path(*parts[:through_dots])), *parts[through_dots:])


def _walk(path: str, barred: tuple[str, ...]) -> Iterator[str]:
    """Follows links, except into the `barred` folders, which include those that the walk is already inside."""
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in barred:
        for name in os.listdir(path):
            # Spark and Hadoop leave an empty _SUCCESS beside their output.
            if not name.startswith(".") and name != "_SUCCESS":
                yield from _walk(os.path.join(path, name), (*barred, real))
