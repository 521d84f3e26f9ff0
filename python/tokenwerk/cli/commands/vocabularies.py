"""`fetch` and `convert`."""

from typing import Annotated, Literal

from typer import Argument, Option

from ... import _vocabularies
from ..._openai import DEFINITIONS
from .. import loading, options, output, saving


def fetch(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[ENCODING]...", help="OpenAI's encodings. By default, all."),
    ] = None,
    to: Annotated[
        str | None, Option(metavar="DIR", help="A folder to use as TOKENWERK_VOCAB_DIR. By default, the cache.")
    ] = None,
    more_names: Annotated[
        list[str] | None, Option("--tokenizer", "-t", metavar="ENCODING", help="The same as the argument.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Download and verify OpenAI's vocabularies, for use offline.

    Example:
      tokenwerk fetch o200k_base cl100k_base --to vocab/
    """
    wanted = list(dict.fromkeys([*(names or []), *(more_names or [])] or DEFINITIONS))
    for name in wanted:
        if name not in DEFINITIONS:
            from difflib import get_close_matches

            guesses = get_close_matches(name.lower(), DEFINITIONS, 1, 0.5)
            fix = f"Did you mean {guesses[0]}?" if guesses else f"Name any of {', '.join(DEFINITIONS)}."
            raise ValueError(f'"{name}" is not one of OpenAI\'s encodings. {fix}')
    files = []
    for name in wanted:
        path = _vocabularies.fetch(name, to)
        files.append({"tokenizer": name, "path": path})
        if not as_json:
            output.line(f"{name:{max(map(len, wanted))}}  {path or 'built in'}")
    if as_json:
        output.json_line({"files": files})


def convert(
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE OUT",
            help="The tokenizer, unless -t names it, and a .json file, a .tiktoken file or a folder to write.",
        ),
    ] = None,
    out: Annotated[str | None, Option("--out", "-o", metavar="PATH", help="The same as the argument OUT.")] = None,
    file_format: Annotated[
        Literal["json", "ranks", "folder"] | None,
        Option(
            "--format", metavar="FORMAT", case_sensitive=False, help="json, ranks or folder. By default, OUT decides."
        ),
    ] = None,
    force: saving.Force = False,
    as_json: options.Json = False,
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Write a tokenizer as a tokenizer.json, a rank file or a folder.

    Examples:
      tokenwerk convert cl100k_base tokenizer.json
      tokenwerk convert tokenizer.json ranks.tiktoken
    """
    named = [path for path in (source, *(paths or []), out) if path is not None]
    # A lone argument could be either end, so only -o may leave the tokenizer to the default.
    if len(named) != 2 and named != [out]:
        raise ValueError("Name one tokenizer and one place to write, as in: tokenwerk convert gpt2 tokenizer.json")
    saving.check(named[-1], force)
    tokenizer = loading.load(named[0] if len(named) == 2 else None, pattern, revision)
    saving.save(tokenizer, named[-1], file_format, as_json)
