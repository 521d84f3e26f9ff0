"""Counts the texts of a source without holding it, and prints the totals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._measuring import batches
from .._native import count_unknown, count_words
from .._tokenizer import Tokenizer
from . import output
from .source import Source


class Size(NamedTuple):
    """One text: a whole source, or the record on one line."""

    line: int | None
    tokens: int
    words: int = 0
    bytes: int = 0
    characters: int = 0
    unknown: int = 0


class Total(NamedTuple):
    file: str | None
    texts: int
    tokens: int


def sizes(
    tokenizer: Tokenizer, source: Source, field: str | None = None, plain: bool = False, *, with_unknown: bool = False
) -> Iterator[Size]:
    """Looking for unknown text takes a second pass with some tokenizers, so it is done only on request."""
    if source.has_records(field, plain):
        for batch in batches(source.records(field), lambda record: len(record[1])):
            texts = [text for _, text in batch]
            unknowns = count_unknown(tokenizer._engine, texts) if with_unknown else [0] * len(texts)
            for (line, text), tokens, unknown in zip(batch, tokenizer.count_batch(texts), unknowns, strict=True):
                size = len(text.encode(errors="surrogatepass"))
                yield Size(line, tokens, count_words(text), size, len(text), unknown)
        return
    counter, characters, unknown, held = tokenizer.counter(), 0, 0, ""
    for block in source.blocks():
        characters += len(block)
        with source.blamed(None):
            counter.feed(block)
            if with_unknown:
                # A word can be unknown as a whole, so the last one waits for its end in the next block.
                cut = max(held.rfind(" "), held.rfind("\n"), 0) or len(held)
                unknown += tokenizer.count_unknown(held[:cut])
                held = held[cut:] + block
    yield Size(None, *counter.finish(), characters, unknown + (tokenizer.count_unknown(held) if held else 0))


def total(source: Source, texts: Iterable[Size]) -> Total:
    number = tokens = 0
    for size in texts:
        number += 1
        tokens += size.tokens
    return Total(source.file, number, tokens)


def record(tokenizer: str, totals: Sequence[Total]) -> dict[str, object]:
    return {
        "tokenizer": tokenizer,
        "tokens": sum(each.tokens for each in totals),
        "texts": sum(each.texts for each in totals),
        "files": [each._asdict() for each in totals if each.file is not None],
    }


def print_totals(counted_by: str, totals: Sequence[Total], *, quiet: bool) -> None:
    """Like `wc`: each line begins with its number, and the last line has the sum."""
    tokens = sum(each.tokens for each in totals)
    if quiet:
        output.line(str(tokens))
        return
    if len(totals) > 1:
        for each in totals:
            output.line(f"{each.tokens:{len(str(tokens))}} {each.file or '-'}")
    place = f"{len(totals)} files" if len(totals) > 1 else totals[0].file
    output.line(f"{output.counted(tokens, 'token')}{f' in {place}' if place else ''} ({counted_by})")
