"""The files to pack, each with what shows whether it has changed since."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from .. import _native
from .._errors import InputError
from .._texts.files import TextFile
from .._texts.formats import FileFormat, Reading
from .._texts.reading import find_all
from .._texts.walker import Walker


class Input(NamedTuple):
    path: str
    format: FileFormat
    bytes: int
    modified_ns: int
    encoding: str

    @classmethod
    def of(cls, path: str, format: FileFormat, encoding: str) -> Input:
        status = os.stat(path)
        return cls(path, format, status.st_size, status.st_mtime_ns, encoding)

    @property
    def can_seek(self) -> bool:
        """Whether a place in its text is the same place in the file."""
        return self.encoding == "utf-8" and not _native.is_compressed(self.path)

    def opened(self, field: str, separator: str | None) -> TextFile:
        return TextFile(self.path, Reading(field, separator=separator), self.format, self.encoding)

    def check_unchanged(self) -> None:
        if self != Input.of(self.path, self.format, self.encoding):
            raise InputError(
                f"{self.path!r} changed while it was being packed; pack it when it is complete", path=self.path
            )


def find_inputs(walker: Walker, paths: list[str]) -> list[Input]:
    for path in paths:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise InputError("it is a pipe or a device, from which a run could not resume; save it as a file").at(path)
    return [Input.of(absolute(file.path), file.format, file.encoding) for file in find_all(walker, paths)]


def absolute(path: str) -> str:
    """As `os.path.abspath`, which would name another file where ".." follows a link."""
    parts = Path(path).absolute().parts
    through_dots = max((place + 1 for place, part in enumerate(parts) if part == ".."), default=0)
    if not through_dots:
        return os.path.abspath(path)
    return os.path.join(os.path.realpath(Path(*parts[:through_dots])), *parts[through_dots:])
