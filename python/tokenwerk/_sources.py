"""`get_tokenizer`: deciding whether a source is an encoding, a model, a path or a hub repository."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _model_files, _storage, _vocabularies
from ._openai import DEFINITIONS
from .model import MODEL_TO_ENCODING, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

if TYPE_CHECKING:
    from collections.abc import Mapping

    from ._tokenizer import Tokenizer

_FILE_ENDINGS = (".json", ".model", ".tiktoken", ".txt", ".bpe")


def get_tokenizer(
    source: str | os.PathLike[str],
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    revision: str | None = None,
    *,
    offline: bool = False,
) -> Tokenizer:
    """The tokenizer of an encoding ("o200k_base"), a model ("gpt-4o"), a file, a folder or a hub repository.

    A rank file needs the `pattern` that splits its text: "gpt2", "cl100k", "o200k" or a regular expression.
    `special_tokens` adds special tokens with these IDs. `revision` is a repository's branch, tag or commit. With
    `offline`, nothing is downloaded.
    """
    path = os.fsdecode(source)
    specials = dict(special_tokens or {})
    # An encoding's name means that encoding whatever lies in the working folder. "./gpt2" names a folder.
    is_name = isinstance(source, str)
    is_local = not (is_name and path in DEFINITIONS) and os.path.exists(os.path.expanduser(path))
    if not is_local and not (is_name and _could_be_name(path)):
        raise FileNotFoundError(f"There is no file or folder {path!r}")
    if not is_local and "/" in path:
        from . import _hub

        with _hub.snapshot(path, revision, offline or _storage.offline()) as folder:
            return _model_files.load_folder(folder, path, pattern, specials)

    if revision is not None:
        raise ValueError(f"revision= is for a hub repository, which {path!r} is not")
    if is_local:
        path = os.path.expanduser(path)
        load = _model_files.load_folder if os.path.isdir(path) else _model_files.load_file
        return load(path, os.path.basename(os.path.abspath(path)), pattern, specials)
    encoding_name = _encoding_name(path)
    if pattern is not None or specials:
        raise ValueError(f"{path} has its own pattern and special tokens; to change them, build an Encoding")
    if offline and encoding_name in DEFINITIONS and not _vocabularies.is_on_disk(encoding_name):
        raise FileNotFoundError(
            f"The vocabulary of {encoding_name} is not on this machine, and offline=True forbids downloading it. "
            f"Run `tokenwerk fetch {encoding_name}` with a network."
        )
    return get_encoding(encoding_name)


def _could_be_name(source: str) -> bool:
    is_path = source.startswith((".", "/", "~")) or source.endswith(("/", *_FILE_ENDINGS)) or "\\" in source
    return not is_path and source.count("/") <= 1


def _encoding_name(name: str) -> str:
    if name in DEFINITIONS:
        return name
    try:
        return encoding_name_for_model(name)
    except KeyError:
        encodings = list_encoding_names()
    if name in encodings:
        return name

    import difflib

    close = difflib.get_close_matches(name.lower()[:100], [*encodings, *MODEL_TO_ENCODING], n=1)
    advice = f"Did you mean {close[0]!r}?" if close else 'A hub repository is written "owner/name".'
    raise ValueError(f"{name!r} is not a known encoding or model, nor a file or folder. {advice}")
