"""Reading, writing, downloading and caching files."""

from __future__ import annotations

import os
import stat
import time
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from ._deadline import Deadline

FILE_BYTES = 256 << 20
# Seconds to wait for a connection, and then for each part of the answer.
TIMEOUTS = (3.0, 10.0)
# Seconds before each further attempt.
PAUSES = (0.25, 1.0)
# A host that has not answered at all for this many seconds gets no further attempt.
PATIENCE = 5.0


def check_hash(data: bytes, expected_hash: str) -> bool:
    """Whether `data` has this SHA-256, given in hexadecimal."""
    import hashlib

    return hashlib.sha256(data).hexdigest() == expected_hash.lower()


def mismatch(source: str, data: bytes, expected_hash: str) -> ValueError:
    if check_hash(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"), expected_hash):
        cause = "It was saved with CRLF line ends or a byte-order mark, as Git and editors on Windows may do"
    else:
        cause = "It is damaged, or another file"
    return ValueError(f"Hash mismatch: {source} lacks the SHA-256 {expected_hash}. {cause}. Get an unchanged copy.")


def _too_large(source: str) -> ValueError:
    return ValueError(f"{source} is over the limit of {FILE_BYTES} bytes for a vocabulary file")


def read_local(path: str, opener: Callable[[str, int], int] | None = None) -> bytes:
    with open(path, "rb", opener=opener) as file:
        # `read` reserves what it is asked for, so only a pipe or a device, which has no size, is asked for the limit.
        size = os.fstat(file.fileno()).st_size
        if size > FILE_BYTES or len(data := file.read(size or FILE_BYTES + 1)) > FILE_BYTES:
            raise _too_large(path)
    return data


def read_regular(path: str) -> bytes:
    """Reads a file that the user did not name. A pipe in its place is refused, where it could block for ever."""

    def opener(path: str, flags: int) -> int:
        descriptor = os.open(path, flags | getattr(os, "O_NONBLOCK", 0))  # Windows keeps no pipes among its files.
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise ValueError(f"{path} is not a regular file")
        return descriptor

    return read_local(path, opener)


@contextmanager
def _draft(path: str, data: bytes, like: os.stat_result | None) -> Iterator[str]:
    """A finished file beside `path`, with the owner and mode of `like`. It is removed unless it has been moved."""
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")
    mode = 0o666 if like is None else 0o600
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if like is not None:
            if os.name == "posix":
                # Anyone may keep a group that they are in, and only root another's ownership.
                with suppress(OSError):
                    os.chown(draft, -1, like.st_gid)
                    os.chown(draft, like.st_uid, -1)
            os.chmod(draft, stat.S_IMODE(like.st_mode))
        yield draft
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(draft)


def _status(path: str) -> os.stat_result | None:
    return os.stat(path) if os.path.exists(path) else None


def write_atomically(path: str, data: bytes, like: os.stat_result | None = None) -> None:
    """Other processes, which may be writing the same file, see all of it or none."""
    with _draft(path, data, like) as draft:
        os.replace(draft, path)


def write_output(path: str, data: bytes) -> None:
    """Writes to a path that the user named. A link stays a link, a mode stays, and a device or pipe is not replaced."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:
            stream.write(data)
    else:
        target = os.path.realpath(path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        write_atomically(target, data, _status(target))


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
            return None if data is None else drafts.enter_context(_draft(path, data, _status(path))), path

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


def _move(draft: str | None, path: str) -> None:
    if draft is not None:
        os.replace(draft, path)
    elif os.path.lexists(path):
        os.remove(path)


def offline() -> bool:
    """Whether the user has forbidden the network."""
    return os.environ.get("TOKENWERK_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off")


def download(url: str) -> bytes:
    """Fails as tiktoken does, with the exceptions of `requests`, which are all `OSError`s."""
    import requests

    from ._deadline import Deadline

    if offline():
        raise requests.ConnectionError(f"TOKENWERK_OFFLINE forbids downloading {url}")
    deadline = Deadline(url, requests.Timeout)
    return deadline.run(lambda: _get(url, deadline))


def _get(url: str, deadline: Deadline) -> bytes:
    import requests

    pauses, start = iter(PAUSES), time.monotonic()
    while True:
        deadline.check()
        response = None
        try:
            with requests.get(url, timeout=TIMEOUTS, stream=True) as response:
                response.raise_for_status()
                data = bytearray()
                for part in response.iter_content(1 << 14):
                    deadline.check()
                    data += part
                    if len(data) > FILE_BYTES:
                        raise _too_large(url)
                return bytes(data)
        except requests.RequestException:
            if response is None:
                hopeless = time.monotonic() - start > PATIENCE
            else:
                hopeless = 400 <= response.status_code < 500 and response.status_code not in (408, 429)
            pause = next(pauses, None)
            if hopeless or pause is None:
                raise
            time.sleep(pause)


def _chosen_cache_folder() -> str | None:
    return os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))


def cache_path(url: str) -> str | None:
    """Where tiktoken's cache keeps the file from `url`, unless an empty variable has turned caching off.

    Other users may write there, so only a file with a known hash is read from it.
    """
    import hashlib

    folder = _chosen_cache_folder()
    if folder is None:
        import tempfile

        folder = os.path.join(tempfile.gettempdir(), "data-gym-cache")
    return os.path.join(folder, hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()) if folder else None


def _private_cache_path(url: str) -> str | None:
    """Where a file that has no hash is kept: in a folder that only this user can enter, or nowhere."""
    shared, home = cache_path(url), os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if shared is None or not os.path.isabs(home):
        return None
    folder = os.path.join(home, "tokenwerk", "downloads")
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError:
        return None
    # Windows has no such bits, and keeps other users out of a home folder.
    is_private = os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)
    return os.path.join(folder, os.path.basename(shared)) if is_private else None


def read_intact(path: str | None, expected_hash: str | None) -> bytes | None:
    """The file's bytes, unless it is missing, unreadable or damaged."""
    if path is None:
        return None
    try:
        data = read_regular(path)
    except (OSError, ValueError):
        return None
    return data if not expected_hash or check_hash(data, expected_hash) else None


def read_cached(url: str, expected_hash: str | None) -> bytes | None:
    return read_intact(cache_path(url) if expected_hash else _private_cache_path(url), expected_hash)


def add_to_cache(url: str, data: bytes, *, is_checked: bool) -> None:
    """Only what was checked against a hash goes into the cache that is shared with tiktoken."""
    path = cache_path(url) if is_checked else _private_cache_path(url)
    if path is None:
        return
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, data)
    except OSError:
        # The default folder may be another user's, and Windows cannot replace a copy that is being read.
        if is_checked and _chosen_cache_folder() is not None and read_intact(path, None) != data:
            raise
