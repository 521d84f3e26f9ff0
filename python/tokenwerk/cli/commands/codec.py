"""`encode` and `decode`."""

import re
from collections.abc import Iterator
from typing import Any

from ..._arguments import HIGHEST_ID
from ..._errors import InputError, SpecialTokenError, UnknownIdError
from ..._texts.files import TextFile
from ..._tokenizer import Tokenizer
from .. import options, output
from ..inputs import Inputs
from ..loading import Loader


@options.command
@options.choice(
    "--special",
    "refuse|allow|text",
    "What becomes of text that spells a special token, such as <|endoftext|>.",
    default="refuse",
)
@options.flag("--json as_json", "Print each text's IDs as a JSON list.")
@options.quiet
@options.many_texts
@options.tokenizer
def encode(inputs: Inputs, loader: Loader, special: str, as_json: bool, quiet: bool) -> int:
    """Turn text into token IDs, one line for each text.

    Examples:
      tokenwerk encode "Hello, world!"
      tokenwerk encode -t gpt2 -f notes.txt --json
    """
    files = inputs.find()
    tokenizer = loader.load()
    total = 0
    for file in files:
        for text, line in file.texts(inputs.on_error):
            with inputs.blamed(file, line):
                ids = _encode(tokenizer, text, special)
                total += len(ids)
                if as_json:
                    output.json_line(ids)
                else:
                    output.line(" ".join(map(str, ids)))
    if not quiet:
        output.summary(output.counted(total, "token"), tokenizer.name)
    return inputs.status


def _encode(tokenizer: Tokenizer, text: str, special: str) -> list[int]:
    if special == "text":
        return tokenizer.encode_ordinary(text)
    try:
        return tokenizer.encode(text, allowed_special="all") if special == "allow" else tokenizer.encode(text)
    except SpecialTokenError as error:
        raise InputError(
            f"it holds the special token {error.token!r}.\n"
            "Add --special allow to encode it as that token, or --special text to encode it as plain text."
        ) from None


def _ids_as_input(ids: tuple[str, ...], files: tuple[str, ...], **reading: Any) -> Inputs:
    return Inputs([" ".join(ids)] if ids and not files else ids, files=files, **reading)


@options.command
@options.flag("--skip-special", "Leave out special tokens.")
@options.as_json
@options.quiet
@options.bundle(
    "inputs",
    _ids_as_input,
    options.argument("ids", "[IDS]...", "IDs, apart or as a JSON list. Without them or -f, standard input is read."),
    options.file,
    options.encoding,
    options.plain,
)
@options.tokenizer
def decode(inputs: Inputs, loader: Loader, skip_special: bool, as_json: bool, quiet: bool) -> None:
    """Turn token IDs back into text.

    Examples:
      tokenwerk decode 13225 11 2375 0
      tokenwerk encode "Hello, world!" | tokenwerk decode
    """
    ids = list(_read_ids(*inputs.one_text(), is_argument=bool(inputs.texts)))
    tokenizer = loader.load()
    try:
        if as_json:
            text = tokenizer.decode(ids, skip_special=skip_special)
            output.json_line({"tokenizer": tokenizer.name, "tokens": len(ids), "text": text})
            return
        output.exact(tokenizer.decode_bytes(ids, skip_special=skip_special))
    except UnknownIdError as error:
        raise InputError(
            f"{tokenizer.name} has no token with the ID {error.id}. Name the tokenizer that made the IDs with -t."
        ) from None
    if not quiet:
        output.summary(output.counted(len(ids), "token"), tokenizer.name)


def _read_ids(text: str, file: TextFile, *, is_argument: bool) -> Iterator[int]:
    for number, line in enumerate(text.splitlines(), 1):
        for word in re.findall(r"[^\s,\[\]]+", line):
            if not (word.isascii() and word.isdigit() and len(word) <= 10 and int(word) <= HIGHEST_ID):
                error = InputError(f'"{word[:40]}" is not a token ID. Give whole numbers, such as: 13225 11 2375')
                raise error if is_argument else file.locate(error, number)
            yield int(word)
