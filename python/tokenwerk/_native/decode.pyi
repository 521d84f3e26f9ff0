from collections.abc import Iterable
from typing import SupportsIndex, final

from .engine import Engine

def decode(
    engine: Engine, ids: Iterable[SupportsIndex], errors: str, skip_special: bool, skip_unassigned: bool, /
) -> str: ...
def decode_bytes(
    engine: Engine, ids: Iterable[SupportsIndex], skip_special: bool, skip_unassigned: bool, /
) -> bytes: ...
def token_bytes(engine: Engine, id: SupportsIndex, /) -> bytes:
    """The bytes that a token gives in the middle of a text."""

@final
class StreamDecoder:
    """Decodes IDs as they arrive. The pieces join to what `decode` gives, up to the first stop string."""

    def __new__(
        cls,
        engine: Engine,
        prompt_ids: Iterable[SupportsIndex],
        skip_special: bool,
        skip_unassigned: bool,
        stop: list[str],
    ) -> StreamDecoder: ...
    def push(self, ids: SupportsIndex | Iterable[SupportsIndex], /) -> str:
        """The text that one ID, or several, settle. It never ends in half a character, or in the start of a stop."""

    def finish(self) -> str:
        """The text that was held back. The next push starts a new text."""

    @property
    def stopped(self) -> bool:
        """Whether a stop string has ended the text. Further IDs then give nothing."""

    @property
    def stopped_at(self) -> str | None:
        """The stop string that has ended the text, or `None`."""

    def copy(self) -> StreamDecoder:
        """A stream that goes on from here by itself, such as for one beam of a search."""

    def __copy__(self) -> StreamDecoder: ...
    def __deepcopy__(self, memo: object) -> StreamDecoder: ...
