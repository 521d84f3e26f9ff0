"""Calls `tokenwerk.install` when a program first wants tiktoken or transformers, and imports nothing before that.

This file is no part of the package. It runs in any Python from 3.6, which may have no tokenwerk.
"""

# `importlib` has these names too, but Python has not imported it at the start.
import _imp
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType
    from typing import Any

# The library that each module belongs to.
_LIBRARIES = {"tiktoken": "tiktoken", "tiktoken_ext": "tiktoken", "transformers": "transformers"}
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

_pending = set(_LIBRARIES.values())


def arm() -> None:
    sys.meta_path.insert(0, _FINDER)
    # A .pth file runs before this one, and may have imported either.
    for library in sorted(_pending):
        if library in sys.modules:
            _swap(library)


def _swap(library: str) -> None:
    if library not in _pending:
        return
    try:
        __import__("tokenwerk").install(tiktoken=library == "tiktoken", transformers=library == "transformers")
    except Exception as error:
        _give_up(library, f"{type(error).__name__}: {error}")
    _pending.discard(library)


def _give_up(library: str, cause: str) -> None:
    """The program goes on with the original. `warnings` is not used, since programs silence it or make it raise."""
    _pending.discard(library)
    if sys.stderr is not None:
        sys.stderr.write(f"warning: tokenwerk run leaves {library} as it is in {sys.executable}. {cause}\n")


def _usual_spec(name: str) -> "ModuleSpec | None":
    for finder in sys.meta_path[sys.meta_path.index(_FINDER) + 1 :]:
        spec = finder.find_spec(name, None) if hasattr(finder, "find_spec") else None
        if spec is not None:
            return spec
    return None


def _tokenwerk_spec() -> "ModuleSpec | None":
    """This Python's own tokenwerk, or else the one that started the program."""
    for spec in _usual_spec("tokenwerk"), spec_from_file_location("tokenwerk", os.path.join(_PACKAGE, "__init__.py")):
        # Any folder of that name has a spec, and PYTHONPATH may lead to a build for another version of Python.
        if spec is not None and spec.origin is not None:
            extension = os.path.join(os.path.dirname(spec.origin), "_native")
            if any(os.path.isfile(extension + suffix) for suffix in _imp.extension_suffixes()):
                return spec
    return None


class _Finder:
    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name == "tokenwerk":
            # A worker may need it to read a pickle, before it has imported either library.
            return _tokenwerk_spec()
        library = _LIBRARIES.get(name)
        if library is None or library not in _pending:
            return None
        spec = _usual_spec(name)
        if (spec is None and library == "transformers") or not self._can_swap(library):
            return spec
        # The swap is left to the loader. A finder holds the lock of all imports, so it could deadlock with a thread.
        spec = spec or ModuleSpec(name, None)
        spec.loader = _Loader(library, spec.loader)  # type: ignore[assignment]
        return spec

    def find_distributions(self, context: "DistributionFinder.Context | None" = None) -> "list[Distribution]":
        name = getattr(context, "name", None) or ""
        if name.lower() != "tiktoken" or "tiktoken" not in _pending or not self._can_swap("tiktoken"):
            return []
        before = list(sys.meta_path)
        _swap("tiktoken")
        # The search that is under way has passed the place where the swap puts its own finder.
        added = [finder for finder in sys.meta_path if finder not in before]
        return [
            found for each in added if hasattr(each, "find_distributions") for found in each.find_distributions(context)
        ]

    def invalidate_caches(self) -> None:
        """It has none."""

    def _can_swap(self, library: str) -> bool:
        if "tokenwerk" in sys.modules or _tokenwerk_spec() is not None:
            return True
        _give_up(library, "That Python has no tokenwerk. Install it there, which takes Python 3.10 or later.")
        return False


class _Loader:
    """Swaps the library, and then hands over the module that an import gives from then on."""

    def __init__(self, library: str, usual: object) -> None:
        self._library, self._usual = library, usual

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._usual, name)

    def create_module(self, spec: ModuleSpec) -> "ModuleType":
        _swap(self._library)
        module = __import__(spec.name)
        self._own = {name: getattr(module, name, None) for name in ("__spec__", "__loader__")}
        return module

    def exec_module(self, module: "ModuleType") -> None:
        """The module has run already. Python has since given it the spec that led here."""
        vars(module).update(self._own)


_FINDER = _Finder()
