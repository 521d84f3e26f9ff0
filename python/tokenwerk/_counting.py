"""Counting text that is too large to hold: one text in blocks, or many texts in batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from . import _arguments, _native
from ._results import Totals

_BATCH_CHARACTERS = 4 << 20
_BATCH_TEXTS = 10_000

_Item = TypeVar("_Item")


class Counter:
    """Counts one text that arrives in blocks. `Tokenizer.counter` makes one."""

    def __init__(self, engine: _native.Engine) -> None:
        self._counter = _native.Counter(engine)

    def feed(self, text: str) -> None:
        """Takes the next block.

        Args:
            text: The block. It may be cut anywhere, and the totals are still those of the whole text.
        """
        self._counter.feed(_arguments.text(text))

    def finish(self) -> Totals:
        """The totals. The counter then starts a new text."""
        return Totals(*self._counter.finish())


def batches(items: Iterable[_Item], characters: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    """Lists that are large enough to keep all cores busy, and small enough to hold."""
    batch: list[_Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += characters(item)
        if size >= _BATCH_CHARACTERS or len(batch) == _BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    yield batch


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))
