"""A corpus as arrays of one length, for a data loader."""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Protocol, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from ._format import no_masks

Window = NDArray[np.int64]
# The label that torch's losses pass over.
_IGNORED = -100


class _Corpus(Protocol):
    @property
    def shards(self) -> Sequence[Any]: ...
    @property
    def has_masks(self) -> bool: ...


class Windows(Sequence[Window]):
    """A sequence of arrays of one length, across documents and shards. `Corpus.windows` makes one.

    Each is a new `int64` array, as torch takes it. It pickles as its corpus does, for a data loader's workers.

    Attributes:
        length: The number of IDs in each.
    """

    def __init__(self, corpus: _Corpus, length: int) -> None:
        self.length, self._corpus = length, corpus
        self._starts = [0, *accumulate(shard.tokens for shard in corpus.shards)]

    def __repr__(self) -> str:
        return f"<Windows: {len(self):,} of {self.length:,} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Windows, (self._corpus, self.length)

    def __len__(self) -> int:
        count: int = self._starts[-1] // self.length
        return count

    @overload
    def __getitem__(self, index: SupportsIndex) -> Window: ...
    @overload
    def __getitem__(self, index: slice) -> list[Window]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Window | list[Window]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self._gathered(index, operator.attrgetter("ids"), np.int64)

    def mask(self, index: SupportsIndex) -> NDArray[np.bool_]:
        """Whether the assistant wrote each token of a window. A corpus of texts has no masks.

        Args:
            index: The window's.
        """
        if not self._corpus.has_masks:
            raise no_masks()
        return self._gathered(index, operator.attrgetter("mask"), np.bool_)

    def with_labels(self) -> Sequence[dict[str, Window]]:
        """The same windows as dicts of `input_ids` and `labels`, as transformers' models and its `Trainer` take them.

        The labels are the IDs, not shifted. In a corpus of chats, those that the assistant did not write are -100.
        """
        return _Labelled(self)

    def _gathered(self, index: SupportsIndex, array_of: Callable[[Any], NDArray[Any]], dtype: type) -> NDArray[Any]:
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no window {index} among {len(self)}")
        window: NDArray[Any] = np.empty(self.length, dtype)
        start, filled = index % len(self) * self.length, 0
        while filled < self.length:
            number = bisect_right(self._starts, start + filled) - 1
            part = array_of(self._corpus.shards[number])[start + filled - self._starts[number] :][
                : self.length - filled
            ]
            window[filled : filled + len(part)] = part
            filled += len(part)
        return window


class _Labelled(Sequence[dict[str, Window]]):
    def __init__(self, windows: Windows) -> None:
        self._windows = windows

    def __reduce__(self) -> tuple[Any, ...]:
        # So a pickle names nothing private.
        return Windows.with_labels, (self._windows,)

    def __len__(self) -> int:
        return len(self._windows)

    @overload
    def __getitem__(self, index: SupportsIndex) -> dict[str, Window]: ...
    @overload
    def __getitem__(self, index: slice) -> list[dict[str, Window]]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> dict[str, Window] | list[dict[str, Window]]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        ids = self._windows[index]
        is_trained = self._windows.mask(index) if self._windows._corpus.has_masks else True
        return {"input_ids": ids, "labels": np.where(is_trained, ids, _IGNORED)}
