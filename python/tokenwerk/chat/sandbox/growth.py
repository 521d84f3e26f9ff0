"""Checks, made before an operation runs, that it cannot take far more time or memory than its operands' size.

Each takes the operands' weight and then the operands. An operation that is not listed grows by a small factor at most.
"""

import re
from collections.abc import Callable
from string import Formatter
from typing import Any

from .meter import INTEGER_BITS, meter, over_limit
from .weighing import Weight

# Stripping, and searching from the right, take the product of the text's length and the argument's.
MAX_PATTERN = 256

_WIDTHS = r"[-#0 +]*(\*|\d*)(?:\.(\*|\d*))?"


def _number(value: object) -> int:
    return max(value, 0) if isinstance(value, int) else len(value) if isinstance(value, str) else 0


def _pad(weight: Weight, text: object, width: object = 0, *_: object) -> None:
    meter().afford(_number(width))


def _repeat(weight: Weight, left: Any, right: Any) -> None:
    for repeated, times in (left, right), (right, left):
        if isinstance(repeated, str):
            labels = len(getattr(repeated, "_runs", ()))
            meter().afford(len(repeated) * _number(times), labels * _number(times))
        elif isinstance(repeated, list | tuple):
            meter().afford(items=len(repeated) * _number(times))


def _power(weight: Weight, base: object, exponent: object) -> None:
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1 and exponent > INTEGER_BITS:
        raise over_limit("computes a number over the limit of {} bits", INTEGER_BITS)


def _subtract(weight: Weight, left: object, right: object) -> None:
    if hasattr(left, "isdisjoint") or hasattr(right, "isdisjoint"):
        raise TypeError("a dict's keys and items cannot be subtracted")


def _round(weight: Weight, value: object, precision: object = 0, method: object = None) -> None:
    if isinstance(precision, int) and abs(precision) > MAX_PATTERN:
        raise over_limit("rounds to over the limit of {} digits", MAX_PATTERN)


def _fields(weight: Weight, fields: int, widths: list[str]) -> None:
    if "*" in widths:
        raise TypeError("the width of a formatted field must be written in the format")
    meter().afford(fields * weight.size + sum(int(width or 0) for width in widths))


def _percent(weight: Weight, text: object, values: object) -> None:
    if isinstance(text, str):
        found = re.findall(("[%)]" if "%(" in text else "%") + _WIDTHS, text)
        _fields(weight, text.count("%") if "%(" in text else 1, [width for pair in found for width in pair])


def _format(weight: Weight, text: str, /, *_: object, **__: object) -> None:
    specs = [spec for _, _, spec, _ in meter().each(Formatter().parse(text)) if spec is not None]
    _fields(weight, len(specs), re.findall(r"\d+", " ".join(specs)) + ["*" for spec in specs if "{" in spec])


def _replace(weight: Weight, text: str, old: str, new: str, count: int = -1) -> None:
    times = text.count(old) if count < 0 else min(count, text.count(old))
    meter().afford(len(text) + times * (len(new) - len(old)), times * len(getattr(new, "_runs", " ")))


def _join(weight: Weight, separator: str, items: list[object]) -> None:
    meter().afford(len(separator) * len(items), len(getattr(separator, "_runs", "")) * len(items))


def _pattern(weight: Weight, text: str, pattern: object = None, *_: object) -> None:
    if _number(pattern) > MAX_PATTERN:
        raise over_limit("strips or searches backwards with over the limit of {} characters", MAX_PATTERN)


def _split(weight: Weight, text: str, sep: str | None = None, maxsplit: int = -1) -> None:
    _pattern(weight, text, sep)
    pieces = len(text) // 2 if sep is None else text.count(sep)
    meter().afford(items=pieces if maxsplit < 0 else min(pieces, maxsplit))


def _lines(text: str) -> int:
    return 1 + sum(map(text.count, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"))


def _splitlines(weight: Weight, text: str, keepends: bool = False) -> None:
    meter().afford(items=_lines(text))


def _indent(weight: Weight, text: object, width: object = 4, *_: object, **__: object) -> None:
    lines = _lines(text) if isinstance(text, str) else 1
    meter().afford(lines * _number(width), lines * len(getattr(width, "_runs", " ")))


def _words(weight: Weight, *_: object) -> None:
    meter().afford(items=weight.size // 4)


def _tojson(weight: Weight, value: object, *, ensure_ascii: bool, indent: object, separators: object) -> None:
    between = Weight(separators).size - Weight(None).size
    meter().afford(weight.items * (weight.depth * _number(indent) + between))


GROWTH: dict[str, Callable[..., None]] = {
    **dict.fromkeys(["center", "ljust", "rjust", "zfill"], _pad),
    **dict.fromkeys(["strip", "lstrip", "rstrip", "rfind", "rindex", "rpartition"], _pattern),
    **dict.fromkeys(["split", "rsplit"], _split),
    **dict.fromkeys(["format", "format_map"], _format),
    **dict.fromkeys(["title", "wordcount", "urlencode"], _words),
    "%": _percent,
    "*": _repeat,
    "**": _power,
    "-": _subtract,
    "indent": _indent,
    "join": _join,
    "replace": _replace,
    "round": _round,
    "splitlines": _splitlines,
    "tojson": _tojson,
}
