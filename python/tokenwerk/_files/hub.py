"""Fetching a repository's tokenizer files, and no others, into the hub's cache."""

from __future__ import annotations

import glob
import json
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import huggingface_hub
from huggingface_hub import constants, errors, hf_hub_download, hf_hub_url, model_info, snapshot_download
from huggingface_hub.utils import build_hf_headers, tqdm, validate_repo_id  # type: ignore[attr-defined]

from .._errors import ArgumentError, Error, HubConnectionError, HubError, HubPermissionError, Keyword, LimitError
from . import folders, gguf, hub_cache, layout
from .deadline import Deadline
from .hub_cache import Cached, Request
from .storage import FILE_BYTES

if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_FILES = 64

# The hub's library uses requests before version 1.0, and httpx or httpx2 from then on. This is the base of that
# client's errors. Only the one of requests is an `OSError`.
_ClientError: type[Exception] = [kind for kind in errors.HfHubHTTPError.__mro__ if kind.__module__ != "builtins"][-1]
# A transfer by Xet fails with a `RuntimeError`, and a network's login page is no JSON.
_FAILURES = (OSError, _ClientError, RuntimeError, json.JSONDecodeError)
_ADVICE = {
    401: "The token is missing, wrong or expired: set HF_TOKEN, or run `hf auth login`.",
    403: "Access is denied: check that the token may read it, and that no proxy blocks the hub.",
    429: "There were too many requests: wait a few minutes, or set HF_TOKEN for a higher limit.",
}


class _NoBar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "disable": True})  # type: ignore[no-untyped-call]


@contextmanager
def fetched(request: Request, offline: bool) -> Iterator[str]:
    """The folder or the file to load. Without a network it is the cached one.

    The cache's revision moves on only once that has loaded, so a bad update leaves the old one in use.
    """
    if request.revision == "":
        raise ArgumentError(Keyword("revision"), " is empty; pass a branch, a tag, a commit or None")
    try:
        validate_repo_id(request.repository)
    except errors.HFValidationError as error:
        advice = (
            (" To pick one precision, pass its file as ", Keyword("filename=")) if ":" in request.repository else ()
        )
        problem = f"{request.repository!r} is not a file, a folder or a public hub repository."
        raise ArgumentError(problem, *advice) from error
    cached = _from_cache(request, "tokenwerk is offline") if offline else _from_hub_or_cache(request)
    yield cached.path
    hub_cache.remember(request, cached)


def _from_cache(request: Request, cause: str) -> Cached:
    try:
        return hub_cache.find(request)
    except errors.LocalEntryNotFoundError as error:
        raise FileNotFoundError(
            f"{request.repository!r} is not a file or folder, nor in the hub's cache, and {cause}. "
            "Check the name, load it once with a network, or pass a folder with its files."
        ) from error


def _from_hub_or_cache(request: Request) -> Cached:
    deadline, listing = Deadline(request.repository), None
    try:
        # `snapshot_download` would wait for ever on a silent hub, and take files of any size.
        listing = deadline.run(lambda: _listing(request))
        return deadline.run(lambda: _download(request, *listing, deadline))
    except errors.RevisionNotFoundError as error:
        raise ArgumentError(f"The hub repository {request.repository} has no revision {request.revision!r}") from error
    except _FAILURES as failure:
        try:
            return _from_cache(request, f"the hub did not serve it ({type(failure).__name__})")
        except FileNotFoundError as missing:
            # With no answer at all, what the cache lacks is the more useful news.
            is_silent = listing is None and _status(failure) is None and not isinstance(failure, TimeoutError)
            raise (missing if is_silent else _explained(request.repository, failure)) from failure


def _status(failure: BaseException | None) -> int | None:
    """The HTTP status behind a failure. The hub's library wraps some in errors of its own."""
    while failure is not None:
        if (status := getattr(getattr(failure, "response", None), "status_code", 0)) >= 400:
            return int(status)
        failure = failure.__cause__
    return None


