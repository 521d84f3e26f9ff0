"""Amounts as people type and read them."""

import re
from collections.abc import Sequence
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


def rounded(costs: Sequence[Decimal]) -> list[str]:
    """All with the same number of decimals: two, or enough to show the first digits of the smallest."""
    places = max([2, *(_decimals_needed(cost) for cost in costs if 0 < cost < 1)])
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        return [f"{cost:,.{places}f}" for cost in costs]


def _decimals_needed(cost: Decimal) -> int:
    return len(f"{cost:.{_SIGNIFICANT_DIGITS - 1 - cost.adjusted()}f}".rstrip("0")) - len("0.")
