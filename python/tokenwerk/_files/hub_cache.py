"""Finding a repository's tokenizer in the hub's cache, which other programs fill too, each with the files it needs."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.file_download import repo_folder_name

from .._errors import InputError
from . import layout
from .layout import CHAT_TEMPLATE, MODEL_CONFIG, PROCESSOR_TEMPLATE, SETTINGS, TEKKEN, TOKENIZER, TOKENIZER_CONFIG
from .storage import read_regular, write_atomically

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable


class Request(NamedTuple):
    """What to load from the hub. `prefix` is empty, or a subfolder with a slash at its end."""

    repository: str
    revision: str | None
    prefix: str
    filename: str | None

    def names(self, listing: Iterable[str]) -> list[str]:
        """The repository's files that are in the subfolder, as paths from there."""
        return [name.removeprefix(self.prefix) for name in listing if name.startswith(self.prefix)]

    def vocabularies(self, names: Collection[str]) -> list[str]:
        if self.filename is None:
            return layout.vocabularies(names)
        if self.filename not in names:
            near = [name for name in names if self.filename.lower() in name.lower()][:5]
            advice = f"; did you mean {' or '.join(near)}?" if near else ""
            problem = f"{self.repository} has no file {self.prefix + self.filename!r}{advice}"
            raise InputError(problem, path=self.repository)
        return [self.filename]


class Cached(NamedTuple):
    """A tokenizer's files in the cache. `path` is the folder or the file to load."""

    commit: str
    path: str
    files: list[str]


def _root(request: Request) -> Path:
    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=request.repository, repo_type="model")).absolute()


def snapshot(request: Request, commit: str) -> Path:
    return _root(request) / "snapshots" / commit / request.prefix


def _own_file(request: Request, *key: object) -> Path:
    """A file of ours in the repository's folder, so that it is copied and deleted with the rest."""
    return _root(request) / ".tokenwerk" / hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def header_path(request: Request, commit: str, name: str) -> Path:
    """Where a GGUF file's header is kept. Under the file's own name, other programs would take it for the model."""
    whole = snapshot(request, commit) / name
    return whole if whole.exists() else _own_file(request, commit, request.prefix + name).with_suffix(".gguf")


def store(request: Request, path: Path, data: bytes) -> None:
    # The hub's tools take a repository without this folder for a damaged one.
    (_root(request) / "snapshots").mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(str(path), data)


def in_snapshot(request: Request, commit: str, files: list[str]) -> Cached:
    """`files` are those that are needed, with the vocabulary first."""
    if layout.is_gguf(files[0]):
        path = str(header_path(request, commit, files[0]))
        return Cached(commit, path, [path])
    folder = snapshot(request, commit)
    return Cached(commit, str(folder / (request.filename or "")), [str(folder / name) for name in files])


def remember(request: Request, loaded: Cached) -> None:
    """Moves the revision to a commit that has loaded, and notes its files, since another program may move it on."""
    root, revision = _root(request), request.revision or constants.DEFAULT_REVISION
    paths = [os.path.relpath(path, root) for path in (loaded.path, *loaded.files)]
    note = json.dumps([loaded.commit, *paths]).encode()
    notes = {_own_file(request, *request._replace(revision=each)): note for each in (revision, loaded.commit)}
    if revision != loaded.commit and snapshot(request, loaded.commit).exists():
        notes[root / "refs" / revision] = loaded.commit.encode()
    with suppress(OSError):  # A cache may be read-only.
        for path, data in notes.items():
            if not (path.exists() and path.read_bytes() == data):
                store(request, path, data)


def _last_loaded(request: Request) -> Cached | None:
    revision = request.revision or constants.DEFAULT_REVISION
    try:
        commit, *paths = json.loads(_own_file(request, *request._replace(revision=revision)).read_bytes())
        path, *files = (str(_root(request) / path) for path in paths)
    except (OSError, ValueError, TypeError):
        return None
    return Cached(commit, path, files) if all(map(os.path.exists, files)) else None


