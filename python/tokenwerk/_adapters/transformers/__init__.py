"""Speeding up transformers' tokenizers in place. This package never imports transformers: it is handed its objects."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any, ClassVar, TypeVar

from ..._arguments import wrong_type
from ..._errors import ArgumentError
from ..._public import public
from . import tally
from .calls import CountedCalls, FastCalls, take_signatures, usual_methods

_Tokenizer = TypeVar("_Tokenizer")


@public
def accelerate(tokenizer: _Tokenizer) -> _Tokenizer:
    """Puts the hot calls of one of transformers' tokenizers on tokenwerk's engine, and returns the same object.

    Its results stay [the same](transformers.md). A call that cannot be done exactly runs on the original.

    Args:
        tokenizer: Any of transformers' tokenizers. One that is accelerated already stays as it is.

    Raises:
        ArgumentTypeError: It is not one of transformers' tokenizers.
    """
    base = getattr(sys.modules.get("transformers.tokenization_utils_base"), "PreTrainedTokenizerBase", ())
    if not isinstance(tokenizer, base):
        raise wrong_type("tokenizer", tokenizer, "a tokenizer of transformers, such as a processor's .tokenizer")
    if not isinstance(tokenizer, _Accelerated):
        tokenizer.__class__ = _accelerated(type(tokenizer))  # type: ignore[arg-type]
    return tokenizer


@public
def fallbacks(tokenizer: object) -> dict[str, int]:
    """How many of an accelerated tokenizer's calls ran on the original, by the reason. A copy counts from zero.

    Args:
        tokenizer: What `accelerate` has returned.

    Raises:
        ArgumentError: The tokenizer is not accelerated.
    """
    if not isinstance(tokenizer, _Accelerated):
        raise ArgumentError(f"this {type(tokenizer).__name__} is not accelerated; pass it to accelerate first")
    return dict(tally.of(tokenizer))


class _Accelerated:
    """Keeps the generated class out of all that outlives the object. No module has that class under its name."""

    _unaccelerated: ClassVar[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.__getstate__() if hasattr(self, "__getstate__") else vars(self)
        return _blank, (self._unaccelerated,), state

    @classmethod
    def from_pretrained(cls, *arguments: Any, **options: Any) -> Any:
        # transformers builds another tokenizer for a class that has no `__init__` of its own.
        return accelerate(cls._unaccelerated.from_pretrained(*arguments, **options))


def _blank(original: type) -> object:
    """Pickles name this function."""
    return object.__new__(_accelerated(original))


@cache
def _accelerated(original: type) -> type:
    """A subclass under the original's name, which `save_pretrained` writes.

    Our calls come after the model's own class and before transformers' general one. So whatever a class does around
    them, such as setting a language, it still does.
    """
    general = next((kind for kind in reversed(original.__mro__) if "set_truncation_and_padding" in vars(kind)), None)
    if general is None:
        bases: tuple[type, ...] = (CountedCalls, original)
    else:
        bases = (_between(general),) if original is general else (original, _between(general))
    names = {name: getattr(original, name) for name in ("__module__", "__qualname__", "__doc__")}
    return type(original)(original.__name__, (_Accelerated, *bases), {**names, "_unaccelerated": original})


@cache
def _between(general: type) -> type:
    take_signatures(general)
    kind: Any = type(general)("Accelerated", (FastCalls, general), {"__module__": __name__})
    kind._usual_methods = usual_methods(kind)
    return kind  # type: ignore[no-any-return]
