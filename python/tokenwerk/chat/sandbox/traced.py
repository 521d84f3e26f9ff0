"""Strings that know where their characters came from.

A plain `str` is the template's own text. That is sound because the sandbox passes every operation that builds a
string through `operations`, which labels the result. Only subscripts and iteration go around it, and are handled here.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from markupsafe import Markup

from .meter import meter

# The sources that some text may have come from, where None is the template.
Origin = frozenset[Hashable]
# Lengths rather than offsets, so that joining two strings only joins their tuples.
Runs = tuple[tuple[int, Origin], ...]

OWN: Origin = frozenset([None])


class Traced(str):
    # The underscore hides it from templates.
    __slots__ = ("_runs",)
    _runs: Runs

    def __str__(self) -> str:
        return self

    def __getitem__(self, key: Any) -> str:
        text = super().__getitem__(key)
        picked = range(len(self))[key]
        if isinstance(picked, int):
            picked = range(picked, picked + 1)
        if not picked:
            return text
        low, high = sorted((picked[0], picked[-1]))
        [covered] = cut(self, [(low, high + 1)])
        if abs(picked.step) == 1:
            return labelled(text, covered[:: picked.step])
        return traced(text, blend(origin for _, origin in covered))

    def __iter__(self) -> Iterator[str]:
        # Equal characters are one object, since `loop.length` lists them all where no meter sees it.
        characters, shared = super().__iter__(), cache(traced)
        for length, origin in runs(self):
            for _ in range(length):
                yield shared(next(characters), origin)


class _TracedMarkup(Traced, Markup):  # type: ignore[misc]
    """What `safe` and `escape` give. Added to plain text, it escapes that text, in transformers too."""

    __slots__ = ()

    def __str__(self) -> str:
        return labelled(str.__str__(self), runs(self))

    def __repr__(self) -> str:
        return f"Markup({str.__repr__(self)})"


def runs(text: str) -> Runs:
    return getattr(text, "_runs", None) or (((len(text), OWN),) if text else ())


def labelled(text: str, labels: Runs) -> str:
    result = _TracedMarkup(str.__str__(text)) if isinstance(text, Markup) else Traced(text)
    result._runs = labels
    return result


def traced(text: str, origin: Origin) -> str:
    return labelled(text, ((len(text), origin),)) if text else text


def blend(origins: Iterable[Origin]) -> Origin:
    distinct = set(origins)
    if len(distinct) == 1:
        return distinct.pop()
    # It may name every message of the chat, however short the string that carries it.
    blended: Origin = frozenset().union(*distinct)
    return meter().keep(blended, len(blended) // 4)


def joined(texts: Sequence[str]) -> str:
    labels: list[tuple[int, Origin]] = []
    own = 0
    for text in texts:
        if type(text) is str:
            own += len(text)
            continue
        if own:
            labels.append((own, OWN))
            own = 0
        labels += runs(text)
    if not labels:
        return "".join(texts)
    if own:
        labels.append((own, OWN))
    return labelled("".join(texts), tuple(labels))


def cut(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[Runs]:
    """The runs of `text[start:end]` for each span."""
    labels = runs(text)
    ends = list(accumulate(length for length, _ in labels))
    for start, end in spans:
        found = []
        index = bisect_right(ends, start)
        while start < end:
            reach = min(ends[index], end)
            found.append((reach - start, labels[index][1]))
            start, index = reach, index + 1
        yield tuple(found)


def stretches(text: str) -> Iterator[tuple[str, Origin]]:
    """Each run's text, as a plain string, with its origin."""
    start = 0
    for length, origin in runs(text):
        yield str.__getitem__(text, slice(start, start + length)), origin
        start += length
