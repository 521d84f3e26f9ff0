"""`truncate` and `chunk`."""

from typing import Literal

from ..._errors import ArgumentError
from ..._texts.formats import ending
from .. import options, output
from ..inputs import Inputs, file_name
from ..loading import Loader

_MAX_TOKENS = "--max-tokens --max -n"
_Format = Literal["text", "markdown", "code"]
_CODE_ENDINGS = (
    "bash c cc cjs clj cpp cs css cu cxx dart el erl ex exs fs go gradle groovy h hh hpp hs java jl js jsx kt kts less "
    "lisp lua m mjs ml mm nim php pl pm proto ps1 py pyi pyx r rb rs scala scss sh sol sql svelte swift tf toml ts tsx "
    "vue yaml yml zig zsh"
)
_FORMAT_BY_ENDING: dict[str, _Format] = {
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mdx", ".mkd", ".qmd", ".rmd"), "markdown"),
    **dict.fromkeys((f".{name}" for name in _CODE_ENDINGS.split()), "code"),
}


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
@options.choice("--format written_in", "text|markdown|code", "What the texts are. By default, as a file's ending says.")
@options.value("--prefix", "TEXT", "Will go before each chunk, so it counts. It is not printed.", default="")
@options.add_special_tokens
@options.flag("--json", "Changes nothing: the output is always JSON Lines.", expose_value=False)
@options.many_texts
@options.tokenizer
def chunk(
    inputs: Inputs,
    loader: Loader,
    max_tokens: int,
    overlap: int,
    written_in: _Format | None,
    prefix: str,
    add_special_tokens: bool,
) -> int:
    """Cut texts into chunks that fit a number of tokens, as JSON Lines.

    Examples:
      tokenwerk chunk --max 512 --overlap 64 -f docs/ > chunks.jsonl
      tokenwerk chunk --max 512 --format markdown --prefix "passage: " -f pages.jsonl
    """
    files = inputs.find()
    tokenizer = loader.load()
    if overlap >= max_tokens:
        raise ArgumentError(f"--overlap {overlap} leaves no room in --max {max_tokens}. Make the overlap smaller.")
    for file in files:
        for text, line in file.texts(inputs.on_error):
            with inputs.blamed(file, line):
                # A file's ending says nothing about its records.
                format = written_in or _FORMAT_BY_ENDING.get(ending(file.path) if line is None else "", "text")
                chunks = tokenizer.chunks(
                    text, max_tokens, overlap, format=format, prefix=prefix, add_special_tokens=add_special_tokens
                )
                origin = {"tokenizer": tokenizer.name, "file": file_name(file), "line": line}
                for index, found in enumerate(chunks):
                    headings = {"headings": found.headings} if format == "markdown" else {}
                    output.json_line({**origin, "index": index, **found._asdict(), **headings})
    return inputs.status
