"""The answers to the page's questions, as data for JSON."""

import os

from .._errors import ArgumentError, InputError, LimitError
from .._native import count_words, token_merges, unknown_token
from .._numbers import read_decimal, read_whole
from .._results import LeftOut, Merge, PieceMerges
from .._texts.files import TextFile
from .._texts.formats import Reading
from .._tokenizer import Tokenizer
from ..cost import Prices, money
from . import layout

# JavaScript's numbers are exact up to here.
MOST_TOKENS = 2**53 - 1


def file(name: str, data: bytes, most_bytes: int) -> dict[str, object]:
    """The text of a file that was dropped on the page. It is read from memory, so nothing of it is stored."""
    name, left_out = os.path.basename(name), list[LeftOut]()
    dropped = TextFile.piped(name, Reading(prefers="text"), iter([data]))._replace(on_left_out=left_out.append)
    try:
        text = "\n\n".join(text for text, _ in dropped.texts())
    except InputError as error:
        # The page has no option for an encoding.
        if error.argument != "encoding":
            raise
        raise InputError(f"{name} is not a UTF-8 text file. Save it as UTF-8, or paste its text.") from None
    if len(text.encode(errors="replace")) > most_bytes:
        problem = f"The text of {name} is over {most_bytes >> 20} MiB. Count it with: tokenwerk count -f FILE"
        raise LimitError(problem, limit=most_bytes)
    return {"text": text, "left_out": [os.path.basename(part.path) for part in left_out]}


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
        "characters": len(text),
        "unknown": layout.unknown_in(tokenizer, [text])._asdict(),
    }


def merges(tokenizer: Tokenizer, text: str, token_id: int) -> dict[str, object]:
    """How a token of the text is built. Its merges are the same wherever it stands, so any occurrence will do."""
    found = token_merges(tokenizer._engine, text, token_id)
    if found is None:
        raise ArgumentError("The text does not hold that token.")
    if (unknown := unknown_token(tokenizer._engine)) and token_id == unknown[0]:
        return {"rows": [], "note": "No merges: this token stands for text that the vocabulary cannot spell."}
    parts, steps, ids = found
    token = layout.part_of(PieceMerges("", 0, 0, parts, list(map(Merge._make, steps)), ids), token_id)
    if token is None or len(token.parts) <= 1:
        return {"rows": [], "note": "No merges: this token is one of the parts that merging starts from."}
    if len(token.parts) > layout.MOST_PARTS:
        return {"rows": [], "note": f"{len(token.merges):,} merges, which are too many to draw."}
    note = "The vocabulary has this whole piece, though its merges stop short of it."
    return {
        "rows": [stage._asdict() for stage in layout.stages(token)],
        "note": note if layout.is_looked_up_whole(token) else None,
    }


def cost(input_price: str, output_price: str, input_tokens: int, output_tokens: int) -> dict[str, object]:
    prices = Prices(read_decimal("the input price", input_price), read_decimal("the output price", output_price))
    return {"cost": money.rounded(prices.cost(input_tokens, output_tokens))}


def whole(name: str, typed: str) -> int:
    """What a field of the page holds. An empty one is 0."""
    return read_whole(name, typed.strip() or "0", most=MOST_TOKENS)
