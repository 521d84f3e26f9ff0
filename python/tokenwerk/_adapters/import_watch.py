"""Acts on a module as soon as it is imported, and does not cause that import."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class ImportWatch:
    """Gives each of the named modules to `action`, which must bear getting one twice."""

    def __init__(self, names: Collection[str], action: Callable[[ModuleType], None]) -> None:
        self._names, self._action = names, action

    def start(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        for name in self._names:
            if sys.modules.get(name) is not None:
                # This waits if another thread is still running the module.
                self._action(import_module(name))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        # Only the later finders are asked. An earlier one has had its turn, or is itself asking in this way.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = _Loader(spec, self._action)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """The module's own loader, followed by the action."""

    def __init__(self, spec: ModuleSpec, action: Callable[[ModuleType], None]) -> None:
        self._spec, self._action = spec, action
        self._own: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._own
        self._own.exec_module(module)
        self._action(module)