def find(request: Request) -> Cached:
    """The files at the commit that the cache has for the revision, or else those that loaded last.

    Raises:
        FileNotFoundError: Neither are whole. It is a `LocalEntryNotFoundError` if the cache has nothing.
    """
    last = _last_loaded(request)
    # A GGUF file that was picked for the whole repository may now be asked for by its name.
    if (
        not last
        and layout.is_gguf(name := request.filename or "")
        and (whole := _last_loaded(request._replace(filename=None)))
    ):
        named = in_snapshot(request, whole.commit, [name])
        last = named if os.path.exists(named.path) else None
    try:
        folder = huggingface_hub.snapshot_download(
            request.repository, revision=request.revision, ignore_patterns="*", local_files_only=True
        )
        commit = os.path.basename(folder)
        return last if last and last.commit == commit else _at(request, commit)
    except FileNotFoundError:
        if last is None:
            raise
        return last


def _at(request: Request, commit: str) -> Cached:
    folder, listing = snapshot(request, commit), _listing(request.repository, commit)
    present = os.listdir(folder) if folder.is_dir() else []
    if listing is None:
        files = _not_known_absent(request, commit, present)
    elif len(found := request.vocabularies(names := request.names(listing))) != 1:
        raise layout.no_vocabulary(request.repository, names)
    else:
        # Any precision of the model will do, and the cache may have another than the first.
        found = request.vocabularies(present) or found if layout.is_gguf(found[0]) and not request.filename else found
        files = layout.needed(names, found)
    files = [name for name in files if name in present or not _can_do_without(name, files, folder)]
    cached = in_snapshot(request, commit, files) if files else Cached(commit, str(folder), [])
    if missing := [name for name, path in zip(files, cached.files, strict=True) if not os.path.exists(path)]:
        raise FileNotFoundError(
            f"The hub's cache holds only a part of {request.repository}: it lacks {', '.join(missing)}, which the "
            "repository may have. Load it once with a network, or pass a folder with its files."
        )
    return cached


def _can_do_without(name: str, files: list[str], folder: Path) -> bool:
    """Whether the IDs are known without a file that programs which load only the tokenizer do not fetch."""
    if name == MODEL_CONFIG:
        return files[0] in (TOKENIZER, TEKKEN) or "tokenizer_class" in _settings(folder)
    return name in (PROCESSOR_TEMPLATE, layout.GENERATION_CONFIG)


def _settings(folder: Path) -> dict[str, object]:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return dict(json.loads(read_regular(str(folder / TOKENIZER_CONFIG))))
    return {}


def _listing(repository: str, commit: str) -> list[str] | None:
    """The names of all the commit's files. Only newer versions of the hub's library keep them."""
    if not hasattr(huggingface_hub, "get_cached_repo_tree"):
        return None
    try:
        return [file.path for file in huggingface_hub.get_cached_repo_tree(repository, revision=commit)]
    except errors.CachedRepoTreeNotFoundError:
        return None


def _not_known_absent(request: Request, commit: str, present: list[str]) -> list[str]:
    """Without a listing: the files that would count if the repository had them, less those that it is known to lack."""
    found = [request.filename] if request.filename else layout.vocabularies(present)[:1]
    if any(map(layout.is_gguf, found)):
        return found
    settings = _settings(snapshot(request, commit))
    # transformers asks for tokenizer.json and for the class's own vocabulary, so it marks no others as absent.
    is_class_known = found and (MODEL_CONFIG in present or "tokenizer_class" in settings)
    ranked = () if request.filename else (TOKENIZER,) if is_class_known else layout.VOCABULARIES
    better = takewhile(lambda name: name not in found, ranked)
    # With this key, the two older files of settings are never read.
    is_listed = settings.get("added_tokens_decoder") is not None
    # Only the class tells how a .model is numbered, and how a vocab.json frames a text.
    model_config = [] if found == ["vocab.txt"] else [MODEL_CONFIG]
    names = [*better, *found, *(SETTINGS[:1] if is_listed else SETTINGS), CHAT_TEMPLATE, *model_config]
    return [name for name in names if name in found or not (_absence_marks(request, commit) / name).exists()]


def _absence_marks(request: Request, commit: str) -> Path:
    """Where the cache has an empty file for each that the commit is known to lack."""
    return _root(request) / ".no_exist" / commit / request.prefix


def mark_absent(request: Request, commit: str, names: Collection[str]) -> None:
    """Notes which of the files that would count are not among the repository's `names`."""
    marks = _absence_marks(request, commit)
    with suppress(OSError):  # A cache may be read-only.
        marks.mkdir(parents=True, exist_ok=True)
        for name in {*layout.VOCABULARIES, *SETTINGS, CHAT_TEMPLATE, MODEL_CONFIG}.difference(names):
            (marks / name).touch()
