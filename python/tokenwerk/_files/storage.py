"""Reading a file whole, and writing one so that it is never seen half written."""

from __future__ import annotations

import os
import stat
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

from .._errors import InputError, LimitError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

FILE_BYTES = 256 << 20
DRAFT_ENDING = ".tmp"


def too_large(source: str, size: int | None = None) -> LimitError:
    problem = f"{source} is over the limit of {FILE_BYTES} bytes for a vocabulary file"
    return LimitError(problem, limit=FILE_BYTES, amount=size, path=source)


def read_local(path: str, opener: Callable[[str, int], int] | None = None) -> bytes:
    with open(path, "rb", opener=opener) as file:
        return read_whole(file, path)


def read_whole(file: BinaryIO, path: str) -> bytes:
    # `read` reserves what it is asked for, so only a pipe or a device, which has no size, is asked for the limit.
    size = os.fstat(file.fileno()).st_size
    if size > FILE_BYTES or len(data := file.read(size or FILE_BYTES + 1)) > FILE_BYTES:
        raise too_large(path, size or None)
    return data


def read_regular(path: str) -> bytes:
    """Reads a file that the user did not name. A pipe in its place is refused, where it could block for ever."""

    def opener(path: str, flags: int) -> int:
        descriptor = os.open(path, flags | getattr(os, "O_NONBLOCK", 0))  # Windows keeps no pipes among its files.
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise InputError(f"{path} is not a regular file", path=path)
        return descriptor

    return read_local(path, opener)


@contextmanager
def _draft(folder: str, data: bytes, like: os.stat_result | None) -> Iterator[str]:
    """A finished file in `folder`, with the owner and mode of `like`. It is removed unless it has been moved."""
    with _spare_name(folder) as draft:
        with _writing(draft, like) as file:
            file.write(data)
        yield draft


@contextmanager
def _spare_name(folder: str) -> Iterator[str]:
    """A hidden path in `folder`. A file that is left there is removed."""
    path = os.path.join(folder, f".{os.urandom(8).hex()}{DRAFT_ENDING}")
    try:
        yield path
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)


@contextmanager
def _writing(draft: str, like: os.stat_result | None) -> Iterator[BinaryIO]:
    """A new file, which at the end is on the disk, with the owner and mode of `like`."""
    mode = 0o666 if like is None else 0o600
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    if like is not None:
        if os.name == "posix":
            # Anyone may keep a group that they are in, and only root another's ownership.
            with suppress(OSError):
                os.chown(draft, -1, like.st_gid)
                os.chown(draft, like.st_uid, -1)
        os.chmod(draft, stat.S_IMODE(like.st_mode))


def _status(path: str) -> os.stat_result | None:
    return os.stat(path) if os.path.exists(path) else None


def write_atomically(path: str, data: bytes, like: os.stat_result | None = None, *, drafts: str = "") -> None:
    """Other processes, which may be writing the same file, see all of it or none.

    It is written first in the folder `drafts`, or else beside `path`.
    """
    with _draft(drafts or os.path.dirname(path), data, like) as draft:
        os.replace(draft, path)


def write_output(path: str, data: bytes) -> None:
    with streaming_output(path) as file:
        file.write(data)


@contextmanager
def streaming_output(path: str) -> Iterator[BinaryIO]:
    """Opens a path that the user named. A link stays a link, a mode stays, and a device or pipe is not replaced."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:
            yield stream
    else:
        with streaming_together([path]) as (file,):
            yield file


def replace_together(folder: str, files: Mapping[str, bytes | None], key: str, placeholder: bytes) -> None:
    """Changes several files of a folder as one, for readers that start from the file `key`. `None` removes a file.

    No system moves several files at once, so `key` holds `placeholder` from before the first change until after the
    last. A process that is killed leaves it there. On an exception, the old files come back.
    """
    os.makedirs(folder, exist_ok=True)
    order = [key, *sorted(files.keys() - {key})]
    paths = {name: os.path.join(folder, name) for name in order}
    with ExitStack() as drafts:

        def drafted(name: str, data: bytes | None) -> tuple[str | None, str]:
            path = paths[name]
            return None if data is None else drafts.enter_context(
                _draft(os.path.dirname(path), data, _status(path))
            ), path

        # All is written before anything moves, so that going back needs no room on the disk.
        old = [drafted(name, read_regular(path) if os.path.exists(path) else None) for name, path in paths.items()]
        new = [drafted(name, files[name]) for name in order]
        closed = drafted(key, placeholder)
        try:
            for step in [closed, *reversed(new)]:
                _move(*step)
        except BaseException:
            # Before the first move there is nothing to undo, and after the last the change is whole.
            if os.path.exists(paths[key]) and read_regular(paths[key]) == placeholder:
                for step in reversed(old):
                    _move(*step)
            raise


@contextmanager
def streaming_together(paths: Sequence[str], outdated: Sequence[str] = ()) -> Iterator[list[BinaryIO]]:
    """Open files of any size, which at the end take the place of `paths`, while those of `outdated` are removed.

    Every old file goes before a new one comes, so the two kinds are never seen together. The last of `paths` is the
    first to go and the last to come: where it is, all are. On an exception, the old files come back. A link among
    `paths` stays a link, and a mode stays.
    """
    targets = [os.path.realpath(path) for path in paths]
    folders = [os.path.dirname(target) for target in targets]
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    with ExitStack() as spares:
        drafts = [spares.enter_context(_spare_name(folder)) for folder in folders]
        with ExitStack() as files:
            likes = map(_status, targets)
            yield [files.enter_context(_writing(draft, like)) for draft, like in zip(drafts, likes, strict=True)]
        old = [path for path in [*reversed(targets), *outdated] if os.path.lexists(path)]
        if len(targets) == 1 and old == targets:
            os.replace(drafts[0], targets[0])
            return
        going = [(path, spares.enter_context(_spare_name(os.path.dirname(path)))) for path in old]
        begun = []
        try:
            for source, target in [*going, *zip(drafts, targets, strict=True)]:
                begun.append((source, target))
                os.replace(source, target)
                # Otherwise a loss of power could keep a later move and lose this one.
                sync_folder(os.path.dirname(target) or os.curdir)
        except BaseException:
            for source, target in reversed(begun):
                if not os.path.lexists(source):
                    os.replace(target, source)
            raise


def sync_folder(path: str | os.PathLike[str]) -> None:
    import errno

    # Windows cannot open a folder, and some network file systems cannot sync one.
    if os.name != "nt":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def _move(draft: str | None, path: str) -> None:
    if draft is not None:
        os.replace(draft, path)
    elif os.path.lexists(path):
        os.remove(path)
