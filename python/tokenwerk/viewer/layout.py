"""What to draw for a text's tokens and merges, in a terminal or on the page."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .. import _native
from .._results import Merge, PieceMerges, Token
from .._tokenizer import Tokenizer

# A table of merges grows with the square of its width.
MOST_PARTS = 256


def spelling(token: bytes) -> str:
    """A byte that is only part of a character becomes the lone surrogate U+DC00 + byte, which no text holds."""
    return token.decode("utf-8", "surrogateescape")


class Layout(NamedTuple):
    """Draw `gaps[0], labels[0], gaps[1], ..., gaps[-1]`. A gap is text that no token covers, such as BERT's spaces."""

    labels: list[str]
    gaps: list[str]


def lay_out(text: str, tokens: Sequence[Token]) -> Layout:
    """A token's label is its stretch of the text. One that shares a character with another is spelled by its bytes."""
    labels, gaps = [], []
    covered = 0
    following = [*(token.start for token in tokens[1:]), len(text)]
    for (_, data, start, end), next_start in zip(tokens, following, strict=False):
        stands_alone = covered <= start < end <= next_start
        labels.append(text[start:end] if stands_alone else spelling(data))
        gaps.append(text[covered:start])
        if end > covered:
            covered = end
    gaps.append(text[covered:])
    return Layout(labels, gaps)


class Unknown(NamedTuple):
    """The characters of a text that a vocabulary cannot spell, and the token that stands for them if there is one."""

    characters: int
    id: int | None
    spelling: str


def unknown_in(tokenizer: Tokenizer, texts: Iterable[str]) -> Unknown:
    characters = sum(_native.count_unknown(tokenizer._engine, texts))
    # The token can have a second role: CLIP's also ends a text.
    token = _native.unknown_token(tokenizer._engine) if characters else None
    return Unknown(characters, *(token or (None, "")))


class Stage(NamedTuple):
    """The parts after one merge, and which of them it made."""

    parts: list[str]
    joined: int | None


def stages(piece: PieceMerges) -> Iterator[Stage]:
    positions = list(range(len(piece.parts)))
    for merge, parts in zip([None, *piece.merges], piece.stages(), strict=True):
        joined = None
        if merge is not None:
            joined = positions.index(merge.position)
            del positions[joined + 1]
        yield Stage([spelling(part) for part in parts], joined)


def is_looked_up_whole(piece: PieceMerges) -> bool:
    """Whether the piece is one token although its merges stop short of that."""
    return len(piece.ids) == 1 and len(piece.parts) - len(piece.merges) > 1


def part_of(piece: PieceMerges, token_id: int) -> PieceMerges | None:
    """The parts and merges of `piece` that make up this token, or None if no merge makes it."""
    if len(piece.ids) == 1:
        return piece
    last = next((merge for merge in piece.merges if merge.id == token_id), None)
    if last is None:
        return None
    merges = piece.merges[: piece.merges.index(last) + 1]
    start = end = last.position
    length = len(last.left + last.right)
    while length > 0 and end < len(piece.parts):
        length -= len(piece.parts[end])
        end += 1
    inside = [Merge(merge.position - start, *merge[1:]) for merge in merges if start <= merge.position < end]
    return piece._replace(parts=piece.parts[start:end], merges=inside, ids=[token_id])
