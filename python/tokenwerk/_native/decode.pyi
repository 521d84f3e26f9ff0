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
    """Decodes one ID at a time. The pieces join to what `decode` gives."""

    def __new__(
        cls, engine: Engine, prompt_ids: Iterable[SupportsIndex], skip_special: bool, skip_unassigned: bool
    ) -> StreamDecoder: ...
    def push(self, id: SupportsIndex, /) -> str:
        """The text that this ID settles, which never ends in half a character."""

    def finish(self) -> str:
        """The text that was held back. The stream then starts a new text."""
