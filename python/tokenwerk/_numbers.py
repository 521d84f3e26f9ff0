"""Reads numbers as people type them, on the command line and in the viewer.

A point or a comma separates thousands in one country and starts the decimals in the next. So a number has up to two
readings, and what it stands for decides between them, or it is refused.
"""

import re
from decimal import Decimal, InvalidOperation

from ._arguments import named
from ._errors import ArgumentError, LimitError

Amount = Decimal | int | float | str

# Groups of three digits, or India's groups of two before the last three. One separator is used throughout.
_GROUPED = re.compile(
    r"(?P<whole>(?!0)\d{1,3}(?P<separator>[.,' ])(?:(?:\d{3}(?P=separator))*|(?:\d{2}(?P=separator))+)\d{3})"
    r"(?:(?!(?P=separator))[.,](?P<decimals>\d+))?"
)
_UNGROUPED = re.compile(r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?")
# The spaces that formatted numbers have, and the full-width and Arabic marks. Python reads any script's digits.
_PLAIN_MARKS = str.maketrans("\u00a0\u2009\u202f’，．％٫\u066c", "   ',.%.'")
_SUFFIXES = {"k": "e3", "m": "e6"}
_LONGEST = 60
# Far beyond any price, and small enough that exact arithmetic stays instant.
_MAX_DIGITS = 40


def amount(name: str, value: Amount) -> Decimal:
    """An amount that a program passes. A float stands for the digits that it prints as, so 0.1 is exactly a tenth."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise ArgumentError(named(name), f" must be a number such as 2.50, with a point and no unit, not {value!r:.60}")
    if number < 0:
        raise ArgumentError(named(name), f" must be 0 or more, not {number}")
    if (digits := max(abs(number.adjusted()), len(number.as_tuple().digits))) > _MAX_DIGITS:
        problem = f" has more than {_MAX_DIGITS} digits: {value!r:.60}"
        raise LimitError(named(name), problem, limit=_MAX_DIGITS, amount=digits)
    return number.copy_abs()


def read_whole(name: str, typed: str, least: int = 0, most: int | None = None) -> int:
    """Reads 8192, 32,000, 32.000, 32 000, 128k or 1.5M."""
    text = _tidied(typed)
    exponent = _SUFFIXES.get(text[-1:], "")
    digits = text[:-1].rstrip() if exponent else text
    grouped, ungrouped = _grouped(digits, exponent), _ungrouped(digits + exponent)
    if exponent and grouped is not None and ungrouped is not None:
        raise _ambiguous(name, typed, ungrouped, grouped)
    # 8000.000 may be eight million with a separator missing.
    if grouped is None and ungrouped and re.fullmatch(r"(?!0)\d{4,}[.,]\d{3}", digits):
        raise _ambiguous(name, typed, ungrouped, Decimal(re.sub("[.,]", "", digits) + exponent))
    number = ungrouped if grouped is None else grouped
    if number is None or number != int(number):
        raise ArgumentError(
            f"{_quoted(name, typed)} cannot be read. It takes whole numbers, such as 8192, 32,000 or 128k."
        )
    if number < least:
        raise ArgumentError(f"{name} must be {least:,} or more, not {int(number):,}.")
    if most is not None and number > most:
        raise ArgumentError(f"{name} must be {most:,} or less, not {int(number):,}.")
    return int(number)


def read_decimal(name: str, typed: str) -> Decimal:
    """Reads 2.50, 2,50 or 1,250.50. Price lists write 1.250 for one and a quarter, so only 1,250 is in doubt."""
    text = _tidied(typed)
    grouped, ungrouped = _grouped(text), _ungrouped(text)
    if grouped is not None and ungrouped is not None and "," in text:
        raise _ambiguous(f"The comma in {name}", typed, ungrouped, grouped)
    number = grouped if ungrouped is None else ungrouped
    if number is None:
        raise ArgumentError(
            f"{_quoted(name, typed)} cannot be read. It takes a number such as 2.50, with no sign or unit."
        )
    return amount(name, number)


def read_share(name: str, typed: str, *, may_be_one: bool = False) -> Decimal:
    """Reads 20% or 0.2. A bare 20 could be meant as either."""
    text = _tidied(typed)
    number = read_decimal(name, text.removesuffix("%"))
    if text.endswith("%"):
        return number / 100
    if number > 1 or (number == 1 and not may_be_one):
        readings = f"{_plain(number)}% or {_plain(number * 100)}%"
        raise ArgumentError(f"{_quoted(name, typed)} could mean {readings}. Write a percentage, such as {number}%.")
    return number


def _tidied(typed: str) -> str:
    text = typed.translate(_PLAIN_MARKS).strip().lower().removeprefix("+")
    return re.sub(r"(?<=\d)_(?=\d)", "", text) if len(text) <= _LONGEST else ""


def _grouped(text: str, exponent: str = "") -> Decimal | None:
    found = _GROUPED.fullmatch(text)
    if found is None:
        return None
    return Decimal(f"{found['whole'].replace(found['separator'], '')}.{found['decimals'] or ''}{exponent}")


def _ungrouped(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _UNGROUPED.fullmatch(text) else None


def _ambiguous(name: str, typed: str, smaller: Decimal, larger: Decimal) -> ArgumentError:
    readings = f"{_plain(smaller)} or {_plain(larger)}"
    return ArgumentError(f"{_quoted(name, typed)} is ambiguous: it could mean {readings}. Write one of those.")


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _quoted(name: str, typed: str) -> str:
    return f'{name} "{typed.strip()[:_LONGEST]}"'
