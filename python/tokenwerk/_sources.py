"""`get_tokenizer`: deciding whether a source is an encoding, a model, a path, a hub repository or an object."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _arguments
from ._errors import ArgumentError, Keyword, UnsupportedError
from ._files import downloads, folders, vocabularies
from ._files.openai import DEFINITIONS
from ._public import public
from ._tokenizer import Tokenizer
from .core import Encoding
from .model import MODEL_TO_ENCODING, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

if TYPE_CHECKING:
    from collections.abc import Mapping

_FILE_ENDINGS = (".json", ".model", ".tiktoken", ".txt", ".bpe", ".gguf")
# Models whose makers publish no tokenizer: how their names begin, what gateways put before that, and what counts them.
_UNPUBLISHED = {
    "claude": (("", "anthropic"), "Anthropic's endpoint count_tokens"),
    "gemini": (("", "google", "gemini", "models"), "Google's endpoint countTokens"),
}


@public
def get_tokenizer(
    source: str | os.PathLike[str] | object,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    revision: str | None = None,
    *,
    subfolder: str | None = None,
    filename: str | None = None,
    offline: bool = False,
) -> Tokenizer:
    """Any model's tokenizer. [Sources](tokenizers.md#sources) says how each kind is found.

    Args:
        source: An encoding such as `"o200k_base"`, a model such as `"gpt-4o"`, a file, a folder, a hub repository,
            a `tokenizers.Tokenizer` or a tokenizer of transformers.
        pattern: How a rank file's text is split: `"gpt2"`, `"cl100k"`, `"o200k"` or a regular expression.
        special_tokens: Special tokens to add to a tokenizer that comes from files, each with its ID.
        revision: A repository's branch, tag or commit.
        subfolder: Where in the folder or the repository the tokenizer's files are.
        filename: One file there, which is then read as if `source` named it.
        offline: Whether to download nothing.

    Raises:
        InputError: A file is damaged, or is not a tokenizer's.
        UnsupportedError: The class or a setting in the files cannot be honoured exactly.
        HubError: The hub refused or failed, and its cache lacks the files.
    """
    specials = {} if special_tokens is None else _arguments.token_ids("special_tokens", special_tokens or {})
    for argument, value in ("pattern", pattern), ("revision", revision):
        if value is not None:
            _arguments.text(value, argument)
    subfolder, filename = _inner_path("subfolder", subfolder), _inner_path("filename", filename)
    if not isinstance(source, str | os.PathLike):
        from ._files import objects

        if objects.is_tokenizer(source):
            name = objects.name_of(source)
            _refuse(f"files, and this {type(source).__name__} is in memory", pattern=pattern, revision=revision)
            _refuse("a folder or a hub repository", subfolder=subfolder, filename=filename)
            return Tokenizer(name, *objects.load(source, specials))
        if not isinstance(source, bytes):
            raise _arguments.wrong_type(
                "source", source, "a str or a Path, or a tokenizer of tokenizers or transformers"
            )

    path = _arguments.path("source", source)
    # An encoding's name means that encoding whatever lies in the working folder. "./gpt2" names a folder.
    is_name = isinstance(source, str)
    is_local = not (is_name and path in DEFINITIONS) and os.path.exists(os.path.expanduser(path))
    if not is_local and not (is_name and _could_be_name(path)):
        raise FileNotFoundError(f"There is no file or folder {path!r}")
    if not is_local and "/" in (path := _without_provider(path)):
        from ._files import hub, hub_cache

        *within, file = f"{subfolder or ''}/{filename or ''}".split("/")
        request = hub_cache.Request(path, revision, "".join(f"{part}/" for part in within if part), file or None)
        with hub.fetched(request, offline or downloads.offline()) as cached:
            return _load(cached, path, pattern, specials)

    _refuse(f"a hub repository, which {path!r} is not", revision=revision)
    if not is_local or not os.path.isdir(os.path.expanduser(path)):
        _refuse(f"a folder or a hub repository, which {path!r} is not", subfolder=subfolder, filename=filename)
    if is_local:
        path = os.path.join(os.path.expanduser(path), *filter(None, [subfolder, filename]))
        if not os.path.exists(path):
            raise FileNotFoundError(f"There is no file or folder {path!r}")
        return _load(path, os.path.basename(os.path.abspath(path)), pattern, specials)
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


def _load(path: str, name: str, pattern: str | None, specials: dict[str, int]) -> Tokenizer:
    if os.path.isdir(path):
        return Tokenizer(name, *folders.load_folder(path, name, pattern, specials))
    return Tokenizer(name, *folders.load_file(path, pattern, specials))


def _refuse(purpose: str, **arguments: str | None) -> None:
    for argument, value in arguments.items():
        if value is not None:
            raise ArgumentError(Keyword(f"{argument}="), f" is for {purpose}")


def _inner_path(argument: str, value: str | None) -> str | None:
    """A path inside the source, with slashes between its parts, or `None` for the source itself."""
    if value is None:
        return None
    path = _arguments.path(argument, value) if value != "" else ""
    parts = [part for part in path.replace(os.sep, "/").split("/") if part not in ("", ".")]
    if ".." in parts or os.path.isabs(path):
        raise ArgumentError(Keyword(argument), f" must be a path inside the source, not {path!r}")
    return "/".join(parts) or None


def _without_provider(name: str) -> str:
    """Gateways write a hosted model as "openai/gpt-4o", which is no repository. "openai/gpt-oss-20b" is one."""
    provider, _, model = name.lower().rpartition("/")
    for family, (providers, counter) in _UNPUBLISHED.items():
        if provider in providers and model.partition("-")[0] == family and name not in list_encoding_names():
            raise UnsupportedError(
                f"The tokenizer of {name!r} is not published. For exact counts, use {counter}. "
                "For a rough estimate, count with o200k_base."
            )
    return model if provider == "openai" and "oss" not in model and _encoding_of_model(model) else name


def _encoding_of_model(name: str) -> str | None:
    try:
        return encoding_name_for_model(name.lower())
    except KeyError:
        return None


def encoding_of_hosted(model: str) -> str | None:
    """The encoding of one of OpenAI's models, under its own name or a gateway's, such as "azure/gpt-4o"."""
    return _encoding_of_model(model.strip().rpartition("/")[2])


def counts_for(tokenizer: Tokenizer, name: str, *, is_model: bool) -> bool:
    """Whether the tokenizer can be that of the model with this name. Unless `is_model`, the name may be any label."""
    is_openais = isinstance(tokenizer, Encoding) and tokenizer.name in DEFINITIONS
    if name == tokenizer.name:
        return True
    if encoding := encoding_of_hosted(name):
        # gpt-oss also comes as a model's files.
        return DEFINITIONS[encoding].file == DEFINITIONS[tokenizer.name].file if is_openais else "oss" in name
    return not (any(family in name.lower() for family in _UNPUBLISHED) or (is_model and is_openais))


def _could_be_name(source: str) -> bool:
    is_path = source.startswith((".", "/", "~")) or source.endswith(("/", *_FILE_ENDINGS)) or "\\" in source
    return not is_path and source.count("/") <= 1


def _encoding_name(name: str) -> str:
    if name in DEFINITIONS:
        return name
    if encoding := _encoding_of_model(name):
        return encoding
    if name in (encodings := list_encoding_names()):
        return name

    import difflib

    close = difflib.get_close_matches(name.lower()[:100], [*encodings, *MODEL_TO_ENCODING], n=1)
    advice = f"Did you mean {close[0]!r}?" if close else 'A hub repository is written "owner/name".'
    raise ArgumentError(f"{name!r} is not a known encoding or model, nor a file or folder. {advice}")
