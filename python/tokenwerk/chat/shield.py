"""Encodes a template's output so that the caller's text stays text."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from .. import _native
from .._errors import TemplateError
from .messages import ROLES
from .sandbox import OWN, Origin, runs
from .variables import Source

_Span = tuple[int, int]

# A template that writes `'<|' + role + '|>'` spells these, though its source does not hold them.
_ROLE_MARKER = re.compile(rf"\W+({'|'.join(ROLES)})\W+", re.IGNORECASE)


class _Guard(IntEnum):
    SPECIAL = 0  # No special token may match.
    STRICT = 1  # Nor may a marker: an added token that the template spells.
    UNKNOWN = 2  # The caller's text and the template's cannot be told apart, so neither may be found here.


class _Run(NamedTuple):
    start: int
    end: int
    guard: _Guard


class Shield:
    def __init__(self, engine: _native.Engine, literals: Iterable[str]) -> None:
        self._engine = engine
        added = engine.added_tokens()
        self._all_special = _native.Policy([content for content, _, special in added if special], [])
        self._ordinary = {id_: content for content, id_, special in added if not special}
        spelled = {id_ for literal in literals for id_ in engine.encode_shielded(literal, [])}
        roles = {id_ for id_, content in self._ordinary.items() if _ROLE_MARKER.fullmatch(content)}
        self._markers = self._as_markers(spelled | roles)
        self._unshieldable = {id_ for id_ in self._markers if self._is_in_model(id_)}

    def _as_markers(self, ids: set[int]) -> set[int]:
        # Some models have runs of spaces or line breaks as added tokens. Those are ordinary text wherever they stand.
        return {id_ for id_ in ids if self._ordinary.get(id_, "").strip(" \t\r\n▁")}

    def _is_in_model(self, id_: int) -> bool:
        content = self._ordinary[id_]
        return id_ in self._engine.encode_shielded(content, [(0, len(content))])

    def encode(self, text: str) -> list[int]:
        """One pass over the whole of `text`, which is traced."""
        guarded, encode = _guarded(text), self._engine.encode_shielded
        ids = encode(text, [run[:2] for run in guarded])
        is_known = all(run.guard != _Guard.UNKNOWN for run in guarded)
        if is_known and not self._ordinary:
            return ids
        if encode(text, []) == ids and self._unshieldable.isdisjoint(ids):
            return ids
        # The caller's text holds added tokens, and those that control nothing must match as in any other text.
        harmless = self._harmless(text, guarded)
        ids = encode(text, _without(guarded, harmless))
        if not is_known and ids != encode(text, _without([r for r in guarded if r.guard != _Guard.UNKNOWN], harmless)):
            raise TemplateError(
                "the chat template mixes a message into its own text in a way that cannot be traced, and the result "
                "spells a control token that may be from either; pass another template as chat_template="
            )
        return ids

    def _harmless(self, text: str, guarded: list[_Run]) -> list[_Span]:
        """The added tokens that may match in guarded text. The engine finds them, so normalization is included."""
        ends = [run.end for run in guarded]
        found, own = [], set()
        for id_, _, start, end in self._engine.tokens(text, self._all_special):
            if id_ in self._ordinary:
                # A token's span includes the whitespace that it strips, which may be another's.
                spelled = str.__getitem__(text, slice(start, end))
                if spelled.strip():
                    start, end = end - len(spelled.lstrip()), start + len(spelled.rstrip())
                touched = guarded[bisect_right(ends, start) : bisect_right(ends, end - 1) + 1]
                if guards := [run.guard for run in touched if run.start < end]:
                    found.append((id_, start, end, max(guards)))
                else:
                    own.add(id_)
        markers = self._markers | self._as_markers(own)
        for id_ in {id_ for id_, _, _, guard in found if guard >= _Guard.STRICT and id_ in markers}:
            if self._is_in_model(id_):
                raise TemplateError(
                    f"a message spells the template's marker {self._ordinary[id_]!r:.60}, and this tokenizer has no "
                    "other tokens for that text; remove it from the message"
                )
        return [(start, end) for id_, start, end, guard in found if guard == _Guard.SPECIAL or id_ not in markers]


def _guarded(text: str) -> list[_Run]:
    guarded, start = [], 0
    guards: dict[Origin, _Guard] = {}
    for length, origin in runs(text):
        if origin != OWN:
            if origin not in guards:
                strict = any(isinstance(source, Source) and source.strict for source in origin)
                guards[origin] = _Guard.UNKNOWN if None in origin else _Guard.STRICT if strict else _Guard.SPECIAL
            guarded.append(_Run(start, start + length, guards[origin]))
        start += length
    return guarded


def _without(guarded: list[_Run], holes: list[_Span]) -> list[_Span]:
    """Both are in order, and a hole may reach over several runs."""
    spans, index = [], 0
    for start, end, _ in guarded:
        while index < len(holes) and holes[index][0] < end:
            hole_start, hole_end = holes[index]
            if start < hole_start:
                spans.append((start, hole_start))
            start = max(start, hole_end)
            if hole_end > end:
                break
            index += 1
        if start < end:
            spans.append((start, end))
    return spans
