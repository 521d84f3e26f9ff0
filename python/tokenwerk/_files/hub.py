"""Fetching a repository's tokenizer files, and no others, into the hub's cache."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import constants, errors, hf_hub_download, hf_hub_url, model_info, snapshot_download
from huggingface_hub.utils import filter_repo_objects, tqdm  # type: ignore[attr-defined]

from .._errors import ArgumentError, InputError, Keyword, LimitError
from .deadline import Deadline
from .folders import CHAT_TEMPLATE, MORE_CHAT_TEMPLATES, SETTINGS, TOKENIZER, TOKENIZER_CONFIG, VOCABULARIES
from .storage import FILE_BYTES, read_regular, write_atomically

MAX_FILES = 64
# The files that change what a repository means if it has them, so each must be cached or known to be absent.
_DECISIVE = (TOKENIZER, *SETTINGS, CHAT_TEMPLATE)
# So do those of these that rank above the cached vocabulary.
_OTHER_VOCABULARIES = tuple(name for name in VOCABULARIES if name != TOKENIZER and "*" not in name)

# The hub's library uses requests before version 1.0, and httpx or httpx2 from then on. This is the base of that
# client's errors. Only the one of requests is an `OSError`.
_ClientError: type[Exception] = [kind for kind in errors.HfHubHTTPError.__mro__ if kind.__module__ != "builtins"][-1]


class _NoBar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "disable": True})  # type: ignore[no-untyped-call]


@contextmanager
def snapshot(repository: str, revision: str | None, offline: bool) -> Iterator[str]:
    """The folder that holds the files. Without a network it is the cached one.

    The cache's revision moves to the folder only once that has loaded, so a bad update leaves the old one in use.
    """
    if revision == "":
        raise ArgumentError(Keyword("revision"), " is empty; pass a branch, a tag, a commit or None")
    folder = _find(repository, revision, offline)
    yield folder
    commit = os.path.basename(folder)
    ref = Path(folder).parent.with_name("refs") / (revision or constants.DEFAULT_REVISION)
    with suppress(OSError):  # A cache may be read-only.
        if revision != commit and not (ref.exists() and ref.read_bytes() == commit.encode()):
            ref.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(str(ref), commit.encode())


def _find(repository: str, revision: str | None, offline: bool) -> str:
    try:
        return _from_cache(repository, revision) if offline else _from_hub(repository, revision)
    except errors.GatedRepoError as error:
        message = f"{repository} is gated: accept its terms on the hub, then set HF_TOKEN or run `hf auth login`"
        raise PermissionError(message) from error
    except errors.RevisionNotFoundError as error:
        raise ArgumentError(f"The hub repository {repository} has no revision {revision!r}") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        message = f"{repository!r} is not a file, a folder or a public hub repository. If it is private, set HF_TOKEN."
        raise ArgumentError(message) from error
    except errors.LocalEntryNotFoundError as error:
        cause = "tokenwerk is offline" if offline else "the hub did not serve it"
        raise FileNotFoundError(
            f"{repository!r} is not a file or folder, nor in the hub's cache, and {cause}. "
            "Check the name, load it once with a network, or pass a folder with its files."
        ) from error
    except _ClientError as error:
        if isinstance(error, errors.HfHubHTTPError):
            raise  # It names the status that the hub answered with.
        raise ConnectionError(f"downloading {repository} failed ({type(error).__name__}); try it again") from error


def _from_cache(repository: str, revision: str | None) -> str:
    """Other programs share the cache, and fetch only the files that they need."""
    folder = snapshot_download(repository, revision=revision, ignore_patterns="*", local_files_only=True)
    listing = _cached_listing(repository, os.path.basename(folder))
    wanted = _not_known_absent(folder) if listing is None else _wanted(listing)
    if missing := [name for name in wanted if not os.path.exists(os.path.join(folder, name))]:
        raise FileNotFoundError(
            f"The hub's cache holds only a part of {repository}: it lacks {', '.join(missing)}, which the "
            "repository may have. Load it once with a network, or pass a folder with its files."
        )
    return folder


def _cached_listing(repository: str, commit: str) -> list[str] | None:
    """The names of all the commit's files. Only newer versions of the hub's library keep them."""
    if not hasattr(huggingface_hub, "get_cached_repo_tree"):
        return None
    try:
        return [file.path for file in huggingface_hub.get_cached_repo_tree(repository, revision=commit)]
    except errors.CachedRepoTreeNotFoundError:
        return None


def _absence_marks(folder: str) -> Path:
    """Where the cache has an empty file for each that this snapshot's commit is known to lack."""
    return Path(folder).parent.with_name(".no_exist") / os.path.basename(folder)


