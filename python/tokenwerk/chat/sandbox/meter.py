"""The limits on one chat's rendering. Jinja's sandbox guards Python's internals, but neither time nor memory."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic, thread_time
from typing import TypeVar

from ... import _errors
from ..._errors import Keyword, TemplateError

# Each limit has a fixed part, and a part for each character of the chat.
TEXT = 4_000_000, 8
STEPS = 2_000_000, 16
BYTES = 64_000_000, 128
SECONDS = 5.0, 1e-5
INTEGER_BITS = 64

# What an item of a list may take, if it is a short traced string.
_ITEM_BYTES = 200
_SWEEP_BYTES = 1_000_000

_Value = TypeVar("_Value")

_active: ContextVar[Meter] = ContextVar("meter")
meter = _active.get


class LimitError(TemplateError, _errors.LimitError):
    """A template is over a limit, which makes an error of both kinds."""


def over_limit(what: str, limit: float | None = None, amount: float | None = None) -> LimitError:
    """`what` has `{}` where the limit goes."""
    problem = f"the chat template {what.format(limit)}; pass another as "
    return LimitError(problem, Keyword("chat_template="), ", or a shorter chat", limit=limit, amount=amount)


class Meter:
    def __init__(self, chat_size: int) -> None:
        self.max_text, self._max_steps, self._max_bytes = (a + b * chat_size for a, b in (TEXT, STEPS, BYTES))
        self._max_seconds = SECONDS[0] + SECONDS[1] * chat_size
        self._deadline = thread_time() + self._max_seconds
        self._alarm = monotonic() + self._max_seconds
        self._steps = self._bytes = 0
        self._sweep_at = _SWEEP_BYTES
        self._ledger: dict[int, tuple[object, int]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)
            self._ledger.clear()
            self._bytes = 0

    def step(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > self._max_steps:
            raise over_limit("is over the limit of {} steps", self._max_steps)
        # Only CPU time counts, so a busy machine refuses nothing. Its clock is the slower one to read.
        if monotonic() > self._alarm:
            if (left := self._deadline - thread_time()) <= 0:
                raise over_limit("is over the limit of {:.0f} seconds", self._max_seconds)
            self._alarm = monotonic() + left

    def each(self, items: Iterable[_Value]) -> Iterator[_Value]:
        for item in items:
            self.step()
            yield item

    def afford(self, characters: int = 0, items: int = 0) -> None:
        """Refuses, before it is built, a value that would be too large."""
        if characters > self.max_text:
            raise over_limit("builds a text over the limit of {} characters", self.max_text, characters)
        if items * _ITEM_BYTES > self._max_bytes:
            raise self._out_of_memory()

    def keep(self, value: _Value, items: int = 0) -> _Value:
        """Counts a new value against the limit on memory, for as long as the template holds it."""
        self.step()
        if isinstance(value, str):
            if len(value) > self.max_text:
                self.afford(len(value))
            size = _ITEM_BYTES + 4 * len(value) + 64 * len(getattr(value, "_runs", ()))
        elif isinstance(value, int):
            if value.bit_length() > INTEGER_BITS:
                raise over_limit("computes a number over the limit of {} bits", INTEGER_BITS)
            return value
        else:
            size = _ITEM_BYTES * (1 + (len(value) if isinstance(value, (list, tuple, dict)) else items))
        if id(value) not in self._ledger:
            self._ledger[id(value)] = value, size
            self._bytes += size
            if self._bytes > self._sweep_at:
                self._sweep()
        return value

    def _sweep(self) -> None:
        """Forgets the values that only the ledger holds. Newest first, so that a list lets go of its items in time."""
        ledger, held, unshared = self._ledger, [], 0
        ledger[0] = object(), 0  # Shows the count of an unshared value, which differs between Pythons.
        while ledger:
            key, (value, size) = ledger.popitem()
            references = sys.getrefcount(value)
            unshared = unshared or references
            if references > unshared:
                held.append((key, (value, size)))
            else:
                self._bytes -= size
        ledger.update(reversed(held))
        if self._bytes > self._max_bytes:
            raise self._out_of_memory()
        self._sweep_at = self._bytes + max(self._bytes // 2, _SWEEP_BYTES)

    def _out_of_memory(self) -> LimitError:
        return over_limit(f"is over the limit of {self._max_bytes // 1_000_000} MB of memory", self._max_bytes)
