"""`count`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from ..._errors import ArgumentError
from .. import counting, failures, options, output
from ..inputs import file_name

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ..._texts.files import TextFile
    from ..._tokenizer import Tokenizer
    from ...measuring import Measurement, Tally
    from ..inputs import Inputs
    from ..loading import Loader

# How many texts over --max-each are named on standard error. `--json` lists them all.
_LISTED_OVER = 20


class _Total(NamedTuple):
    file: str | None
    texts: int
    tokens: int


@options.command
@options.flag("--stats", "Add words, tokens a word, and the spread of lengths.")
@options.whole("--window", "Add --stats, and how many texts are longer than this.")
@options.whole("--max max_total", "Exit with status 1 if the total is more.")
@options.whole("--max-each", "Exit with status 1 if any file, record or chat has more.")
@options.add_special_tokens
@options.as_json
@options.flag("--quiet -q", "Print only the total.")
@options.many_texts
@options.flag("--chat", "Read chats or whole requests from JSON or JSON Lines.", heading=options.INPUT)
@options.flag("--no-generation-prompt", "Count chats without the opening of an answer.", heading=options.INPUT)
@options.allow_loss
@options.tokenizer
def count(
    inputs: Inputs,
    loader: Loader,
    stats: bool,
    window: int | None,
    max_total: int | None,
    max_each: int | None,
    add_special_tokens: bool,
    as_json: bool,
    quiet: bool,
    chat: bool,
    no_generation_prompt: bool,
    allow_loss: bool,
) -> int:
    """Count the tokens of a text, files, folders or chats.

    Examples:
      tokenwerk count "How many tokens is this?"
      tokenwerk count -f prompts/ --max-each 2000
      tokenwerk count -f . --gitignore --exclude "*.lock"
      tokenwerk count -f mails.jsonl --field body --stats
    """
    has_stats, has_limit = stats or window is not None, (max_total, max_each) != (None, None)
    if chat and (inputs.reading.field is not None or inputs.reading.format or add_special_tokens):
        raise ArgumentError("--chat goes with none of --field, --plain and --add-special-tokens. Leave them out.")
    if (no_generation_prompt or allow_loss) and not chat:
        raise ArgumentError(f"--{'allow-loss' if allow_loss else 'no-generation-prompt'} is for chats. Add --chat.")
    if quiet and (has_stats or as_json):
        raise ArgumentError("-q prints only the total, so it goes with none of --stats, --window and --json.")
    if inputs.texts and has_limit and _names_files(name := inputs.texts[0]):
        # A check that counted the file's name would always pass.
        raise ArgumentError(f'"{name}" is on disk, but would be counted as text. Write: -f {name}')
    files = inputs.find_json() if chat else inputs.find(as_samples=has_stats)
    tokenizer = loader.load()
    frame = tokenizer.count("", add_special_tokens=add_special_tokens)
    tally, limit, totals = _tally(window) if has_stats else None, _Limit(max_each, keeps_all=as_json), []
    for file in files:
        texts = tokens = 0
        for size in (
            _chats(tokenizer, inputs, file, not no_generation_prompt, allow_loss)
            if chat
            else counting.sizes(tokenizer, file, inputs.on_error, in_detail=has_stats)
        ):
            texts, tokens = texts + 1, tokens + size.tokens + frame
            if max_each is not None and size.tokens + frame > max_each:
                limit.add(file, size.line, size.tokens + frame)
            if tally:
                tally.add(size.tokens + frame, size.words, size.bytes, size.unknown)
        totals.append(_Total(file_name(file), texts, tokens))

    tokens, complaints = sum(each.tokens for each in totals), limit.complaints()
    if max_total is not None and tokens > max_total:
        complaints.append(f"{tokens} tokens are {tokens - max_total} over --max {max_total}")
    is_estimate = chat and tokenizer.chat_is_estimate
    figures = _figures(tally.result(), has_words=not chat) if tally else {}
    if as_json:
        record = {"tokenizer": tokenizer.name, "tokens": tokens, "texts": sum(each.texts for each in totals)}
        record |= {"files": [each._asdict() for each in totals if each.file is not None]}
        record |= {"estimate": is_estimate} if chat else {}
        record |= {"stats": figures} if figures else {}
        record |= {"over_limit": bool(complaints)} if has_limit else {}
        record |= {"over_max_each": limit.record()} if max_each is not None else {}
        output.json_line(record | inputs.unread())
    elif quiet:
        output.line(str(tokens))
    else:
        _print_totals(tokenizer.name + (", estimate" if is_estimate else ""), totals)
        _print_figures(figures)
    for complaint in complaints:
        output.remark(complaint)
    return inputs.status or (output.OVER_LIMIT if complaints else 0)


def _names_files(text: str) -> bool:
    if "*" in text and not any(map(str.isspace, text)):
        from glob import iglob

        return any(iglob(text, recursive=True))
    return os.path.exists(text)


def _tally(window: int | None) -> Tally:
    from ...measuring import Tally

    return Tally(window)


def _chats(
    tokenizer: Tokenizer, inputs: Inputs, file: TextFile, generation_prompt: bool, allow_loss: bool
) -> Iterator[counting.Size]:
    from .. import chats

    for chat in chats.read(inputs, file):
        with inputs.blamed(file, chat.line):
            request = chat.request if generation_prompt else chat.request | {"add_generation_prompt": False}
            yield counting.Size(chat.line, tokenizer.count_request(request, allow_loss=allow_loss))


class _Limit:
    """The texts that are over `--max-each`."""

    def __init__(self, most: int | None, *, keeps_all: bool) -> None:
        self._most, self._keeps_all = most or 0, keeps_all
        self._over = 0
        self._kept: list[tuple[TextFile, int | None, int]] = []

    def add(self, file: TextFile, line: int | None, tokens: int) -> None:
        self._over += 1
        if self._keeps_all or self._over <= _LISTED_OVER:
            self._kept.append((file, line, tokens))

    def record(self) -> list[dict[str, object]]:
        return [{"file": file_name(file), "line": line, "tokens": tokens} for file, line, tokens in self._kept]

    def complaints(self) -> list[str]:
        listed = [
            f"{failures.place(file.path, line, file.unit)}: "
            f"{tokens} tokens are {tokens - self._most} over --max-each {self._most}"
            for file, line, tokens in self._kept[:_LISTED_OVER]
        ]
        unlisted = self._over - len(listed)
        return listed + ([f"and {unlisted} more, which --json lists"] if unlisted else [])


def _print_totals(counted_by: str, totals: Sequence[_Total]) -> None:
    """Like `wc`: each line begins with its number, and the last line has the sum."""
    tokens = sum(each.tokens for each in totals)
    if len(totals) > 1:
        for each in totals:
            output.line(f"{each.tokens:{len(str(tokens))}} {each.file or '-'}")
    place = f"{len(totals)} files" if len(totals) > 1 else totals[0].file
    output.line(f"{output.counted(tokens, 'token')}{f' in {place}' if place else ''} ({counted_by})")


def _figures(measured: Measurement, *, has_words: bool) -> dict[str, float | None]:
    names = ["texts"]
    names += ["words", "bytes", "tokens_per_word", "bytes_per_token"] if has_words else []
    names += ["unknown"] if measured.unknown else []
    names += ["shortest", "median", "p95", "longest"]
    names += ["window", "over_window"] if measured.window is not None else []
    return {name: getattr(measured, name) for name in names}


def _print_figures(figures: dict[str, float | None]) -> None:
    if figures:
        output.line("")
    for name, value in figures.items():
        label = name.replace("_per_", " a ").replace("_", " ").replace("p95", "95th percentile")
        shown = "-" if value is None else f"{value:,.2f}" if "_per_" in name else f"{value:,}".removesuffix(".0")
        output.line(f"{label:16}{shown:>14}")
