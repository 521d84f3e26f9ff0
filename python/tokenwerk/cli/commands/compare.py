"""`compare`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

from typer import Argument, Option

from ... import _vocabularies
from ...measuring import Comparison, compare_counts
from .. import counting, drawing, inputs, loading, options, output
from ..source import Source

_LABEL_CHARACTERS = 40


class _Count(NamedTuple):
    tokens: int
    characters: int
    unknown: int


def compare(
    texts: Annotated[
        list[str] | None,
        Argument(
            metavar="[TEXT]...",
            help="A text, or its translations. Without any or -f, standard input is read.",
        ),
    ] = None,
    base: Annotated[
        str | None, Option(metavar="NAME", help="The tokenizer or file that has the ratio 1. By default, the first.")
    ] = None,
    as_json: options.Json = False,
    files: options.Files = None,
    field: options.Field = None,
    plain: options.Plain = False,
    encoding: options.Encoding = "utf-8",
    sources: options.TokenizerSources = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Compare tokenizers on one text, or translations of a text.

    Examples:
      tokenwerk compare -t o200k_base -t cl100k_base -f notes.txt
      tokenwerk compare -f en.txt de.txt ja.txt --base en
    """
    given = [inputs.argument(text, encoding) for text in texts] if texts and len(texts) > 1 and not files else None
    found = given or inputs.sources(texts, files, encoding)
    if sources:
        tokenizers = loading.load_several(sources, pattern, revision)
    elif len(found) > 1:
        default = loading.load(None, pattern, revision)
        tokenizers = {default.name: default}
    else:
        on_disk = _vocabularies.on_disk()
        usual = [os.environ.get(loading.VARIABLE), *(name for name in _vocabularies.USUAL if name in on_disk)]
        tokenizers = loading.load_several(list(filter(None, usual)), pattern, revision)
    if len(found) == len(tokenizers) == 1:
        raise ValueError("There is nothing to compare. Name two tokenizers with -t, or give several texts or files.")

    counts: dict[str, dict[str, _Count]] = {name: {} for name in tokenizers}
    for label, each in zip(_labels(found), found, strict=True):
        # Standard input and other pipes can be read only once.
        again = each if each.path is None or os.path.isfile(each.path) else Source(None, argument=each.text())
        for name, tokenizer in tokenizers.items():
            counts[name][label] = _sum(counting.sizes(tokenizer, again, field, plain, with_unknown=True))

    if len(found) == 1:
        by_tokenizer = {name: count for name, each in counts.items() for count in each.values()}
        rows = _compared(by_tokenizer, base)
        if as_json:
            output.json_line({"results": [{"tokenizer": row.name, **_record(row, by_tokenizer)} for row in rows]})
        else:
            _print(rows, by_tokenizer, "tokenizer", title=found[0].file)
        return
    tables = {name: _compared(each, _base_label(base, found)) for name, each in counts.items()}
    if as_json:
        results = [
            {"tokenizer": name, "name": row.name, **_record(row, counts[name])}
            for name in tables
            for row in tables[name]
        ]
        output.json_line({"results": results})
        return
    for number, (name, rows) in enumerate(tables.items()):
        if number:
            output.line("")
        _print(rows, counts[name], "text" if given else "file", title=name)


def _sum(sizes: Iterable[counting.Size]) -> _Count:
    tokens = characters = unknown = 0
    for size in sizes:
        tokens += size.tokens
        characters += size.characters
        unknown += size.unknown
    return _Count(tokens, characters, unknown)


def _compared(counts: Mapping[str, _Count], base: str | None) -> list[Comparison]:
    unknown = {name: count.unknown for name, count in counts.items()}
    return compare_counts({name: count.tokens for name, count in counts.items()}, base, unknown=unknown)


def _labels(sources: Sequence[Source]) -> list[str]:
    """The shortest names that tell the sources apart."""
    names = [_shortened(each.argument) if each.path is None else each.name for each in sources]
    short = [name if each.path is None else os.path.basename(name) for name, each in zip(names, sources, strict=True)]
    for labels in short, names:
        if len(set(labels)) == len(labels):
            return labels
    return [f"{number}: {name}" for number, name in enumerate(names, 1)]


def _shortened(text: str) -> str:
    return text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"


def _base_label(base: str | None, sources: Sequence[Source]) -> str | None:
    labels = _labels(sources)
    if base is None or base in labels:
        return base
    matches = [
        label
        for label, each in zip(labels, sources, strict=True)
        if base in (each.name, each.argument, os.path.splitext(os.path.basename(each.name))[0])
    ]
    if len(matches) > 1:
        raise ValueError(f'--base "{base}" could mean {" or ".join(matches)}. Name one of those.')
    return matches[0] if matches else base


def _record(row: Comparison, counts: Mapping[str, _Count]) -> dict[str, object]:
    unknown = {"unknown": row.unknown, "characters": counts[row.name].characters} if row.unknown else {}
    return {"tokens": row.tokens, "ratio": row.ratio, **unknown}


def _print(rows: Sequence[Comparison], counts: Mapping[str, _Count], heading: str, title: str | None) -> None:
    """A row with unknown text gets words in place of its bar, which would be short for the wrong reason."""
    most = max((row.tokens for row in rows if not row.unknown), default=0) or 1
    drawing.table(
        (heading, "tokens", "ratio"),
        [(name, f"{tokens:,}", "-" if ratio is None else f"{ratio:.2f}") for name, tokens, ratio in rows],
        title=title,
        bars=[
            f"{row.unknown:,} of {counts[row.name].characters:,} characters unknown"
            if row.unknown
            else row.tokens / most
            for row in rows
        ],
    )