def _explained(repository: str, failure: Exception) -> Exception:
    status = _status(failure)
    if isinstance(failure, TimeoutError) or getattr(failure, "filename", None):
        return failure  # The deadline and the disk's errors name their causes.
    error: HubError
    if isinstance(failure, errors.GatedRepoError):
        error = HubPermissionError(
            f"{repository} is gated (status {status}): accept its terms on the hub, then set HF_TOKEN or run "
            "`hf auth login`."
        )
    elif isinstance(failure, errors.RepositoryNotFoundError):
        return ArgumentError(
            f"{repository!r} is not a file, a folder or a public hub repository (status {status}). "
            "If it is private, set HF_TOKEN."
        )
    elif status is None:
        cause = " ".join(f"{type(failure).__name__}: {failure}".split())[:200]
        xet = ", or set HF_HUB_DISABLE_XET=1 to use plain HTTP" if isinstance(failure, RuntimeError) else ""
        error = HubConnectionError(f"downloading {repository} failed ({cause}). Try it again{xet}.")
    else:
        kind = HubPermissionError if status in (401, 403) else HubConnectionError
        advice = _ADVICE.get(status, "Try it again later, or pass a folder with its files.")
        error = kind(f"The hub answered with status {status} for {repository}. {advice}")
    error.status = status
    return error


def _needed(request: Request, sizes: dict[str, int]) -> list[str]:
    names = request.names(sizes)
    return layout.needed(names, request.vocabularies(names))


def _listing(request: Request) -> tuple[str, dict[str, int]]:
    """The commit that the revision's files come from, and the size of each."""
    repository, timeout = request.repository, constants.HF_HUB_ETAG_TIMEOUT

    def listed(revision: str | None) -> tuple[str, dict[str, int]]:
        info = model_info(repository, revision=revision, files_metadata=True, timeout=timeout)
        return str(info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()}

    commit, sizes = listed(request.revision)
    if not (needed := _needed(request, sizes)):
        return commit, sizes
    # A mirror may list a branch at one commit and serve its files from another. As in transformers, the files decide.
    url = hf_hub_url(repository, request.prefix + needed[0], revision=request.revision)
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


def _download(request: Request, commit: str, sizes: dict[str, int], deadline: Deadline) -> Cached:
    repository, names, needed = request.repository, request.names(sizes), _needed(request, sizes)
    vocabularies = request.vocabularies(names)
    whole = [request.prefix + name for name in needed if not layout.is_gguf(name)]
    for limit, amount in (MAX_FILES, len(whole)), (FILE_BYTES, sum(sizes[name] for name in whole)):
        if amount > limit:
            problem = f"{repository}'s tokenizer files are over the limit of {MAX_FILES} files and {FILE_BYTES} bytes"
            raise LimitError(problem, limit=limit, amount=amount, path=repository)
    if whole:
        snapshot_download(repository, revision=commit, allow_patterns=[*map(glob.escape, whole)], tqdm_class=_NoBar)
        # That can succeed with a part of the files. This costs nothing for a cached file, and raises for a lost one.
        for name in whole:
            hf_hub_download(repository, name, revision=commit)
        hub_cache.mark_absent(request, commit, names)
    if len(vocabularies) != 1:
        source = f"{repository}/{request.prefix}".rstrip("/")
        folders.refuse(str(hub_cache.snapshot(request, commit)), source, names)
    if not whole and not (path := hub_cache.header_path(request, commit, needed[0])).exists():
        name = request.prefix + needed[0]
        try:
            header = _gguf_header(hf_hub_url(repository, name, revision=commit), sizes[name], deadline)
        except Error as error:
            raise error.at(f"{repository}/{name}") from None
        hub_cache.store(request, path, header)
    return hub_cache.in_snapshot(request, commit, needed)


def _gguf_header(url: str, file_size: int, deadline: Deadline) -> bytes:
    """The hub's library fetches only whole files, so this asks for ranges itself."""
    import requests

    def read(start: int, size: int) -> bytes:
        deadline.check()
        if (end := min(start + size, file_size)) <= start:
            return b""
        headers = {**build_hf_headers(), "Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        with requests.get(url, headers=headers, stream=True, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT) as response:
            response.raise_for_status()
            # A server that knows no ranges sends the file from its start. The rest of it is never read.
            skipped = 0 if response.status_code == 206 else start
            data = bytearray()
            for block in response.iter_content(1 << 16):
                data += block
                if len(data) >= skipped + end - start:
                    return bytes(data[skipped : skipped + end - start])
        raise ConnectionError("the transfer broke off")

    return gguf.read_header(read)
