"""`get_tokenizer`: deciding whether a source is an encoding, a model, a path or a hub repository."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _arguments
from ._errors import ArgumentError, Keyword
from ._files import downloads, folders, vocabularies
from ._files.openai import DEFINITIONS
from ._public import public
from ._tokenizer import Tokenizer
from .model import MODEL_TO_ENCODING, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

if TYPE_CHECKING:
    from collections.abc import Mapping

_FILE_ENDINGS = (".json", ".model", ".tiktoken", ".txt", ".bpe")


@public
def get_tokenizer(
    source: str | os.PathLike[str],
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    revision: str | None = None,
    *,
    offline: bool = False,
) -> Tokenizer:
    """Any model's tokenizer. [Sources](tokenizers.md#sources) says how each kind is found.

    Args:
        source: An encoding such as `"o200k_base"`, a model such as `"gpt-4o"`, a file, a folder or a hub repository.
        pattern: How a rank file's text is split: `"gpt2"`, `"cl100k"`, `"o200k"` or a regular expression.
        special_tokens: Special tokens to add to a tokenizer that comes from files, each with its ID.
        revision: A repository's branch, tag or commit.
        offline: Whether to download nothing.

    Raises:
        InputError: A file is damaged, or is not a tokenizer's.
        UnsupportedError: A setting in the files cannot be honoured exactly.
    """
    path = _arguments.path("source", source)
    specials = {} if special_tokens is None else _arguments.token_ids("special_tokens", special_tokens or {})
    for argument, value in ("pattern", pattern), ("revision", revision):
        if value is not None:
            _arguments.text(value, argument)
    # An encoding's name means that encoding whatever lies in the working folder. "./gpt2" names a folder.
    is_name = isinstance(source, str)
    is_local = not (is_name and path in DEFINITIONS) and os.path.exists(os.path.expanduser(path))
    if not is_local and not (is_name and _could_be_name(path)):
        raise FileNotFoundError(f"There is no file or folder {path!r}")
    if not is_local and "/" in path:
        from ._files import hub

        with hub.snapshot(path, revision, offline or downloads.offline()) as folder:
            return Tokenizer(path, *folders.load_folder(folder, path, pattern, specials))

    if revision is not None:
        raise ArgumentError(Keyword("revision="), f" is for a hub repository, which {path!r} is not")
    if is_local:
        path = os.path.expanduser(path)
        name = os.path.basename(os.path.abspath(path))
        if os.path.isdir(path):
            return Tokenizer(name, *folders.load_folder(path, name, pattern, specials))
        return Tokenizer(name, *folders.load_file(path, pattern, specials))
    encoding_name = _encoding_name(path)
    if pattern is not None or specials:
        given = Keyword("special_tokens" if pattern is None else "pattern")
        raise ArgumentError(
            f"{path} has its own pattern and special tokens; leave ", given, " out, or in Python build an Encoding"
        )
    if offline and encoding_name in DEFINITIONS and not vocabularies.is_on_disk(encoding_name):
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
    raise ArgumentError(f"{name!r} is not a known encoding or model, nor a file or folder. {advice}")
