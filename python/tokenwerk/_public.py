"""Makes a public name report the module that users import it from."""

from typing import TypeVar

_Named = TypeVar("_Named")


def public(definition: _Named, module: str = "tokenwerk") -> _Named:
    """Tracebacks, help and new pickles then show a name that will not move."""
    definition.__module__ = module
    return definition
