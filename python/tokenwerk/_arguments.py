"""Checks of users' arguments. Each names the argument and the fix, where Python's own error would name neither."""

import operator
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from ._errors import ArgumentError, ArgumentTypeError, Keyword

StrPath = str | os.PathLike[str]
_Item = TypeVar("_Item")
HIGHEST_ID = 2**32 - 1


class _DefaultTrue(int):
    def __repr__(self) -> str:
        return "True"


# The default of `add_generation_prompt`. Unlike a `True` that is passed, it gives way to `continue_final_message`.
UNLESS_CONTINUED: Any = _DefaultTrue(1)


def named(name: str) -> str:
    """A name as a message shows it. A phrase, such as "the input price", is no argument."""
    return Keyword(name) if name.isidentifier() else name


def wrong_type(name: str, value: object, wanted: str) -> ArgumentTypeError:
    return ArgumentTypeError(named(name), f" must be {wanted}, not {type(value).__name__}")


def whole(name: str, value: Any, least: int | None = 0, most: int | None = None) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ArgumentTypeError(named(name), f" must be a whole number, not {value!r:.60}")
    number = operator.index(value)
    if least is not None and number < least:
        raise ArgumentError(named(name), f" must be {least} or more, not {number}")
    if most is not None and number > most:
        raise ArgumentError(named(name), f" cannot be {number}; the most is {most}")
    return number


def size(name: str, value: Any, least: int = 0) -> int:
    """A budget or a limit. One that is larger than any memory means the same as the largest that Rust can hold."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ArgumentTypeError(named(name), f" is {value!r:.60}; pass a whole number")
    if value < least:
        fix = f"pass at least {least}" if least else "it cannot be negative, so pass at least 0"
        raise ArgumentError(named(name), f" is {value}; {fix}")
    return min(operator.index(value), sys.maxsize)


def threads(num_threads: int | None) -> int | None:
    return None if num_threads is None else size("num_threads", num_threads, least=1)


def text(value: object, name: str = "text") -> str:
    if isinstance(value, bytes | bytearray):
        raise ArgumentTypeError(named(name), " must be a str, not bytes; decode it first") from None
    if not isinstance(value, str):
        raise wrong_type(name, value, "a str") from None
    return value


def several(texts: Iterable[_Item], name: str = "texts") -> Iterable[_Item]:
    if isinstance(texts, str):
        raise ArgumentTypeError(named(name), " takes several texts, and would take each character as one; pass [text]")
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns"):
        problem = f" is a {type(texts).__name__}, of which only the keys would be read; pass one column"
        raise ArgumentTypeError(named(name), problem)
    if not (hasattr(texts, "__iter__") or hasattr(texts, "__getitem__")):
        raise wrong_type(name, texts, "an iterable of str")
    return texts


def real(name: str, value: Any) -> float | None:
    if value is not None and not hasattr(value, "__float__"):
        raise ArgumentTypeError(named(name), f" must be a number such as 0.1, not {value!r:.60}")
    return None if value is None else float(value)


def choice(name: str, value: object, *options: object) -> None:
    if value not in options:
        raise ArgumentError(named(name), f" is {value!r:.60}; pass one of {', '.join(map(repr, options))}")


def path(name: str, value: Any) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise wrong_type(name, value, "a str or a Path")
    return os.fsdecode(value)


def token_ids(name: str, tokens: Any) -> dict[str, int]:
    if not isinstance(tokens, Mapping) or not all(isinstance(token, str) for token in tokens):
        raise ArgumentTypeError(named(name), ' must give each token its ID, as in {"<pad>": 50257}')
    return {token: whole(f"the ID of {token!r:.60}", id_, most=HIGHEST_ID) for token, id_ in tokens.items()}
