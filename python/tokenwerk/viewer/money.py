"""Amounts as people type and read them."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

from .._figures import amount

_SIGNIFICANT_DIGITS = 4


def read(name: str, typed: str) -> Decimal:
    """Takes a decimal comma, except where it might separate thousands."""
    typed = typed.strip()
    if "," in typed:
        if not re.fullmatch(r"\d+,\d+", typed) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
            fix = "Write decimals after a point, and do not separate thousands."
            raise ValueError(f'The comma in {name} "{typed[:40]}" is ambiguous. {fix}')
        typed = typed.replace(",", ".")
    return amount(name, typed)


def rounded(cost: Decimal) -> str:
    """Two decimals, or more for an amount below 1, which might otherwise round to nothing."""
    places = _SIGNIFICANT_DIGITS - 1 - cost.adjusted() if 0 < cost < 1 else 2
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        whole, decimals = f"{cost:,.{places}f}".split(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"
