"""`fetch` and `convert`."""

from typing import Literal

from ..._errors import ArgumentError
from ..._files import vocabularies
from ..._files.openai import DEFINITIONS
from .. import options, output, saving
from ..loading import Loader


@options.command
@options.argument("names", "[ENCODING]...", "OpenAI's encodings. By default, all.")
@options.value("--to", "DIR", "A folder to use as TOKENWERK_VOCAB_DIR. By default, the cache.")
@options.value("--tokenizer -t more_names", "ENCODING", "The same as the argument.", multiple=True)
@options.as_json
def fetch(names: tuple[str, ...], to: str | None, more_names: tuple[str, ...], as_json: bool) -> None:
    """Download and verify OpenAI's vocabularies, for use offline.

    Example:
      tokenwerk fetch o200k_base cl100k_base --to vocab/
    """
    wanted = list(dict.fromkeys([*names, *more_names] or DEFINITIONS))
    for name in wanted:
        if name not in DEFINITIONS:
            from difflib import get_close_matches

            guesses = get_close_matches(name.lower(), DEFINITIONS, 1, 0.5)
            fix = f"Did you mean {guesses[0]}?" if guesses else f"Name any of {', '.join(DEFINITIONS)}."
            raise ArgumentError(f'"{name}" is not one of OpenAI\'s encodings. {fix}')
    files = []
    for name in wanted:
        path = vocabularies.fetch(name, to)
        files.append({"tokenizer": name, "path": path})
        if not as_json:
            output.line(f"{name:{max(map(len, wanted))}}  {path or 'built in'}")
    if as_json:
        output.json_line({"files": files})


@options.command
@options.argument(
    "paths", "SOURCE OUT", "The tokenizer, unless -t names it, and a .json file, a .tiktoken file or a folder to write."
)
@options.value("--out -o", "PATH", "The same as the argument OUT.")
@options.choice("--format", "json|ranks|folder", "By default, OUT decides.")
@options.force
@options.as_json
@options.tokenizer
def convert(
    paths: tuple[str, ...],
    loader: Loader,
    out: str | None,
    format: Literal["json", "ranks", "folder"] | None,
    force: bool,
    as_json: bool,
) -> None:
    """Write a tokenizer as a tokenizer.json, a rank file or a folder.

    Examples:
      tokenwerk convert cl100k_base tokenizer.json
      tokenwerk convert tokenizer.json ranks.tiktoken
    """
    named = [path for path in (loader.source, *paths, out) if path is not None]
    # A lone argument could be either end, so only -o may leave the tokenizer to the default.
    if len(named) != 2 and named != [out]:
        raise ArgumentError("Name one tokenizer and one place to write, as in: tokenwerk convert gpt2 tokenizer.json")
    saving.check(named[-1], force)
    tokenizer = loader._replace(source=named[0] if len(named) == 2 else None).load()
    saving.save(tokenizer, named[-1], format, as_json, {})
