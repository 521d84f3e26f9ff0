"""`truncate` and `chunk`."""

from typing import Literal

from ..._errors import ArgumentError
from .. import options, output
from ..inputs import Inputs, file_name
from ..loading import Loader

_MAX_TOKENS = "--max-tokens --max -n"


@options.command
@options.whole(_MAX_TOKENS, "The most tokens to keep.", required=True)
@options.choice("--keep", "start|end|both", "The part of the text to keep.", default="start")
@options.value("--marker", "TEXT", "Stands in for what is removed, within the budget.", default="")
@options.add_special_tokens
@options.as_json
@options.quiet
@options.one_text
@options.tokenizer
def truncate(
    inputs: Inputs,
    loader: Loader,
    max_tokens: int,
    keep: Literal["start", "end", "both"],
    marker: str,
    add_special_tokens: bool,
    as_json: bool,
    quiet: bool,
) -> None:
    """Shorten a text to a number of tokens.

    Examples:
      tokenwerk truncate --max 500 -f report.txt > short.txt
      tokenwerk truncate --max 200 --keep both --marker " … " -f build.log
    """
    whole, _ = inputs.one_text()
    tokenizer = loader.load()
    kept = tokenizer.truncate(whole, max_tokens, keep, marker=marker, add_special_tokens=add_special_tokens)
    if as_json:
        output.json_line({"tokenizer": tokenizer.name, **kept._asdict(), **inputs.unread()})
        return
    output.exact(kept.text.encode())
    if not quiet:
        start, end = kept.removed
        summary = f"kept {output.counted(kept.tokens, 'token')}, removed {output.counted(end - start, 'character')}"
        output.summary(summary, tokenizer.name)


@options.command
@options.whole(_MAX_TOKENS, "The most tokens in a chunk.", least=1, required=True)
@options.whole("--overlap", "The most tokens that neighbours share.", default="0")
@options.add_special_tokens
@options.flag("--json", "Changes nothing: the output is always JSON Lines.", expose_value=False)
@options.many_texts
@options.tokenizer
def chunk(inputs: Inputs, loader: Loader, max_tokens: int, overlap: int, add_special_tokens: bool) -> int:
    """Cut texts into chunks that fit a number of tokens, as JSON Lines.

    Example:
      tokenwerk chunk --max 512 --overlap 64 -f docs/ > chunks.jsonl
    """
    files = inputs.find()
    tokenizer = loader.load()
    if overlap >= max_tokens:
        raise ArgumentError(f"--overlap {overlap} leaves no room in --max {max_tokens}. Make the overlap smaller.")
    for file in files:
        for text, line in file.texts(inputs.on_error):
            with inputs.blamed(file, line):
                chunks = tokenizer.chunks(text, max_tokens, overlap, add_special_tokens=add_special_tokens)
                origin = {"tokenizer": tokenizer.name, "file": file_name(file), "line": line}
                for index, found in enumerate(chunks):
                    output.json_line({**origin, "index": index, **found._asdict()})
    return inputs.status
