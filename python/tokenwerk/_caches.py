"""The limits on the memory that tokenizers use to remember pieces of text."""

import os

from . import _arguments, _native
from ._errors import ArgumentError, ArgumentTypeError, Keyword
from ._results import CacheUsage


def cache_usage() -> CacheUsage:
    """How much memory the caches hold now, and may hold."""
    return CacheUsage(*_native.cache_usage())


def set_cache_limits(
    per_thread: int | None = None, total: int | None = None, *, across_calls: bool | None = None
) -> None:
    """Sets how the tokenizers of this process remember pieces of text. A setting that you omit is kept.

    IDs never depend on these settings.

    Args:
        per_thread: The bytes of the cache that one thread uses. 0 turns caching off.
        total: The bytes of all caches together. 0 turns caching off.
        across_calls: Whether a cache outlives its call. That is faster, but the time of a call then shows whether
            its words have come before. Choose it only where all texts have one owner.
    """
    # A string such as "0" would count as true.
    if across_calls not in (None, True, False):
        raise ArgumentTypeError(Keyword("across_calls"), f" is {across_calls!r}; pass True or False")
    lasts = None if across_calls is None else bool(across_calls)
    _native.set_cache_limits(_checked("per_thread", per_thread), _checked("total", total), lasts)


def _checked(name: str, limit: int | None) -> int | None:
    return None if limit is None else _arguments.size(name, limit)


def chosen_across_calls() -> bool:
    """What the environment asks for."""
    value = os.environ.get("TOKENWERK_CACHE_ACROSS_CALLS", "").strip().lower()
    if value not in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        raise ArgumentError(f"TOKENWERK_CACHE_ACROSS_CALLS is {value!r}; set it to 1 or 0")
    return value in ("1", "true", "yes", "on")


set_cache_limits(across_calls=chosen_across_calls())
