"""The limits on the memory that tokenizers use to remember pieces of text."""

import os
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
    if (per_thread or 0) < 0 or (total or 0) < 0:
        raise ValueError("a cache limit cannot be negative; 0 turns caching off")
    _native.set_cache_limits(per_thread, total, across_calls)


def chosen_across_calls() -> bool:
    """What the environment asks for."""
    value = os.environ.get("TOKENWERK_CACHE_ACROSS_CALLS", "").strip().lower()
    if value not in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        raise ValueError(f"TOKENWERK_CACHE_ACROSS_CALLS is {value!r}; set it to 1 or 0")
    return value in ("1", "true", "yes", "on")


set_cache_limits(across_calls=chosen_across_calls())
