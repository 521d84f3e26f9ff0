"""`compare`."""

import os
from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from ... import _vocabularies
from ...measuring import Comparison, compare_counts
from .. import counting, drawing, inputs, loading, options, output
from ..source import Source

_LABEL_CHARACTERS = 40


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
    given = list(map(inputs.argument, texts)) if texts and len(texts) > 1 and not files else None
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

    counts: dict[str, dict[str, int]] = {name: {} for name in tokenizers}
    for label, each in zip(_labels(found), found, strict=True):
        # Standard input and other pipes can be read only once.
        again = each if each.path is None or os.path.isfile(each.path) else Source(None, argument=each.text())
        for name, tokenizer in tokenizers.items():
            counts[name][label] = counting.total(each, counting.sizes(tokenizer, again, field, plain)).tokens

    if len(found) == 1:
        rows = compare_counts({name: sum(each.values()) for name, each in counts.items()}, base)
        if as_json:
            results = [{"tokenizer": name, "tokens": tokens, "ratio": ratio} for name, tokens, ratio in rows]
            output.json_line({"results": results})
        else:
            _print(rows, "tokenizer", title=found[0].file)
        return
    tables = {name: compare_counts(each, _base_label(base, found)) for name, each in counts.items()}
    if as_json:
        output.json_line({"results": [{"tokenizer": name, **row._asdict()} for name in tables for row in tables[name]]})
        return
    for number, (name, rows) in enumerate(tables.items()):
        if number:
            output.line("")
        _print(rows, "text" if given else "file", title=name)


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
    for label, each in zip(_labels(sources), sources, strict=True):
        if base in (label, each.name, each.argument, os.path.splitext(os.path.basename(each.name))[0]):
            return label
    return base


def _print(rows: Sequence[Comparison], heading: str, title: str | None) -> None:
    most = max(row.tokens for row in rows) or 1
    drawing.table(
        (heading, "tokens", "ratio"),
        [(name, f"{tokens:,}", "-" if ratio is None else f"{ratio:.2f}") for name, tokens, ratio in rows],
        title=title,
        bars=[row.tokens / most for row in rows],
    )
