"""Finds the files that paths, folders and globs name, and decides which of them are read."""

from __future__ import annotations

import errno
import os
import re
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from .._errors import ArgumentError, Error, InputError, Keyword
from .._results import LeftOut
from .files import TextFile, blocks_of, stop
from .formats import DOCUMENTS, RECORDS, NotText, Reading
from .ignoring import Ignoring, parents

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from .files import OnError

# What people and programs put beside a data set: a README, a licence, and the markers of Spark, Dask and `datasets`.
_BESIDE_RECORDS = (
    r"(?i)(readme|licen[cs]e(-\w+)?|copying|notice)(\.(md|txt|rst))?|readme[-._]\w+\.(md|txt|rst)"
    r"|_(committed|started)_.*|_(common_)?metadata|dataset_infos?\.json"
)
# Spark keeps what it has not committed, and its own notes, in these folders.
_WRITERS_FOLDERS = frozenset(["_temporary", "_spark_metadata"])
_THUNDERBIRDS_FILES = "msgFilterRules.dat", "popstate.dat", "filterlog.html"
_MAILDIR_INDEXES = "dovecot", "courier", "subscriptions", "maildirfolder", "maildirsize"
_FINISHED_MARKER = "_SUCCESS"
_LEADS_OUT = "it is a link that leads out of the folder, which only a glob or its own name follows"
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
        own_files: Iterable[tuple[os.stat_result, str]] = (),
        on_error: OnError = stop,
        on_left_out: Callable[[LeftOut], None] | None = None,
    ) -> None:
        """The job must not read the folder `output`, to which it writes, or `own_files`, each for the reason given.

        A part of a file that is left out, such as an attachment, shows only when the file is read. It then goes to
        `on_left_out`, or else to `left_out`.
        """
        self.reading = reading.checked()
        self.left_out: list[LeftOut] = []
        self._ignoring = Ignoring(exclude, gitignore)
        self._output = output and os.path.join(os.path.realpath(output), "")
        self._own_files = list(own_files)
        self._on_error = on_error
        self._on_left_out = on_left_out or self.left_out.append
        self._taken: set[str] = set()
        self._unlisted: set[str] = set()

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
        # A glob can match a link that the walk of a folder above it has left out.
        read = {file.path for file in files}
        self.left_out[listed:] = sorted(
            {each for each in self.left_out[listed:] if each.path not in read}, key=_by_name
        )
        return files

    def piped(self, name: str, blocks: Iterator[bytes]) -> TextFile:
        return TextFile.piped(name, self.reading, blocks)._replace(on_left_out=self._on_left_out)

    def check_used(self, files: list[TextFile]) -> None:
        """Refuses to find nothing, and an option that none of the files has a use for."""
        formats = {file.format for file in files}
        if not files:
            reasons = "; ".join(f"{path}: {reason}" for path, reason in self.left_out[:3])
            raise ArgumentError(f"the input has no files of text to read{reasons and f' ({reasons})'}")
        if self.reading.separator is not None and "text" not in formats:
            raise ArgumentError(
                "a separator cuts text files, and no input is one; leave ",
                Keyword("separator"),
                " out, or pass ",
                Keyword('format="text"'),
            )
        if self.reading.extract and formats.isdisjoint(DOCUMENTS - RECORDS):
            raise ArgumentError(
                Keyword("extract"), " is for web pages, and no input ends in .html or .htm; leave it out"
            )
        if self.reading.field is not None and formats.isdisjoint(RECORDS):
            raise ArgumentError(
                "a field is named, but no input is JSON, Parquet or a table; leave ",
                Keyword("field"),
                " out, or set the format with an ending such as .jsonl or .csv",
            )

    def _named(self, path: str) -> list[TextFile]:
        os.stat(path)  # Raises for a link that leads nowhere.
        if not os.path.isfile(path):
            return [self.piped(path, blocks_of(path))]
        real = os.path.realpath(path)
        if self._is_output(real):
            self.left_out.append(LeftOut(path, "it lies in the output folder"))
            return []
        if self._ignoring.excludes_named(path):
            return []
        return self._identified(_Found(path, real), is_named=True)

    def _glob(self, pattern: str) -> Iterator[_Found]:
        """Python's `glob` would pass over a folder that it may not list in silence, and go round loops of links."""
        from fnmatch import fnmatch

        root = os.path.dirname(re.split(r"[*?[]", pattern)[0])
        parts = [part for part in pattern.removeprefix(root).replace(os.sep, "/").split("/") if part]
        parts += ["*"] * (parts[-1:] == ["**"])
        # Each is a path, and how many parts of the pattern it has matched.
        waiting, has_match, crossed = deque([(root, 0)]), False, set[tuple[str, int]]()
        while waiting:
            path, matched = waiting.popleft()
            if matched == len(parts):
                has_match = True
                # After `**/*`, all that is in a folder matches by itself.
                if os.path.isdir(path) and parts[-2:] != ["**", "*"]:
                    yield from self._walk(path, may_be_empty=True)
                elif not os.path.isdir(path) and not self._is_output(real := os.path.realpath(path)):
                    yield _Found(path, real, os.path.islink(path))
            elif not os.path.isdir(path or os.curdir):
                continue
            elif (part := parts[matched]) == "**":
                if (visit := (os.path.realpath(path), matched)) not in crossed:
                    crossed.add(visit)
                    below = [each for each in self._listed(path, root) if _is_further_folder(each, root)]
                    waiting += [(path, matched + 1), *((each, matched) for each in sorted(below))]
            elif re.search(r"[*?[]", part):
                listed = self._listed(path, root, with_hidden=part.startswith("."))
                waiting += [(each, matched + 1) for each in listed if fnmatch(os.path.basename(each), part)]
            elif self._is_there(inner := os.path.join(path, part), root):
                waiting.append((inner, matched + 1))
        if not has_match:
            raise FileNotFoundError(errno.ENOENT, "there is no such file or folder", pattern)

    def _walk(self, root: str, *, may_be_empty: bool = False) -> Iterator[_Found]:
        """All below a folder, but for what is hidden or excluded. A link to a file within the folder is followed."""
        real_root, waiting = os.path.join(os.path.realpath(root), ""), [root]
        if not may_be_empty and all(name.startswith(".") for name in os.listdir(root)):
            raise InputError("the folder has no files, or only hidden ones. Name another folder, or a file").at(root)
        while waiting:
            for path in self._listed(waiting.pop(), root):
                is_link = os.path.islink(path)
                real = os.path.realpath(path) if is_link else real_root + path.removeprefix(root).lstrip(os.sep)
                if self._is_output(real):
                    continue
                if not is_link and os.path.isdir(path):
                    waiting.append(path)
                elif not os.path.join(real, "").startswith(real_root):
                    self.left_out.append(LeftOut(path, _LEADS_OUT))
                else:
                    yield _Found(path, real, is_link)

    def _listed(self, folder: str, root: str, *, with_hidden: bool = False) -> list[str]:
        """The paths in a folder that are not passed over."""
        try:
            entries = list(os.scandir(folder or os.curdir))
        except OSError as error:
            self._report_once(error)
            return []
        if not with_hidden:
            # The names of a Maildir's folders begin with a dot.
            entries = [each for each in entries if not each.name.startswith(".") or _is_maildir(each.path)]
        paths = ((os.path.join(folder, entry.name), entry.is_dir(follow_symlinks=False)) for entry in entries)
        return [path for path, is_folder in paths if not self._ignoring.passes_over(path, root, is_folder)]

    def _is_there(self, path: str, root: str) -> bool:
        try:
            os.lstat(path)
        except FileNotFoundError:
            return False
        except OSError as error:
            self._report_once(error)
            return False
        return not self._ignoring.passes_over(path, root, os.path.isdir(path))

    def _report_once(self, error: OSError) -> None:
        """A glob can come to one folder several times."""
        if error.filename not in self._unlisted:
            self._unlisted.add(error.filename)
            self._on_error(error)

    def _choose(self, found: Iterable[_Found]) -> list[TextFile]:
        files: list[TextFile] = []
        beside: list[_Found] = []
        # A file is read under its own name, and not under that of a link to it.
        for each in sorted(set(found), key=lambda each: (each.is_link, _by_name(each))):
            if (name := os.path.basename(each.path)) == _FINISHED_MARKER:
                self.left_out.append(LeftOut(each.path, "it only marks its folder as finished"))
            elif os.path.lexists(each.real) and not os.path.isfile(each.real):
                kind = "a link to a folder" if os.path.isdir(each.real) else "no regular file"
                self.left_out.append(LeftOut(each.path, f"it is {kind}"))
            elif _is_mail_programs(each.path, name):
                self.left_out.append(LeftOut(each.path, "it is a mail program's own file"))
            elif re.fullmatch(_BESIDE_RECORDS, name) or not _WRITERS_FOLDERS.isdisjoint(_by_name(each)):
                beside.append(each)
            else:
                files += self._identified(each, is_named=False)
        only_records = _folders_of_records(files) if beside else {}
        for each in beside:
            if next((only_records[folder] for folder in parents(each.path) if folder in only_records), False):
                self.left_out.append(LeftOut(each.path, "it describes a folder of records"))
            else:
                files += self._identified(each, is_named=False)
        return sorted(files, key=_by_name)

    def _identified(self, found: _Found, *, is_named: bool) -> list[TextFile]:
        if found.real in self._taken:
            self.left_out.append(LeftOut(found.path, _READ_ALREADY))
            return []
        try:
            if not os.path.lexists(found.real):
                raise InputError("it is a link that leads nowhere. Mend it, or leave it out").at(found.path)
            for status, reason in self._own_files:
                if os.path.samestat(os.stat(found.real), status):
                    self.left_out.append(LeftOut(found.path, reason))
                    return []
            file = TextFile.of(found.path, self.reading, is_named=is_named)
        except NotText as found_instead:
            self.left_out.append(LeftOut(found.path, str(found_instead)))
            return []
        except (Error, OSError) as error:
            self._on_error(error)
            return []
        self._taken.add(found.real)
        return [file._replace(on_left_out=self._on_left_out)]

    def _is_output(self, real: str) -> bool:
        return bool(self._output and os.path.join(real, "").startswith(self._output))