def _not_known_absent(folder: str) -> list[str]:
    names: tuple[str, ...] = _DECISIVE
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        # With this key, the two older files of settings are never read.
        if json.loads(read_regular(os.path.join(folder, TOKENIZER_CONFIG))).get("added_tokens_decoder") is not None:
            names = (TOKENIZER, TOKENIZER_CONFIG, CHAT_TEMPLATE)
    if not Path(folder, TOKENIZER).exists():
        names += tuple(takewhile(lambda name: not Path(folder, name).exists(), _OTHER_VOCABULARIES))
    return [name for name in names if not (_absence_marks(folder) / name).exists()]


def _from_hub(repository: str, revision: str | None) -> str:
    deadline = Deadline(repository)
    try:
        # `snapshot_download` would wait for ever on a silent hub, and take files of any size.
        commit, sizes = deadline.run(lambda: _listing(repository, revision))
    except errors.RevisionNotFoundError:
        raise
    except (OSError, _ClientError, json.JSONDecodeError) as failure:  # A network's login page is no JSON.
        try:
            return _from_cache(repository, revision)
        except FileNotFoundError as missing:
            if isinstance(failure, errors.RepositoryNotFoundError | TimeoutError):
                raise failure from None
            raise missing from failure
    wanted = _wanted(sizes)
    if not wanted:
        raise InputError(f"{repository} holds none of {', '.join(VOCABULARIES)}", path=repository)
    for limit, amount in (MAX_FILES, len(wanted)), (FILE_BYTES, sum(sizes[name] for name in wanted)):
        if amount > limit:
            problem = f"{repository}'s tokenizer files are over the limit of {MAX_FILES} files and {FILE_BYTES} bytes"
            raise LimitError(problem, limit=limit, amount=amount, path=repository)

    def fetch() -> str:
        folder = snapshot_download(repository, revision=commit, allow_patterns=_patterns(sizes), tqdm_class=_NoBar)
        # That can succeed with a part of the files. This costs nothing for a cached file, and raises for a lost one.
        for name in wanted:
            hf_hub_download(repository, name, revision=commit)
        return folder

    try:
        folder = deadline.run(fetch)
    except (TimeoutError, errors.LocalEntryNotFoundError, _ClientError):
        with suppress(FileNotFoundError):
            return _from_cache(repository, revision)
        raise
    with suppress(OSError):  # A cache may be read-only.
        _absence_marks(folder).mkdir(parents=True, exist_ok=True)
        for name in {*_DECISIVE, *_OTHER_VOCABULARIES} - sizes.keys():
            (_absence_marks(folder) / name).touch()
    return folder


def _listing(repository: str, revision: str | None) -> tuple[str, dict[str, int]]:
    """The commit that the revision's files come from, and the size of each."""
    timeout = constants.HF_HUB_ETAG_TIMEOUT

    def listed(revision: str | None) -> tuple[str, dict[str, int]]:
        info = model_info(repository, revision=revision, files_metadata=True, timeout=timeout)
        return str(info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()}

    commit, sizes = listed(revision)
    if not (wanted := _wanted(sizes)):
        return commit, sizes
    # A mirror may list a branch at one commit and serve its files from another. As in transformers, the files decide.
    url = hf_hub_url(repository, wanted[0], revision=revision)
    try:
        served = huggingface_hub.get_hf_file_metadata(url, timeout=timeout).commit_hash
    except errors.HfHubHTTPError as gone:
        if not isinstance(gone, errors.EntryNotFoundError):
            raise
        served = gone.response.headers.get(constants.HUGGINGFACE_HEADER_X_REPO_COMMIT)
    if served not in (commit, None):
        commit, sizes = listed(served)
        if commit != served:
            raise ConnectionError(f"the hub serves {repository} at {served}, but lists it only at {commit}")
    return commit, sizes


def _patterns(listing: Collection[str]) -> list[str]:
    """Other vocabularies are asked for only where there is no tokenizer.json."""
    vocabularies = [TOKENIZER] if TOKENIZER in listing else [*VOCABULARIES, "merges.txt"]
    return [*vocabularies, *SETTINGS, CHAT_TEMPLATE, f"{MORE_CHAT_TEMPLATES}/*.jinja"]


def _wanted(listing: Collection[str]) -> list[str]:
    return list(filter_repo_objects(listing, allow_patterns=_patterns(listing)))
