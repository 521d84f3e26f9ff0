"""How a manifest names its inputs: by the way that leads to them from the output folder."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path


def stored_paths(folder: Path, paths: list[str]) -> list[str]:
    """The names of the files at these absolute paths, for the manifest in `folder`."""
    real_path = cache(os.path.realpath)

    def stored(path: str) -> str:
        try:
            shared = os.path.commonpath([folder, path])
            # ".." leads out of where a folder really is. Links on the way down to the input stay as they were named.
            target = os.path.join(real_path(shared), os.path.relpath(path, shared))
            return os.path.relpath(target, real_path(os.fspath(folder))).replace(os.sep, "/")
        except ValueError:
            # On Windows, no relative path leads to another drive.
            return path

    return [stored(path) for path in paths]


def absolute_path(real_folder: str, stored: str) -> str:
    """The path that a manifest's name stands for. Those of version 1 are absolute already."""
    return stored if os.path.isabs(stored) else os.path.normpath(os.path.join(real_folder, stored))
