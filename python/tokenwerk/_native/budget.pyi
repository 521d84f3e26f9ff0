from collections.abc import Iterable
from typing import final

from .engine import Engine

def count_words(text: str, /) -> int:
    """`len(text.split())`, without the list."""

def count_unknown(engine: Engine, texts: Iterable[str], /) -> list[int]:
    """For each text, the characters that become the unknown token, or that a model without one drops."""

def count_split_characters(engine: Engine, texts: Iterable[str], /) -> list[tuple[int, int]]:
    """For each text, its tokens, and the characters whose bytes lie in more than one of them."""

def unknown_token(engine: Engine, /) -> tuple[int, str] | None:
    """The ID and spelling of the token that the model gives for text that it cannot spell."""

def truncate(
    engine: Engine, text: str, max_tokens: int, keep: str, marker: str, add_special_tokens: bool, /
) -> tuple[int, int, int]:
    """The start and end of the span to remove, and the tokens of what is left with `marker` in its place."""

def chunks(
    engine: Engine, text: str, max_tokens: int, overlap: int, format: str, prefix: str, add_special_tokens: bool, /
) -> tuple[list[tuple[int, int, int]], list[list[str]] | None]:
    """The start, end and tokens of each chunk, and for Markdown the headings that each is under."""

@final
class Counter:
    """Counts a text that arrives in blocks, which may be cut anywhere. Only the text since the last seam is held."""

    def __new__(cls, engine: Engine) -> Counter: ...
    def feed(self, text: str, /) -> None: ...
    def finish(self) -> tuple[int, int, int]:
        """The tokens, words and UTF-8 bytes of the whole text. The counter then starts a new text."""
