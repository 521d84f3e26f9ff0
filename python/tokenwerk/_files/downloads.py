"""Downloading files, checking their hashes, and caching them."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, Any

from .._errors import InputError
from . import storage
from .storage import read_regular, write_atomically

if TYPE_CHECKING:
    from requests import Response
    from urllib3 import Retry

    from .deadline import Deadline

# Seconds to wait for a connection, and then for each part of the answer.
TIMEOUTS = (3.0, 10.0)
# Seconds before each further attempt.
PAUSES = (0.25, 1.0)
# A host that has not answered at all for this many seconds gets no further attempt.
PATIENCE = 5.0


def check_hash(data: bytes, expected_hash: str) -> bool:
    """Whether `data` has a SHA-256 that is given in hexadecimal.

    Args:
        data: A file's bytes.
        expected_hash: The SHA-256, in small or capital letters.
    """
    import hashlib

    return hashlib.sha256(data).hexdigest() == expected_hash.lower()


def mismatch(source: str, data: bytes, expected_hash: str) -> InputError:
    if check_hash(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"), expected_hash):
        cause = "It was saved with CRLF line ends or a byte-order mark, as Git and editors on Windows may do"
    else:
        cause = "It is damaged, or another file"
    problem = f"Hash mismatch: {source} lacks the SHA-256 {expected_hash}. {cause}. Get an unchanged copy."
    return InputError(problem, path=source)


def offline() -> bool:
    """Whether the user has forbidden the network."""
    return os.environ.get("TOKENWERK_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off")


def download(url: str) -> bytes:
    """Fails as tiktoken does, with the exceptions of `requests`, which are all `OSError`s."""
    import requests

    from .deadline import Deadline

    if offline():
        raise requests.ConnectionError(f"TOKENWERK_OFFLINE forbids downloading {url}")
    deadline = Deadline(url, requests.Timeout)
    return deadline.run(lambda: _get(url, deadline))


def _get(url: str, deadline: Deadline) -> bytes:
    import requests
    from requests.adapters import HTTPAdapter

    retry = _retry(deadline)
    while True:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            with session.get(url, timeout=TIMEOUTS, stream=True) as response:
                response.raise_for_status()
                try:
                    return _body(url, response, deadline)
                except requests.RequestException:
                    # urllib3 retries only until the headers have come. A body that breaks uses the tries that are left.
                    deadline.check()
                    retry = response.raw.retries or retry
                    if not retry.total:
                        raise
        retry = retry.increment("GET", url)
        retry.sleep()


def _retry(deadline: Deadline) -> Retry:
    """When to try a download again. The class is made here, so that only a download imports urllib3."""
    from urllib3 import Retry
    from urllib3.exceptions import ReadTimeoutError

    start = time.monotonic()

    class Tries(Retry):
        def get_backoff_time(self) -> float:
            return PAUSES[len(self.history) - 1]

        def increment(self, *request: Any, **outcome: Any) -> Tries:
            error, response = outcome.get("error"), outcome.get("response")
            if response is not None:
                response.close()  # Otherwise urllib3 would read the error page to its end, however large it is.
            is_hopeless = deadline.has_passed() or (error is not None and time.monotonic() - start > PATIENCE)
            left = self.new(total=0) if is_hopeless else self
            if not left.total and isinstance(error, ReadTimeoutError):
                raise error  # Wrapped in urllib3's "too many retries", it would not become a `requests.Timeout`.
            return Retry.increment(left, *request, **outcome)

    passing_faults = {408, 429, *range(500, 600)}
    return Tries(len(PAUSES), status_forcelist=passing_faults, raise_on_status=False, respect_retry_after_header=False)


def _body(url: str, response: Response, deadline: Deadline) -> bytes:
    response.raw.enforce_content_length = True  # By default, urllib3 1 takes a body that is cut short for a whole one.
    data = bytearray()
    for part in response.iter_content(1 << 14):
        deadline.check()
        data += part
        if len(data) > storage.FILE_BYTES:
            raise storage.too_large(url)
    return bytes(data)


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
