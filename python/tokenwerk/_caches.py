"""The limits on the memory that tokenizers use to remember pieces of text."""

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


def set_cache_limits(per_thread: int | None = None, total: int | None = None) -> None:
    """Limits the caches of this process, in bytes. A limit that is left out stays as it is.

    A limit of 0 turns caching off. IDs never depend on the limits.
    """
    now = cache_usage()
    per_thread, total = now.per_thread if per_thread is None else per_thread, now.total if total is None else total
    if per_thread < 0 or total < 0:
        raise ValueError("a cache limit cannot be negative; 0 turns caching off")
    _native.set_cache_limits(per_thread, total)
