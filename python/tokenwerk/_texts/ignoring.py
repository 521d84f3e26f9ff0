"""The files and folders that the user wants passed over: by globs of their own, or by .gitignore files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from .. import _arguments, _native


class Ignoring:
    def __init__(self, exclude: str | Iterable[str], gitignore: bool) -> None:
        globs = [exclude] if isinstance(exclude, str) else _arguments.several(exclude, "exclude")
        patterns = [_arguments.text(glob, "exclude").replace(os.sep, "/").removeprefix("./") for glob in globs]
        self._exclude = _native.Globs(patterns, is_strict=True) if patterns else None
        self._gitignore = gitignore
        self._rules: dict[str, list[tuple[str, _native.Globs]]] = {}

    def passes_over(self, path: str, root: str, is_folder: bool) -> bool:
        """`path` was found below `root`, and none of the folders between the two is passed over."""
        return self._is_excluded(path, root, is_folder) or (self._gitignore and self._is_ignored(path, is_folder))

    def excludes_named(self, path: str) -> bool:
        """A file that is named is read whatever Git thinks of it. But the shell may have named it, by a glob."""
        folders = [] if os.path.isabs(path) else parents(path)
        return self._is_excluded(path, "", False) or any(self._is_excluded(each, "", True) for each in folders if each)

    def _is_excluded(self, path: str, root: str, is_folder: bool) -> bool:
        """A glob may start at the folder that was named, at the working folder, or at the top of the file system."""
        if self._exclude is None:
            return False
        spellings = path.removeprefix(root), os.path.normpath(path), os.path.abspath(path)
        return any(self._exclude.matches(os.path.splitdrive(each)[1].lstrip(os.sep), is_folder) for each in spellings)

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        path = os.path.abspath(path)
        rules = self._rules_in(os.path.dirname(path))
        verdicts = (globs.matches(path.removeprefix(folder).lstrip(os.sep), is_folder) for folder, globs in rules)
        return next((verdict for verdict in verdicts if verdict is not None), False)

    def _rules_in(self, folder: str) -> list[tuple[str, _native.Globs]]:
        """The .gitignore files that hold in a folder, from the nearest to the one at the top of its repository."""
        if folder not in self._rules:
            file, above = os.path.join(folder, ".gitignore"), os.path.dirname(folder)
            own = [(folder, _read_gitignore(file))] if os.path.isfile(file) else []
            is_top = above == folder or os.path.exists(os.path.join(folder, ".git"))
            self._rules[folder] = own + ([] if is_top else self._rules_in(above))
        return self._rules[folder]


def _read_gitignore(path: str) -> _native.Globs:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        # To Git a brace is a character like any other, where the matcher would read `{a,b}` as a choice.
        text = re.sub(r"(\\.|\[[^]\n]*\])|[{}]", lambda found: found[1] or rf"\{found[0]}", file.read())
    return _native.Globs(text.split("\n"), is_strict=False)


def parents(path: str) -> list[str]:
    """The folders above a path, from the nearest."""
    above = []
    while (parent := os.path.dirname(path)) != path:
        above.append(path := parent)
    return above
