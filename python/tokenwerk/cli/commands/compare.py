"""`compare`."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._errors import ArgumentError
from ..._files import vocabularies
from ..._files.openai import DEFINITIONS
from ..._texts.files import TextFile
from ..._tokenizer import Tokenizer
from ...measuring import Comparison, compare_counts
from .. import counting, drawing, options, output
from ..inputs import Inputs, file_name
from ..loading import VARIABLE, Loader

_LABEL_CHARACTERS = 40


class _Count(NamedTuple):
    tokens: int
    characters: int
    unknown: int


@options.command
@options.value("--base", "NAME", "The tokenizer or file that has the ratio 1. By default, the first.")
@options.as_json
@options.bundle(
    "inputs",
    Inputs,
    options.argument("texts", "[TEXT]...", "A text, or its translations. Without any or -f, standard input is read."),
    *options.walking,
    options.plain,
    options.keep_going,
)
@options.tokenizers
def compare(inputs: Inputs, loader: Loader, base: str | None, as_json: bool) -> int:
    """Compare tokenizers on one text, or translations of a text.

    Without -t, one text is counted with those of o200k_base, cl100k_base and gpt2 that are on disk.

    Examples:
      tokenwerk compare -t o200k_base -t cl100k_base -f notes.txt
      tokenwerk compare -f en.txt de.txt ja.txt --base en
    """
    files = inputs.find(several_texts=True)
    arguments = inputs.texts if len(inputs.texts) > 1 else ()
    tokenizers = _tokenizers(loader, has_one_text=len(files) == 1)
    if len(files) == len(tokenizers) == 1:
        raise ArgumentError("There is nothing to compare. Name two tokenizers with -t, or give several texts or files.")

    labels = _labels(files, arguments)
    counts: dict[str, dict[str, _Count]] = {name: {} for name in tokenizers}
    for label, file in zip(labels, files, strict=True):
        failures = inputs.failures
        counted = _count(tokenizers, inputs, file)
        # A file of which nothing could be read gets no row, where 0 tokens would look like a result.
        if inputs.failures == failures or any(count.tokens for count in counted.values()):
            for name, count in counted.items():
                counts[name][label] = count
    if not all(counts.values()):
        raise ArgumentError("None of the input could be read, so there is nothing to compare.")

    if len(files) == 1:
        by_tokenizer = {name: each[labels[0]] for name, each in counts.items()}
        rows = _compared(by_tokenizer, base)
        results = [{"tokenizer": row.name, **_record(row, by_tokenizer)} for row in rows]
        tables = [(rows, by_tokenizer, "tokenizer", file_name(files[0]))]
    else:
        base = _base_label(base, labels, arguments or [file.path for file in files])
        heading = "text" if arguments else "file"
        tables = [(_compared(each, base), each, heading, name) for name, each in counts.items()]
        results = [
            {"tokenizer": name, "name": row.name, **_record(row, each)}
            for rows, each, _, name in tables
            for row in rows
        ]
    if as_json:
        output.json_line({"results": results, **inputs.unread()})
        return inputs.status
    for number, table in enumerate(tables):
        if number:
            output.line("")
        _print(*table)
    return inputs.status


def _tokenizers(loader: Loader, *, has_one_text: bool) -> dict[str, Tokenizer]:
    if loader.sources:
        return loader.load_each(loader.sources)
    if not has_one_text:
        default = loader.load()
        return {default.name: default}
    on_disk = vocabularies.on_disk()
    usual = [os.environ.get(VARIABLE), *(name for name in vocabularies.USUAL if name in on_disk)]
    if len(sources := list(dict.fromkeys(filter(None, usual)))) > 1:
        return loader.load_each(sources)
    missing = [name for name in vocabularies.USUAL if name not in on_disk]
    raise FileNotFoundError(
        f"{' and '.join(DEFINITIONS[name].file for name in missing)} are not on this machine, so only gpt2 is."
        f"\nWith a network, run: tokenwerk fetch {' '.join(missing)}. Or name two tokenizers with -t."
    )


def _count(tokenizers: Mapping[str, Tokenizer], inputs: Inputs, file: TextFile) -> dict[str, _Count]:
    """Reads the file once for all the tokenizers, as a pipe needs it."""
    countings = {
        name: counting.Counting(each, file, inputs.on_error, in_detail=True) for name, each in tokenizers.items()
    }
    counts = dict.fromkeys(tokenizers, _Count(0, 0, 0))
    for batch in counting.batches_of(file, inputs.on_error):
        for name, each in countings.items():
            sizes = [(size.tokens, size.characters, size.unknown) for size in each.take(batch)]
            counts[name] = _Count(*map(sum, zip(counts[name], *sizes, strict=True)))
    return counts


def _compared(counts: Mapping[str, _Count], base: str | None) -> list[Comparison]:
    unknown = {name: count.unknown for name, count in counts.items()}
    return compare_counts({name: count.tokens for name, count in counts.items()}, base, unknown=unknown)


def _labels(files: Sequence[TextFile], arguments: Sequence[str]) -> list[str]:
    """The shortest names that tell the texts apart."""
    names = [_shortened(text) for text in arguments] or [file.path for file in files]
    short = names if arguments else [os.path.basename(name) for name in names]
    for labels in short, names:
        if len(set(labels)) == len(labels):
            return labels
    return [f"{number}: {name}" for number, name in enumerate(names, 1)]


def _shortened(text: str) -> str:
    return text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"


def _base_label(base: str | None, labels: Sequence[str], names: Sequence[str]) -> str | None:
    if base is None or base in labels:
        return base
    matches = [
        label
        for label, name in zip(labels, names, strict=True)
        if base in (name, os.path.splitext(os.path.basename(name))[0])
    ]
    if len(matches) > 1:
        raise ArgumentError(f'--base "{base}" could mean {" or ".join(matches)}. Name one of those.')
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
