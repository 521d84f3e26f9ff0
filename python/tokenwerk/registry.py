"""Encodings by name: OpenAI's, and those of plug-ins in the `tiktoken_ext` namespace."""

from __future__ import annotations

import os
from _thread import RLock
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import ArgumentError, InputError
from ._files import vocabularies
from ._files.openai import DEFINITIONS, GPT2_MERGES
from .core import Encoding

if TYPE_CHECKING:
    from collections.abc import Callable

    Constructor = Callable[[], dict[str, Any]]

ENCODINGS: dict[str, Encoding] = {}
# Functions that give the arguments of `Encoding`. It is None until plug-ins have been looked for.
ENCODING_CONSTRUCTORS: dict[str, Constructor] | None = None

# Threads that ask for one encoding at once load it once. A forked child drops the locks, whose holders it lacks.
_loading: dict[str, RLock] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loading.clear)


class _OpenAIConstructor:
    """Called, it gives the arguments of `Encoding`, as a plug-in's function does. `load` is the faster way."""

    def __init__(self, name: str, **further_arguments: int) -> None:
        self.name = self.__name__ = name
        self._further_arguments = further_arguments

    def load(self) -> Encoding:
        definition = DEFINITIONS[self.name]
        special_tokens = definition.special_tokens()
        parse = _native.from_gpt2_merges if definition.file == GPT2_MERGES else _native.from_rank_file
        engine = parse(vocabularies.read(self.name), definition.pattern, special_tokens)
        return Encoding._published(self.name, engine, definition.pattern, special_tokens)

    def __call__(self) -> dict[str, Any]:
        encoding = self.load()
        return {
            "name": self.name,
            **self._further_arguments,
            "pat_str": encoding._pat_str,
            "mergeable_ranks": encoding._mergeable_ranks,
            "special_tokens": encoding._special_tokens,
        }


_openai_constructors: dict[str, Constructor] = {name: _OpenAIConstructor(name) for name in DEFINITIONS}


def _available_plugin_modules() -> list[str]:
    import importlib.util
    import pkgutil

    namespace = importlib.util.find_spec("tiktoken_ext")
    if namespace is None or namespace.submodule_search_locations is None:
        return []
    modules = pkgutil.iter_modules(namespace.submodule_search_locations)
    return [f"tiktoken_ext.{module.name}" for module in modules if module.name != "openai_public"]


def _plugin_constructors(module_name: str) -> dict[str, Constructor]:
    import importlib

    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if error.name not in ("tiktoken", "tiktoken_ext.openai_public"):
            raise
        message = f"The plug-in {module_name} imports tiktoken; call tokenwerk.install() first"
        raise ModuleNotFoundError(message, name=error.name) from error
    if not hasattr(module, "ENCODING_CONSTRUCTORS"):
        raise InputError(f"The plug-in {module_name} does not define ENCODING_CONSTRUCTORS")
    return dict(module.ENCODING_CONSTRUCTORS)


def _find_constructors() -> dict[str, Constructor]:
    global ENCODING_CONSTRUCTORS
    if ENCODING_CONSTRUCTORS is None:
        constructors = dict(_openai_constructors)
        for module_name in _available_plugin_modules():
            offered = _plugin_constructors(module_name)
            if taken := offered.keys() & constructors.keys():
                raise InputError(f"Duplicate encoding name {min(taken)} in the plug-in {module_name}")
            constructors |= offered
        ENCODING_CONSTRUCTORS = constructors
    return ENCODING_CONSTRUCTORS


def _load(name: str) -> Encoding:
    # Looking for plug-ins takes imports, and no plug-in may have one of OpenAI's names.
    needs_no_search = ENCODING_CONSTRUCTORS is None and name in _openai_constructors
    constructor = (_openai_constructors if needs_no_search else _find_constructors())[name]
    return constructor.load() if isinstance(constructor, _OpenAIConstructor) else Encoding(**constructor())


def get_encoding(encoding_name: str) -> Encoding:
    """One of OpenAI's encodings, or a plug-in's. It is loaded once in a process.

    Args:
        encoding_name: Such as `"o200k_base"`.
    """
    if not isinstance(encoding_name, str):
        raise ArgumentError(f"get_encoding takes an encoding's name, not {type(encoding_name).__name__}")
    if encoding_name not in ENCODINGS:
        if encoding_name not in DEFINITIONS and encoding_name not in _find_constructors():
            raise ArgumentError(
                f"Unknown encoding {encoding_name}. The encodings are {', '.join(list_encoding_names())}. "
                "For a model's name, a hub repository or a file, call get_tokenizer."
            )
        with _loading.setdefault(encoding_name, RLock()):
            if encoding_name not in ENCODINGS:
                ENCODINGS[encoding_name] = _load(encoding_name)
    return ENCODINGS[encoding_name]


def list_encoding_names() -> list[str]:
    """The names that `get_encoding` knows."""
    return list(_find_constructors())


# A registered encoding pickles as its name. `core` cannot import this module, so it is handed what it needs for that.
Encoding._registered = staticmethod(lambda name: ENCODINGS.get(name))
Encoding._load_registered = staticmethod(get_encoding)
