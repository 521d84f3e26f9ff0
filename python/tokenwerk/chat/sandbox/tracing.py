"""Works out where the characters of an operation's result came from.

The result itself always comes from the real operation on the real text. A rule here builds it again from traced
pieces, and counts only if it arrives at the same string. Where no rule does, the result may be from any operand.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from .meter import LimitError
from .traced import OWN, Origin, blend, cut, joined, labelled, runs, stretches, traced

_Operation = Callable[..., Any]

SPLITS = frozenset(["split", "rsplit", "splitlines", "partition", "rpartition"])

_STAND_IN = re.compile(r"qzx(\d+)xzq")
# What formatting, JSON and `repr` do to the strings that they are given.
_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(text)[1:-1],
    lambda text: repr(text)[1:-1],
)


def trace_text(
    name: str, result: str, origins: set[Origin], operation: _Operation, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> str:
    if len(origins) > 1:
        try:
            for rebuilt in _rebuild(name, result, operation, args, kwargs):
                if rebuilt == result:
                    return labelled(result, runs(rebuilt))
        except LimitError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError):
            pass  # The operands are not of the kind that the rule knows.
    return traced(result, blend(origins))


def trace_pieces(name: str, pieces: Any, text: str, sep: object = None, *_: object, **__: object) -> Any:
    gap = len(sep) if name.endswith("split") and isinstance(sep, str) else 0
    spans, start = [], 0
    for piece in pieces:
        start = text.index(piece, start)
        spans.append((start, start + len(piece)))
        start += len(piece) + gap
    return type(pieces)(map(labelled, pieces, cut(text, spans)))


def _stripped(result: str, text: str, *_: object) -> str:
    start = text.index(result)
    return text[start : start + len(result)]


def _padded(result: str, text: str, width: int, fill: str = " ") -> str:
    start = result.index(text)
    before, after = (_repeated(fill * times, fill, times) for times in (start, len(result) - start - len(text)))
    return joined([before, text, after])


def _own(text: str) -> str:
    return str.__str__(text)


def _between(separator: str, pieces: list[str]) -> str:
    return joined([text for piece in pieces for text in (separator, piece)][1:])


def _replaced(result: str, text: str, old: str, new: str, count: int = -1) -> str:
    return _between(new, trace_pieces("split", text.split(old, count), text, old))


def _indented(result: str, text: str, width: object = 4, *_: object, **__: object) -> str:
    indent = width if isinstance(width, str) else None
    lines = zip(result.split("\n"), [*trace_pieces("splitlines", text.splitlines(), text), ""], strict=False)
    margins = ((_own(line[: len(line) - len(old)]), old) for line, old in lines)
    return _between("\n", [joined([indent if indent and margin else margin, old]) for margin, old in margins])


def _truncated(result: str, text: str, length: int = 0, killwords: bool = False, end: str = "...", **_: object) -> str:
    return text if result == text else joined([text[: len(result) - len(end)], end])


def _repeated(result: str, left: Any, right: Any) -> str:
    text, times = (left, right) if isinstance(left, str) else (right, left)
    labels = runs(text)
    return traced(result, labels[0][1]) if len(labels) == 1 else labelled(result, labels * times)


_RULES: dict[str, Callable[..., str]] = {
    **dict.fromkeys(["strip", "lstrip", "rstrip", "removesuffix"], _stripped),
    **dict.fromkeys(["center", "ljust", "rjust"], _padded),
    "zfill": lambda result, text, width: _padded(result, text, width, "0"),
    "removeprefix": lambda result, text, prefix: text[len(text) - len(result) :],
    "+": lambda result, left, right: joined([left, right]),
    "*": _repeated,
    "indent": _indented,
    "join": lambda result, separator, items: _between(separator, items),
    "replace": _replaced,
    "truncate": _truncated,
}
_BY_CHARACTER = frozenset(
    ["upper", "lower", "title", "capitalize", "swapcase", "casefold", "safe", "e", "escape", "forceescape", "urlencode"]
)


def _rebuild(
    name: str, result: str, operation: _Operation, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Iterator[str]:
    if name in _RULES:
        yield _RULES[name](result, *args, **kwargs)
    elif name in _BY_CHARACTER and isinstance(text := args[0], str):
        # Each run keeps its place, and takes the length that it has when it is converted alone.
        labels = tuple((len(operation(piece)), origin) for piece, origin in stretches(text))
        if sum(length for length, _ in labels) == len(result):
            yield labelled(result, labels)
    else:
        # Run it again with stand-ins for the caller's text, and see where they land.
        hidden: list[tuple[str, Origin]] = []
        pieces = _STAND_IN.split(_own(operation(*_disguised(args, hidden), **_disguised(kwargs, hidden))))
        found = [hidden[int(number)] for number in pieces[1::2]]
        if sum(len(text) for text, _ in found) <= len(result):
            for escape in _ESCAPES:
                pieces[1::2] = [traced(escape(text), origin) for text, origin in found]
                yield joined(pieces)


def _disguised(value: Any, hidden: list[tuple[str, Origin]]) -> Any:
    if isinstance(value, str):
        pieces = []
        for text, origin in stretches(value):
            if origin != OWN:
                hidden.append((text, origin))
            pieces.append(text if origin == OWN else f"qzx{len(hidden) - 1}xzq")
        return "".join(pieces)
    if isinstance(value, dict):
        return {_disguised(key, hidden): _disguised(item, hidden) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_disguised(item, hidden) for item in value)
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError("it may hold the caller's text where no stand-in can be put")
