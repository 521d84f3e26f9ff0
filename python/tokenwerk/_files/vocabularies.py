"""Finding the vocabulary files of OpenAI's encodings, on disk or else at their publisher."""

from __future__ import annotations

import os

from .._errors import ArgumentError
from . import downloads, storage
from .openai import DEFINITIONS, GPT2_MERGES, SHA256

PUBLISHER = "https://openaipublic.blob.core.windows.net/encodings/"
PACKAGE_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "vocab")
# The encodings that are offered first where the user names none.
USUAL = ("o200k_base", "cl100k_base", "gpt2")


def _users_copy(file: str) -> str | None:
    folder = os.environ.get("TOKENWERK_VOCAB_DIR")
    return os.path.join(os.path.expanduser(folder), file) if folder else None


def _find(file: str) -> bytes | None:
    """The first intact copy on disk."""
    return (
        downloads.read_intact(_users_copy(file), SHA256[file])
        or downloads.read_intact(os.path.join(PACKAGE_FOLDER, file), SHA256[file])
        or downloads.read_cached(PUBLISHER + file, SHA256[file])
    )


def _download(encoding_name: str, file: str) -> bytes:
    if file == GPT2_MERGES:
        raise FileNotFoundError(f"{os.path.join(PACKAGE_FOLDER, file)} is missing or damaged; reinstall tokenwerk")
    import requests

    url = PUBLISHER + file
    try:
        data = downloads.download(url)
    except requests.RequestException as error:
        fault = type(error).__name__ if error.response is None else f"status {error.response.status_code}"
        # The client raises only subclasses of Timeout. The class itself is the deadline, whose message names it.
        is_own = downloads.offline() or type(error) is requests.Timeout
        reason = str(error) if is_own else f"downloading {url} failed ({fault})"
        raise type(error)(
            f"The vocabulary of {encoding_name} is not on this machine, and {reason}. You can:\n"
            f"  - run `tokenwerk fetch {encoding_name} --to DIR` on a machine with a network, copy DIR here, "
            "and set TOKENWERK_VOCAB_DIR=DIR\n"
            "  - set TIKTOKEN_CACHE_DIR to a folder in which tiktoken has cached it\n"
            "  - use the built-in gpt2, which needs no download (its IDs and counts differ)",
            response=error.response,
        ) from error
    if not downloads.check_hash(data, SHA256[file]):
        raise downloads.mismatch(url, data, SHA256[file])
    return data


def read(encoding_name: str) -> bytes:
    """The vocabulary file of one of OpenAI's encodings, checked against its published hash."""
    file = DEFINITIONS[encoding_name].file
    if data := _find(file):
        return data
    if (path := _users_copy(file)) and os.path.exists(path):
        # Whoever put a file there does not expect a download.
        raise downloads.mismatch(path, storage.read_local(path), SHA256[file])
    data = _download(encoding_name, file)
    downloads.add_to_cache(PUBLISHER + file, data, is_checked=True)
    return data


def is_on_disk(encoding_name: str) -> bool:
    return _find(DEFINITIONS[encoding_name].file) is not None


def on_disk() -> list[str]:
    """The names of OpenAI's encodings that load without the network."""
    found = {file for file in SHA256 if _find(file)}
    return [name for name, definition in DEFINITIONS.items() if definition.file in found]


def fetch(encoding_name: str, folder: str | os.PathLike[str] | None = None) -> str | None:
    """Puts an encoding's vocabulary in `folder`, as TOKENWERK_VOCAB_DIR expects it, or else in the cache.

    Gives the file's path, or `None` for an encoding that is built in.
    """
    if encoding_name not in DEFINITIONS:
        raise ArgumentError(f"Unknown encoding {encoding_name!r}. The ones to fetch are {', '.join(DEFINITIONS)}.")
    file = DEFINITIONS[encoding_name].file
    if file == GPT2_MERGES:
        return None
    path = downloads.cache_path(PUBLISHER + file) if folder is None else os.path.join(folder, file)
    if path is None:
        raise ArgumentError(
            "The cache is turned off by an empty TIKTOKEN_CACHE_DIR or DATA_GYM_CACHE_DIR; name a folder"
        )
    if not downloads.read_intact(path, SHA256[file]):
        data = _find(file) or _download(encoding_name, file)
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        storage.write_atomically(path, data)
    return path