def _is_mail_programs(path: str, name: str) -> bool:
    """Thunderbird keeps an index beside each mailbox, and a server its own at the top of a Maildir."""
    if name in _THUNDERBIRDS_FILES or (name.endswith(".msf") and os.path.exists(path.removesuffix(".msf"))):
        return True
    return name.startswith(_MAILDIR_INDEXES) and _is_maildir(os.path.dirname(path))


def _is_maildir(folder: str) -> bool:
    return all(os.path.isdir(os.path.join(folder, name)) for name in ("cur", "new"))


def _is_further_folder(path: str, root: str) -> bool:
    """Whether it is a folder, other than a link to one that a search from `root` reaches under its own name."""
    if not os.path.isdir(path) or not os.path.islink(path):
        return os.path.isdir(path)
    real, real_root = (os.path.join(os.path.realpath(each), "") for each in (path, root))
    return not real.startswith(real_root) or any(name.startswith(".") for name in real[len(real_root) :].split(os.sep))


def _by_name(file: TextFile | LeftOut | _Found) -> list[str]:
    return file.path.split(os.sep)


def _folders_of_records(files: list[TextFile]) -> dict[str, bool]:
    """For each folder that has some of these files at any depth, whether they all hold records."""
    only_records: dict[str, bool] = {}
    # Spark leaves empty parts, which show no format.
    for file in (file for file in files if os.path.getsize(file.path)):
        for folder in parents(file.path):
            only_records[folder] = only_records.get(folder, True) and file.format in RECORDS
    return only_records
