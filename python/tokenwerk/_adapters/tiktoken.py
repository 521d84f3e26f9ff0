"""Standing in for tiktoken in code that imports it, or that only looks whether it is there."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from ..core import Encoding

if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType

# The release of tiktoken whose API and IDs tokenwerk has.
VERSION = "0.14.0"
_MODULES = ("", ".core", ".load", ".model", ".registry")


def stand_in() -> None:
    """Makes tokenwerk pass for tiktoken in this process. If it raises, it has changed nothing."""
    from importlib import import_module

    aliases = {f"tiktoken{module}": import_module(f"tokenwerk{module}") for module in _MODULES}
    if sys.modules.get("tiktoken") not in (None, aliases["tiktoken"]):
        raise RuntimeError(
            "tiktoken is already imported; call tokenwerk.install() before anything imports it, "
            "or pass tiktoken=False to leave it alone"
        )
    sys.modules.update(aliases)
    vars(aliases["tiktoken"])["__version__"] = VERSION
    Encoding.__module__ = "tiktoken.core"
    if _TIKTOKEN not in sys.meta_path:
        sys.meta_path[:] = [_TIKTOKEN, *sys.meta_path, _NAMESPACE]


class _TiktokenFinder:
    """Serves tiktoken's metadata and its own plug-in. It is asked first, so that it wins over an installed tiktoken."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "tiktoken_ext.openai_public":
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leaves it to Python to make the empty module."""

    def exec_module(self, module: ModuleType) -> None:
        from .. import registry
        from . import openai_public

        vars(module).update({name: getattr(openai_public, name) for name in openai_public.__all__})
        # Programs add to this dict, or replace an entry with a local file's, before they ask for an encoding.
        registry._openai_constructors = openai_public.ENCODING_CONSTRUCTORS

    def find_distributions(self, context: DistributionFinder.Context | None = None) -> Iterator[Distribution]:
        name = context.name if context else None
        if (name or "tiktoken").lower() != "tiktoken" or (context and context.path != sys.path):
            return
        from importlib.metadata import Distribution, distributions

        class Metadata(Distribution):
            def read_text(self, filename: str) -> str | None:
                metadata = f"Metadata-Version: 2.1\nName: tiktoken\nVersion: {VERSION}\n"
                return {"METADATA": metadata, "top_level.txt": "tiktoken\ntiktoken_ext\n"}.get(filename)

            def locate_file(self, path: object) -> NoReturn:
                raise FileNotFoundError(f"tokenwerk stands in for tiktoken, and has no file {path}")

        # A list of all packages must not hold tiktoken twice, and an installed one cannot be kept out of it.
        if name or len(list(distributions(name="tiktoken"))) == 1:
            yield Metadata()


class _NamespaceFinder:
    """Serves the package `tiktoken_ext`. It is asked last, so only where neither tiktoken nor a plug-in provides it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "tiktoken_ext":
            return None
        from importlib.machinery import ModuleSpec

        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = _PluginFolders()  # type: ignore[assignment]
        return spec


class _PluginFolders(Sequence[str]):
    """That package's `__path__`. Like any namespace's, it is looked up on each use, since a plug-in may come later."""

    def _folders(self) -> list[str]:
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec("tiktoken_ext")
        return list(spec.submodule_search_locations or ()) if spec else []

    def __getitem__(self, index: Any) -> Any:
        return self._folders()[index]

    def __len__(self) -> int:
        return len(self._folders())


_TIKTOKEN, _NAMESPACE = _TiktokenFinder(), _NamespaceFinder()
