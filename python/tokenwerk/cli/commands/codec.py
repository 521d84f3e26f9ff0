"""`encode` and `decode`."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from typer import Argument, Option

from ..._tokenizer import Tokenizer
from .. import inputs, options, output
from ..loading import load
from ..source import Source

_LARGEST_ID = 2**32 - 1


def encode(
    text: options.Text = None,
    special: Annotated[
        Literal["refuse", "allow", "text"],
        Option(
            metavar="refuse|allow|text",
            case_sensitive=False,
            help="What becomes of text that spells a special token, such as <|endoftext|>.",
        ),
    ] = "refuse",
    as_json: Annotated[bool, Option("--json", help="Print each text's IDs as a JSON list.")] = False,
    quiet: options.Quiet = False,
    files: options.Files = None,
    field: options.Field = None,
    plain: options.Plain = False,
    encoding: options.Encoding = "utf-8",
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Turn text into token IDs, one line for each text.

    Examples:
      tokenwerk encode "Hello, world!"
      tokenwerk encode -t gpt2 -f notes.txt --json
    """
    sources = inputs.sources(text, files, encoding)
    tokenizer = load(source, pattern, revision)
    total = 0
    for each in sources:
        for line, document in each.documents(field, plain):
            ids = _encode(tokenizer, document, special, each.place(line))
            total += len(ids)
            if as_json:
                output.json_line(ids)
            else:
                output.line(" ".join(map(str, ids)))
    if not quiet:
        output.summary(output.counted(total, "token"), tokenizer.name)


def _encode(tokenizer: Tokenizer, text: str, special: str, place: str) -> list[int]:
    if special == "text":
        return tokenizer.encode_ordinary(text)
    if special == "allow":
        return tokenizer.encode(text, allowed_special="all")
    try:
        return tokenizer.encode(text)
    except ValueError as error:
        found = re.search("disallowed special token (.*)[.]\n", str(error))
        if not found:
            raise
        raise ValueError(
            f"{place} holds the special token {found[1]}.\n"
            "Add --special allow to encode it as that token, or --special text to encode it as plain text."
        ) from None


def decode(
    ids: Annotated[
        list[str] | None,
        Argument(
            metavar="[IDS]...",
            help="IDs, apart or as a JSON list. Without them or -f, standard input is read.",
        ),
    ] = None,
    skip_special: Annotated[bool, Option("--skip-special", help="Leave out special tokens.")] = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    files: options.File = None,
    encoding: options.Encoding = "utf-8",
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Turn token IDs back into text.

    Examples:
      tokenwerk decode 13225 11 2375 0
      tokenwerk encode "Hello, world!" | tokenwerk decode
    """
    given = inputs.single([" ".join(ids)] if ids and not files else ids, files, encoding)
    numbers = list(_read_ids(given))
    tokenizer = load(source, pattern, revision)
    try:
        if as_json:
            text = tokenizer.decode(numbers, skip_special=skip_special)
            output.json_line({"tokenizer": tokenizer.name, "tokens": len(numbers), "text": text})
            return
        output.exact(tokenizer.decode_bytes(numbers, skip_special=skip_special))
    except KeyError as error:
        unassigned = str(error.args[0]).split()[-1]
        raise ValueError(
            f"{tokenizer.name} has no token with the ID {unassigned}. Name the tokenizer that made the IDs with -t."
        ) from None
    if not quiet:
        output.summary(output.counted(len(numbers), "token"), tokenizer.name)


def _read_ids(source: Source) -> Iterator[int]:
    for number, line in enumerate(source.text().splitlines(), 1):
        for word in re.findall(r"[^\s,\[\]]+", line):
            if not (word.isascii() and word.isdigit() and len(word) <= 10 and int(word) <= _LARGEST_ID):
                place = f"{source.place(number)}: " if source.path else ""
                raise ValueError(f'{place}"{word[:40]}" is not a token ID. Give whole numbers, such as: 13225 11 2375')
            yield int(word)
