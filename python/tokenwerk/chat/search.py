"""Finds how much fits in few counts, since each one renders and encodes a chat."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

_GUESSES = 6


def most_that_fits(sizes: Sequence[int], count: Callable[[int], int], room: int, size_per_token: float) -> int:
    """An `n` where `count(n)` is within `room` and `count(n + 1)` is not, or the last `n`.

    `sizes[n]` grows about in step with `count(n)`, and `count(0)` must fit. Guesses start from the small end, so the
    work depends on the room, and not on how much lies beyond it.
    """
    least = count(0)
    low, high, latest, tokens, guesses = 0, len(sizes), 0, least, 0
    while high - low > 1:
        if guesses < _GUESSES:
            guess = bisect_right(sizes, sizes[latest] + (room - tokens) * size_per_token) - 1
        else:
            guess = min((low + high) // 2, 2 * low + 1)
        guesses += 1
        latest = min(max(guess, low + 1), high - 1)
        tokens = count(latest)
        low, high = (latest, high) if tokens <= room else (low, latest)
        if tokens > least:
            size_per_token = (sizes[latest] - sizes[0]) / (tokens - least)
    return low
