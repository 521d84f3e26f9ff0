"""`count`."""

import os
from collections.abc import Iterator
from typing import Annotated

import typer
from typer import Option

from ..._tokenizer import Tokenizer
from ...measuring import Measurement, Tally
from .. import chats, counting, inputs, options, output
from ..loading import load
from ..source import Source

_LISTED_OVER = 20


def count(
    text: options.Text = None,
    stats: Annotated[bool, Option("--stats", help="Add words, tokens a word, and the spread of lengths.")] = False,
    window: Annotated[int | None, options.whole(help="Add --stats, and how many texts are longer than this.")] = None,
    max_total: Annotated[int | None, options.whole("--max", help="Exit with status 1 if the total is more.")] = None,
    max_each: Annotated[
        int | None, options.whole(help="Exit with status 1 if any file, record or chat has more.")
    ] = None,
    add_special_tokens: options.AddSpecialTokens = False,
    as_json: options.Json = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only the total.")] = False,
    files: options.Files = None,
    field: options.Field = None,
    plain: options.Plain = False,
    chat: Annotated[
        bool, Option("--chat", help="Read chats from JSON or JSON Lines.", rich_help_panel=options.INPUT)
    ] = False,
    no_generation_prompt: Annotated[
        bool,
        Option(
            "--no-generation-prompt",
            help="Count chats without the opening of an answer.",
            rich_help_panel=options.INPUT,
        ),
    ] = False,
    encoding: options.Encoding = "utf-8",
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Count the tokens of a text, files, folders or chats.

    Examples:
      tokenwerk count "How many tokens is this?"
      tokenwerk count -f prompts/ --max-each 2000
      tokenwerk count -f mails.jsonl --field body --stats
    """
    if chat and (field is not None or plain or add_special_tokens):
        raise ValueError("--chat goes with none of --field, --plain and --add-special-tokens. Leave them out.")
    if no_generation_prompt and not chat:
        raise ValueError("--no-generation-prompt is for chats. Add --chat.")
    has_stats = stats or window is not None
    if quiet and (has_stats or as_json):
        raise ValueError("-q prints only the total, so it goes with none of --stats, --window and --json.")
    if text and not files and (max_total, max_each) != (None, None) and os.path.exists(text[0]):
        # A check that counted the file's name would always pass.
        raise ValueError(f'"{text[0]}" is on disk, but would be counted as text. Write: -f {text[0]}')
    sources = inputs.sources(text, files, encoding)
    tokenizer = load(source, pattern, revision)
    frame = tokenizer.count("", add_special_tokens=add_special_tokens)
    tally, limit = Tally(window), _Limit(max_each)

    def sizes(each: Source) -> Iterator[counting.Size]:
        for size in (
            _chats(tokenizer, each, not no_generation_prompt)
            if chat
            else counting.sizes(tokenizer, each, field, plain, with_unknown=has_stats)
        ):
            tokens = size.tokens + frame
            tally.add(tokens, size.words, size.bytes, size.unknown)
            limit.check(each, size.line, tokens)
            yield counting.Size(size.line, tokens)

    totals = [counting.total(each, sizes(each)) for each in sources]
    measured = tally.result()
    complaints = limit.complaints()
    if max_total is not None and measured.tokens > max_total:
        complaints.append(f"{measured.tokens} tokens are {measured.tokens - max_total} over --max {max_total}")

    is_estimate = chat and tokenizer.chat_is_estimate
    figures = _figures(measured, has_words=not chat) if has_stats else {}
    if as_json:
        record = counting.record(tokenizer.name, totals)
        record |= {"estimate": is_estimate} if chat else {}
        record |= {"stats": figures} if figures else {}
        record |= {"over_limit": bool(complaints)} if (max_total, max_each) != (None, None) else {}
        output.json_line(record)
    else:
        counting.print_totals(tokenizer.name + (", estimate" if is_estimate else ""), totals, quiet=quiet)
        if figures:
            _print_figures(figures)
    for complaint in complaints:
        output.remark(complaint)
    if complaints:
        raise typer.Exit(output.OVER_LIMIT)


def _chats(tokenizer: Tokenizer, source: Source, generation_prompt: bool) -> Iterator[counting.Size]:
    for chat in chats.read(source):
        with source.blamed(chat.line):
            tokens = tokenizer.count_chat(chat.messages, chat.tools, generation_prompt)
        yield counting.Size(chat.line, tokens)


class _Limit:
    """Notes the texts that are over `--max-each`."""

    def __init__(self, most: int | None) -> None:
        self._most = most
        self._over = 0
        self._listed: list[str] = []

    def check(self, source: Source, line: int | None, tokens: int) -> None:
        if self._most is None or tokens <= self._most:
            return
        self._over += 1
        if self._over <= _LISTED_OVER:
            place = output.one_line(source.place(line))
            self._listed.append(f"{place}: {tokens} tokens are {tokens - self._most} over --max-each {self._most}")

    def complaints(self) -> list[str]:
        unlisted = self._over - len(self._listed)
        return self._listed + ([f"and {unlisted} more"] if unlisted else [])


def _figures(measured: Measurement, *, has_words: bool) -> dict[str, float | None]:
    names = ["texts"]
    names += ["words", "bytes", "tokens_per_word", "bytes_per_token"] if has_words else []
    names += ["unknown"] if measured.unknown else []
    names += ["shortest", "median", "p95", "longest"]
    names += ["window", "over_window"] if measured.window is not None else []
    return {name: getattr(measured, name) for name in names}


def _print_figures(figures: dict[str, float | None]) -> None:
    output.line("")
    for name, value in figures.items():
        label = name.replace("_per_", " a ").replace("_", " ").replace("p95", "95th percentile")
        shown = "-" if value is None else f"{value:,.2f}" if "_per_" in name else f"{value:,}".removesuffix(".0")
        output.line(f"{label:16}{shown:>14}")
