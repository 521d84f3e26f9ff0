"""The answers to the page's questions, as data for JSON."""

from .._native import count_words
from .._sampling import PieceMerges
from .._tokenizer import Tokenizer
from ..cost import Prices
from . import layout, money

# Characters on each side of a token in which its piece is looked for first.
_CONTEXT = 1000


def tokens(tokenizer: Tokenizer, text: str) -> dict[str, object]:
    """One list for each property, and each distinct token's bytes once, which keeps a long text's answer small."""
    found = tokenizer.tokens(text, disallowed_special=())
    ids, data, starts, ends = zip(*found, strict=True) if found else ((), (), (), ())
    distinct = dict(zip(ids, data, strict=True))
    return {
        "ids": ids,
        "starts": starts,
        "ends": ends,
        **layout.lay_out(text, found)._asdict(),
        "vocabulary": {id_: (layout.spelling(token), token.hex(" ").upper()) for id_, token in distinct.items()},
        "words": count_words(text),
    }


def merges(tokenizer: Tokenizer, text: str, token_id: int, start: int) -> dict[str, object]:
    """How the token at `start` is built. Its merges are the same wherever it stands, so any occurrence will do."""
    nearby = text[max(0, start - _CONTEXT) : start + _CONTEXT]
    piece = _piece_with(tokenizer, nearby, token_id) or _piece_with(tokenizer, text, token_id)
    if piece is None:
        raise ValueError("The text does not hold that token.")
    token = layout.part_of(piece, token_id)
    if token is None or len(token.parts) == 1:
        return {"rows": [], "note": "No merges: this token is one of the parts that merging starts from."}
    if len(token.parts) > layout.MOST_PARTS:
        return {"rows": [], "note": f"{len(token.merges):,} merges, which are too many to draw."}
    note = "The vocabulary has this whole piece, though its merges stop short of it."
    return {
        "rows": [stage._asdict() for stage in layout.stages(token)],
        "note": note if layout.is_looked_up_whole(token) else None,
    }


def cost(input_price: str, output_price: str, input_tokens: int, output_tokens: int) -> dict[str, object]:
    prices = Prices(money.read("the input price", input_price), money.read("the output price", output_price))
    return {"cost": money.rounded(prices.cost(input_tokens, output_tokens))}


def _piece_with(tokenizer: Tokenizer, text: str, token_id: int) -> PieceMerges | None:
    return next((piece for piece in tokenizer.merge_steps(text) if token_id in piece.ids), None)
