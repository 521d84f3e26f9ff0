"""The limits on the memory that tokenizers use to remember pieces of text."""

import os
import sys
from typing import NamedTuple

from . import _native


class CacheUsage(NamedTuple):
    """The bytes that all caches of this process hold, and the limits on them."""

    used: int
    per_thread: int
    total: int


def cache_usage() -> CacheUsage:
    """How much memory the caches hold now, and may hold."""
    return CacheUsage(*_native.cache_usage())


def set_cache_limits(
    per_thread: int | None = None, total: int | None = None, *, across_calls: bool | None = None
) -> None:
    """Sets how the tokenizers of this process remember pieces of text. What is left out stays as it is.

    IDs never depend on these settings.

    Args:
        per_thread: The bytes of the cache that one thread uses. 0 turns caching off.
        total: The bytes of all caches together. 0 turns caching off.
        across_calls: Whether a cache outlives its call. That is faster, but the time of a call then shows whether
            its words have come before. Choose it only where all texts have one owner.
    """
    # A string such as "0" would count as true.
    if across_calls not in (None, True, False):
        raise TypeError(f"across_calls is {across_calls!r}; pass True or False")
    lasts = None if across_calls is None else bool(across_calls)
    _native.set_cache_limits(_checked("per_thread", per_thread), _checked("total", total), lasts)


def _checked(name: str, limit: int | None) -> int | None:
    if limit is None:
        return None
    if isinstance(limit, bool) or not hasattr(limit, "__index__"):
        raise TypeError(f"{name} is {limit!r}; pass a whole number of bytes, such as 32 << 20")
    if limit < 0:
        raise ValueError(f"{name} is {limit}; a cache limit cannot be negative, and 0 turns caching off")
    return min(limit, sys.maxsize)


def chosen_across_calls() -> bool:
    """What the environment asks for."""
    value = os.environ.get("TOKENWERK_CACHE_ACROSS_CALLS", "").strip().lower()
    if value not in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        raise ValueError(f"TOKENWERK_CACHE_ACROSS_CALLS is {value!r}; set it to 1 or 0")
    return value in ("1", "true", "yes", "on")


set_cache_limits(across_calls=chosen_across_calls())
