"""Finds a model's name among those that have prices."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._errors import InputError, Keyword

TIERS = "batch", "flex", "priority"
# A snapshot's date or number, as in gpt-4o-2024-08-06, claude-opus-4@20250514, gpt-4-0613 or gemini-2.0-flash-001.
_SNAPSHOT = re.compile(r"[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d\d-\d{4}|\d{4}|0\d\d|latest)$")


def family(model: str) -> str:
    """The name without a gateway's prefix and without a date. "gpt-4o-mini" is not of the family "gpt-4o"."""
    return _SNAPSHOT.sub("", model.strip().casefold().rpartition("/")[2])


def nearest(model: str, names: Collection[str]) -> str | None:
    """The model's own name if it is there, and otherwise that of its family."""
    if model in names:
        return model
    folded = model.strip().casefold()
    shorter = folded, folded.partition("/")[2] or folded, folded.rpartition("/")[2]
    for wanted in (each for name in shorter for each in (name, _SNAPSHOT.sub("", name))):
        if matches := [name for name in names if _plain(name) == _plain(wanted)]:
            if len(matches) > 1:
                raise InputError(f"{model!r} could mean {' or '.join(map(repr, matches))}; rename one of them")
            return matches[0]
    return None


def _plain(name: str) -> str:
    """A pricing page writes Claude Sonnet 4.5, OpenRouter claude-sonnet-4.5, and the API claude-sonnet-4-5."""
    return re.sub(r"[. ]", "-", name.strip().casefold())


def chosen(model: str | None, names: Collection[str], source: str) -> str:
    """As `nearest`, but it is an error to find none. Prices with an empty name are for any model."""
    name = (next(iter(names)) if len(names) == 1 else None) if model is None else nearest(model, names)
    if name is None and "" not in names:
        problem = ("name the ", Keyword("model")) if model is None else (f"there are no prices for {model!r:.100}",)
        raise InputError(f"{source}: ", *problem, f"; its models are {', '.join(map(repr, names)):.500}")
    return name or ""
