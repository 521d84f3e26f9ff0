"""`truncate` and `chunk`."""

from typing import Annotated, Literal

from typer import Option

from .. import inputs, options, output
from ..loading import load

_MAX_TOKENS = ("--max-tokens", "--max", "-n")


def truncate(
    max_tokens: Annotated[int, options.whole(*_MAX_TOKENS, help="The most tokens to keep.")],
    text: options.Text = None,
    keep: Annotated[
        Literal["start", "end", "both"],
        Option(metavar="start|end|both", case_sensitive=False, help="The part of the text to keep."),
    ] = "start",
    marker: Annotated[str, Option(metavar="TEXT", help="Stands in for what is removed, within the budget.")] = "",
    add_special_tokens: options.AddSpecialTokens = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    files: options.File = None,
    encoding: options.Encoding = "utf-8",
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Shorten a text to a number of tokens.

    Examples:
      tokenwerk truncate --max 500 -f report.txt > short.txt
      tokenwerk truncate --max 200 --keep both --marker " … " -f build.log
    """
    whole = inputs.single(text, files, encoding).text()
    tokenizer = load(source, pattern, revision)
    kept = tokenizer.truncate(whole, max_tokens, keep, marker=marker, add_special_tokens=add_special_tokens)
    if as_json:
        output.json_line({"tokenizer": tokenizer.name, **kept._asdict()})
        return
    output.exact(kept.text.encode())
    if not quiet:
        start, end = kept.removed
        summary = f"kept {output.counted(kept.tokens, 'token')}, removed {output.counted(end - start, 'character')}"
        output.summary(summary, tokenizer.name)


def chunk(
    max_tokens: Annotated[int, options.whole(*_MAX_TOKENS, least=1, help="The most tokens in a chunk.")],
    text: options.Text = None,
    overlap: Annotated[int, options.whole(help="The most tokens that neighbours share.")] = 0,
    add_special_tokens: options.AddSpecialTokens = False,
    as_json: Annotated[bool, Option("--json", help="Changes nothing: the output is always JSON Lines.")] = False,
    files: options.Files = None,
    field: options.Field = None,
    plain: options.Plain = False,
    encoding: options.Encoding = "utf-8",
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Cut texts into chunks that fit a number of tokens, as JSON Lines.

    Example:
      tokenwerk chunk --max 512 --overlap 64 -f docs/ > chunks.jsonl
    """
    sources = inputs.sources(text, files, encoding)
    tokenizer = load(source, pattern, revision)
    if overlap >= max_tokens:
        raise ValueError(f"--overlap {overlap} leaves no room in --max {max_tokens}. Make the overlap smaller.")
    for each in sources:
        for line, document in each.documents(field, plain):
            with each.blamed(line):
                chunks = tokenizer.chunks(document, max_tokens, overlap, add_special_tokens=add_special_tokens)
            origin = {"tokenizer": tokenizer.name, "file": each.file, "line": line}
            for index, found in enumerate(chunks):
                output.json_line({**origin, "index": index, **found._asdict()})
