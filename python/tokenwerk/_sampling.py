"""Other ways through a model than the best one: random segmentations, and BPE's merges one by one."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterator
from typing import NamedTuple

from . import _native
from ._base import BaseTokenizer


class Merge(NamedTuple):
    """Two neighbours become the token `id`. The left one begins at `parts[position]` of its piece."""

    position: int
    left: bytes
    right: bytes
    id: int


class PieceMerges(NamedTuple):
    """How the piece `text[start:end]` grows from `parts`, its bytes or characters, into the tokens `ids`.

    A tokenizer that looks whole pieces up can have a token that its merges stop short of. `ids` is then that token.
    """

    text: str
    start: int
    end: int
    parts: list[bytes]
    merges: list[Merge]
    ids: list[int]

    def stages(self) -> Iterator[list[bytes]]:
        """The piece's parts at first, and after each merge."""
        parts = dict(enumerate(self.parts))
        yield list(parts.values())
        for merge in self.merges:
            del parts[next(position for position in parts if position > merge.position)]
            parts[merge.position] = merge.left + merge.right
            yield list(parts.values())


class Sampling(BaseTokenizer):
    def encode_sampled(
        self, text: str, *, seed: int | None = None, dropout: float | None = None, alpha: float | None = None
    ) -> list[int]:
        """A random segmentation, for training models. It decodes as the result of `encode_ordinary` does.

        Args:
            text: Special tokens' spellings in it are text.
            seed: The same seed gives the same IDs. Without one, each call differs.
            dropout: For BPE, the chance that a merge is passed over. 0.1 by default.
            alpha: For Unigram, a segmentation's chance is its probability to this power. 0.1 by default.
        """
        seed = int.from_bytes(os.urandom(8), "little") if seed is None else operator.index(seed) % 2**64
        return _native.encode_sampled(self._engine, text, seed, dropout, alpha)

    def merge_steps(self, text: str) -> list[PieceMerges]:
        """How a BPE tokenizer builds each piece of `text`. The pieces' `ids` join to `encode_ordinary(text)`."""
        return [
            PieceMerges(text[start:end], start, end, parts, list(map(Merge._make, merges)), ids)
            for start, end, parts, merges, ids in _native.merge_steps(self._engine, text)
        ]
