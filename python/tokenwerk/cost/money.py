"""Amounts as people read them."""

from decimal import ROUND_HALF_UP, Decimal, localcontext

_SIGNIFICANT_DIGITS = 4


def rounded(cost: Decimal) -> str:
    """Two decimals, or more for an amount below 1, which might otherwise round to nothing."""
    places = _SIGNIFICANT_DIGITS - 1 - cost.adjusted() if 0 < cost < 1 else 2
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        whole, decimals = f"{cost:,.{places}f}".split(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"
