"""Reading, downloading and caching files. The cache is tiktoken's, so that the two libraries share it."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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


def read_local(path: str) -> bytes:
    with open(path, "rb") as file:
        # `read` reserves what it is asked for, so only a pipe or a device, which has no size, is asked for the limit.
        size = os.fstat(file.fileno()).st_size
        if size > FILE_BYTES or len(data := file.read(size or FILE_BYTES + 1)) > FILE_BYTES:
            raise _too_large(path)
    return data


def write_atomically(path: str, data: bytes) -> None:
    """Other processes, which may be writing the same file, see all of it or none."""
    draft = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            file.write(data)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def write_output(path: str, data: bytes) -> None:
    """Writes to a path that the user named. A link stays a link, and a device or a pipe is not replaced."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:
            stream.write(data)
    else:
        target = os.path.realpath(path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        write_atomically(target, data)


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
    """Where the file from `url` is kept, unless an empty variable has turned the cache off."""
    import hashlib

    folder = _chosen_cache_folder()
    if folder is None:
        import tempfile

        folder = os.path.join(tempfile.gettempdir(), "data-gym-cache")
    return os.path.join(folder, hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()) if folder else None


def read_intact(path: str | None, expected_hash: str | None) -> bytes | None:
    """The file's bytes, unless it is missing, unreadable or damaged."""
    if path is None:
        return None
    try:
        data = read_local(path)
    except (OSError, ValueError):
        return None
    return data if not expected_hash or check_hash(data, expected_hash) else None


def add_to_cache(url: str, data: bytes) -> None:
    path = cache_path(url)
    if path is None:
        return
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, data)
    except OSError:
        # The default folder may be another user's, and Windows cannot replace a copy that is being read.
        if _chosen_cache_folder() is not None and read_intact(path, None) != data:
            raise
