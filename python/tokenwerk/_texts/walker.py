"""Finds the files that paths, folders and globs name, and decides which of them are read."""

from __future__ import annotations

import errno
import os
import re
from typing import TYPE_CHECKING, NamedTuple

from .. import _arguments, _native
from .._errors import ArgumentError, Error, InputError, Keyword
from .._results import LeftOut
from .files import TextFile, blocks_of, stop
from .formats import NotText, Reading

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .files import OnError

# What people and programs put beside a data set: a README, a licence, and the markers of Spark, Dask and `datasets`.
_BESIDE_RECORDS = (
    r"(?i)(readme([-._]\w+)?|licen[cs]e(-\w+)?|copying|notice)(\.(md|txt|rst))?"
    r"|_(committed|started)_.*|_(common_)?metadata|dataset_infos?\.json"
)
_FINISHED_MARKER = "_SUCCESS"
_NOT_TEXT = "it is not text"
_READ_ALREADY = "the same file is read under another name or argument"


class _Found(NamedTuple):
    path: str
    # The path with every link resolved, which is the same for two names of one file.
    real: str
    is_link: bool = False


class Walker:
    """It remembers what it has found, so that no file is read twice. `left_out` lists what it has passed over."""

    def __init__(
        self,
        reading: Reading,
        exclude: str | Iterable[str] = (),
        gitignore: bool = False,
        *,
        output: str | None = None,
        on_error: OnError = stop,
    ) -> None:
        """`output` is a folder that the job writes to, and so must not read."""
        self.reading = reading.checked()
        self.left_out: list[LeftOut] = []
        globs = [exclude] if isinstance(exclude, str) else _arguments.several(exclude, "exclude")
        patterns = [_arguments.text(glob, "exclude").replace(os.sep, "/").removeprefix("./") for glob in globs]
        self._exclude = _native.Globs(patterns) if patterns else None
        self._gitignore = gitignore
        self._output = output and os.path.join(os.path.realpath(output), "")
        self._on_error = on_error
        self._taken: set[str] = set()

    def find(self, path: str) -> list[TextFile]:
        """The files of one path, in order of name."""
        listed = len(self.left_out)
        try:
            if not os.path.lexists(path):
                files = self._choose(self._glob(path))
            elif os.path.isdir(path):
                files = self._choose(self._walk(path))
            else:
                files = self._named(path)
        except (Error, OSError) as error:
            self._on_error(error)
            files = []
        self.left_out[listed:] = sorted(self.left_out[listed:], key=_by_name)
        return files

    def check_used(self, files: list[TextFile]) -> None:
        """Refuses to find nothing, and an option that none of the files has a use for."""
        formats = {file.format for file in files}
        if not files:
            reasons = "; ".join(f"{path}: {reason}" for path, reason in self.left_out[:3])
            raise ArgumentError(f"the input has no files of text to read{reasons and f' ({reasons})'}. Name others")
        if self.reading.separator is not None and "text" not in formats:
            raise ArgumentError(
                "a separator cuts text files, and no input is one; leave ",
                Keyword("separator"),
                " out, or pass ",
                Keyword('format="text"'),
            )
        if self.reading.field is not None and formats == {"text"}:
            raise ArgumentError(
                "a field is named, but no input is JSON or Parquet; leave ", Keyword("field"), " out, or set the format"
            )

    def _named(self, path: str) -> list[TextFile]:
        os.stat(path)  # Raises for a link that leads nowhere.
        if not os.path.isfile(path):
            return [TextFile.piped(path, self.reading, blocks_of(path))]
        real = os.path.realpath(path)
        if self._is_output(real) or self._is_excluded_below(os.path.dirname(path) if os.path.isabs(path) else "", path):
            return []
        return self._identified(_Found(path, real), is_named=True)

    def _glob(self, pattern: str) -> Iterator[_Found]:
        import glob

        if not (matches := sorted(glob.glob(pattern, recursive=True))):
            raise FileNotFoundError(errno.ENOENT, "there is no such file or folder", pattern)
        root = os.path.dirname(re.split(r"[*?[]", pattern)[0])
        rules, walked = self._rules(root), set[str]()
        for path in matches:
            # `**` gives a folder and also all that is in it.
            if not walked.isdisjoint(_parents(path)) or self._is_excluded_below(root, path):
                continue
            is_folder = os.path.isdir(path)
            if rules and rules.matches(os.path.relpath(path, root or os.curdir), is_folder):
                continue
            if is_folder:
                walked.add(path.rstrip(os.sep))
                yield from self._walk(path, may_be_empty=True)
            elif not self._is_output(real := os.path.realpath(path)):
                yield _Found(path, real, os.path.islink(path))

    def _walk(self, root: str, *, may_be_empty: bool = False) -> Iterator[_Found]:
        """All below a folder, but for what is hidden or excluded. A link to a file within the folder is followed."""
        real_root, rules = os.path.join(os.path.realpath(root), ""), self._rules(root)
        waiting, is_empty = [""], True
        while waiting:
            folder = waiting.pop()
            try:
                entries = list(os.scandir(os.path.join(root, folder)))
            except OSError as error:
                self._on_error(error)
                continue
            for entry in entries:
                inner, is_folder = os.path.join(folder, entry.name), entry.is_dir(follow_symlinks=False)
                real = os.path.realpath(entry.path) if entry.is_symlink() else real_root + inner
                if entry.name.startswith(".") or self._is_output(real):
                    continue
                is_empty = False
                if self._is_excluded(is_folder, inner, entry.path) or (rules and rules.matches(inner, is_folder)):
                    continue
                if is_folder:
                    waiting.append(inner)
                elif not os.path.join(real, "").startswith(real_root):
                    self.left_out.append(LeftOut(entry.path, "it is a link that leads out of the folder"))
                else:
                    yield _Found(entry.path, real, entry.is_symlink())
        if is_empty and not may_be_empty:
            raise InputError("the folder has no files. Name another folder, or a file").at(root)

    def _choose(self, found: Iterable[_Found]) -> list[TextFile]:
        files: list[TextFile] = []
        beside: list[_Found] = []
        # A file is read under its own name, and not under that of a link to it.
        for each in sorted(found, key=lambda each: (each.is_link, _by_name(each))):
            if (name := os.path.basename(each.path)) == _FINISHED_MARKER:
                self.left_out.append(LeftOut(each.path, "it only marks its folder as finished"))
            elif re.fullmatch(_BESIDE_RECORDS, name):
                beside.append(each)
            elif os.path.lexists(each.real) and not os.path.isfile(each.real):
                kind = "a link to a folder" if os.path.isdir(each.real) else "no regular file"
                self.left_out.append(LeftOut(each.path, f"it is {kind}"))
            else:
                files += self._identified(each, is_named=False)
        only_records = _folders_of_records(files) if beside else {}
        for each in beside:
            if next((only_records[folder] for folder in _parents(each.path) if folder in only_records), False):
                self.left_out.append(LeftOut(each.path, "it describes a folder of records"))
            elif os.path.isfile(each.real):
                files += self._identified(each, is_named=False)
        return sorted(files, key=_by_name)

    def _identified(self, found: _Found, *, is_named: bool) -> list[TextFile]:
        if found.real in self._taken:
            self.left_out.append(LeftOut(found.path, _READ_ALREADY))
            return []
        try:
            file = TextFile.of(found.path, self.reading, is_named=is_named)
        except (Error, OSError) as error:
            if isinstance(error, NotText) and not is_named:
                self.left_out.append(LeftOut(found.path, _NOT_TEXT))
            else:
                self._on_error(error)
            return []
        self._taken.add(found.real)
        return [file]

    def _rules(self, folder: str) -> _native.Gitignore | None:
        if not self._gitignore:
            return None
        real = os.path.realpath(folder)
        in_repository = any(os.path.exists(os.path.join(each, ".git")) for each in (real, *_parents(real)))
        return _native.Gitignore(real, in_repository)

    def _is_output(self, real: str) -> bool:
        return bool(self._output and os.path.join(real, "").startswith(self._output))

    def _is_excluded(self, is_folder: bool, inner: str, written: str) -> bool:
        """A glob may start at the folder that was named, or where the path as it was written starts."""
        if self._exclude is None:
            return False
        from_start = os.path.splitdrive(os.path.normpath(written))[1].lstrip(os.sep)
        return self._exclude.matches(inner, is_folder) or self._exclude.matches(from_start, is_folder)

    def _is_excluded_below(self, root: str, path: str) -> bool:
        """Whether the path is excluded, or one of the folders that lead to it from `root`."""
        return self._exclude is not None and any(
            self._is_excluded(os.path.isdir(each), os.path.relpath(each, root or os.curdir), each)
            for each in (path, *_parents(path))
            if len(each) > len(root)
        )


def _by_name(file: TextFile | LeftOut | _Found) -> list[str]:
    return file.path.split(os.sep)


def _parents(path: str) -> Iterator[str]:
    """The folders above a path, from the nearest."""
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def _folders_of_records(files: list[TextFile]) -> dict[str, bool]:
    """For each folder that has some of these files at any depth, whether they all hold records."""
    only_records: dict[str, bool] = {}
    for file in files:
        for folder in _parents(file.path):
            only_records[folder] = only_records.get(folder, True) and file.format != "text"
    return only_records
