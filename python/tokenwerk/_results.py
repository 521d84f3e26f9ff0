"""The values that tokenizers and the reader return. They are named tuples, so their fields can only be appended to."""

import builtins
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class Token(NamedTuple):
    """A token and its place in the text.

    Attributes:
        id: Its ID.
        bytes: The bytes that it decodes to.
        start: Where it begins, as an index into the `str`. Tokens within one character share that character's span.
        end: Where it ends.
    """

    id: int
    bytes: builtins.bytes
    start: int
    end: int


class Truncation(NamedTuple):
    """What `truncate` has left of a text.

    Attributes:
        text: The shortened text, with the marker if there is one.
        tokens: Its tokens when it is encoded by itself.
        removed: The start and end of the span that was removed. They are equal if the whole text fits.
    """

    text: str
    tokens: int
    removed: tuple[int, int]


class _ChunkFields(NamedTuple):
    text: str
    start: int
    end: int
    tokens: int


class Chunk(_ChunkFields):
    """One of the parts that `chunks` has cut a text into. It unpacks and compares as these four values.

    Attributes:
        text: The characters `[start:end]` of the whole text. A prefix is not in it.
        start: Where it begins.
        end: Where it ends.
        tokens: Its tokens when it is encoded by itself, or those of `prefix + text` if there is a prefix.
    """

    _headings: tuple[str, ...] = ()

    def __new__(cls, text: str, start: int, end: int, tokens: int, headings: Iterable[str] = ()) -> "Chunk":
        chunk = tuple.__new__(cls, (text, start, end, tokens))
        if headings:
            chunk._headings = tuple(headings)
        return chunk

    @property
    def headings(self) -> tuple[str, ...]:
        """The titles of the Markdown headings that it starts at or under, from the top down. Otherwise empty."""
        return self._headings

    def __repr__(self) -> str:
        fields = super().__repr__()
        return f"{fields[:-1]}, headings={self.headings!r})" if self.headings else fields

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self, self.headings)

    def _replace(self, /, **changes: Any) -> "Chunk":
        headings = changes.pop("headings", self.headings)
        return type(self)(*super()._replace(**changes), headings)

    # `copy.replace` calls this, since Python 3.13.
    __replace__ = _replace


class Totals(NamedTuple):
    """The size of a text that a `Counter` was given.

    Attributes:
        tokens: As `count` gives them.
        words: As `str.split` finds them.
        bytes: In UTF-8.
    """

    tokens: int
    words: int
    bytes: int


class Merge(NamedTuple):
    """One step of BPE, in which two neighbours become one token.

    Attributes:
        position: The index in the piece's `parts` at which the left neighbour begins.
        left: The left neighbour.
        right: The right neighbour.
        id: The token that they become.
    """

    position: int
    left: bytes
    right: bytes
    id: int


class PieceMerges(NamedTuple):
    """How BPE builds the tokens of one piece of a text.

    Attributes:
        text: The piece.
        start: Where it begins in the whole text.
        end: Where it ends.
        parts: The bytes or characters that merging starts from, after normalization. An added token is one part.
        merges: The merges, in order.
        ids: The piece's tokens. They differ from the last stage where a character falls back on bytes, or where the
            tokenizer looks up a whole piece that merging does not reach.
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


class CacheUsage(NamedTuple):
    """The memory of this process's caches, in bytes.

    Attributes:
        used: What they hold now. By default that is 0 between calls.
        per_thread: The limit on one cache.
        total: The limit on all of them together.
    """

    used: int
    per_thread: int
    total: int


class Text(NamedTuple):
    """One text that `read_texts` has read.

    Attributes:
        text: The text.
        path: Its file.
        record: Its line, its row or its number in a JSON array, counted from 1. `None` if it is the whole file.
    """

    text: str
    path: str
    record: int | None


class LeftOut(NamedTuple):
    """A file that was found, and is not read.

    Attributes:
        path: The file.
        reason: Why not, such as "it is not text".
    """

    path: str
    reason: str
