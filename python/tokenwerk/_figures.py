"""Checks of the counts and amounts that callers pass."""

import operator
from decimal import Decimal, InvalidOperation

Amount = Decimal | int | float | str

# Far beyond any price, and small enough that exact arithmetic stays instant.
_MAX_DIGITS = 40


def whole(name: str, value: int, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r:.60}")
    number = operator.index(value)
    if number < least:
        raise ValueError(f"{name} must be {least} or more, not {number}")
    return number


def amount(name: str, value: Amount) -> Decimal:
    """A float stands for the digits that it prints as, so 0.1 is exactly one tenth."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise ValueError(f"{name} must be a number such as 2.50, with a point and no unit, not {value!r:.60}")
    if number < 0:
        raise ValueError(f"{name} must be 0 or more, not {number}")
    if max(abs(number.adjusted()), len(number.as_tuple().digits)) > _MAX_DIGITS:
        raise ValueError(f"{name} has more than {_MAX_DIGITS} digits: {value!r:.60}")
    return number.copy_abs()
