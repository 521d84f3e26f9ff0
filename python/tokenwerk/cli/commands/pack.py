"""`pack`."""

import io
import json
import os
import re
import sys
from collections.abc import Collection
from typing import Any, get_args

import click

from ... import corpus
from ..._errors import ArgumentError, InputError
from ..._files.storage import read_local
from ..._texts.formats import Format
from .. import options, output, parsing
from ..inputs import left_out_record, note_left_out
from ..loading import Loader

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "0": "\0", "\\": "\\"}
_CHATS = "Chats"
_DOCUMENTS = "Around each document"
# What `--ray` stands for when no address follows it.
_ANY_CLUSTER = "default"


class _Command(parsing.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """In `--ray data/`, Click would take the path for the address."""
        is_address = [re.fullmatch(r"auto|local|\w+://.+|.+:\d+", word) for word in [*args[1:], ""]]
        words = [
            f"--ray={_ANY_CLUSTER}" if word == "--ray" and not has_address else word
            for word, has_address in zip(args, is_address, strict=False)
        ]
        return super().parse_args(ctx, words)


@click.command(cls=_Command)
@options.argument("paths", "PATH...", "Files, folders or globs of text, records or documents.")
@options.value("--out -o", "DIR", "The folder to write, or to resume.", required=True)
@options.flag("--overwrite", "Discard an earlier run in that folder.")
# The limit refuses "256M", which would be 256 million MiB.
@options.whole("--shard-mib", "MiB of input for each shard.", least=1, most=1 << 20, default="256")
@options.threads
@options.value("--ray", "[ADDRESS]", "Run on a Ray cluster. Without an address, Ray finds or starts one.")
@options.as_json
@options.bundle("reading", dict, *options.walking)
@options.value(
    "--format",
    "NAME",
    "Such as text, jsonl or csv. By default, each file decides.",
    type=click.Choice(get_args(Format), case_sensitive=False),
    heading=options.INPUT,
)
@options.value("--separator", "TEXT", r"Cut plain text into documents here, as in '\n\n'.", heading=options.INPUT)
@options.flag("--skip-bad", "List bad records in the manifest, and go on.", heading=options.INPUT)
@options.flag("--chat", "Each record is a chat. Store the assistant's mask too.", heading=_CHATS)
@options.value("--chat-template", "NAME|FILE", "One of the model's templates, or a file with another.", heading=_CHATS)
@options.value("--chat-template-kwargs", "JSON", """As in '{"enable_thinking": false}'.""", heading=_CHATS)
@options.flag("--allow-loss", "The template may drop a part of a chat.", heading=_CHATS)
@options.value("--date", "YYYY-MM-DD", "The day that the template takes for today.", heading=_CHATS)
@options.flag("--bos own_bos", "Put the start token first.", heading=_DOCUMENTS)
@options.flag("--eos own_eos", "Put the end token last.", heading=_DOCUMENTS)
@options.value("--bos-token bos", "TOKEN", "Put this token or ID first.", heading=_DOCUMENTS)
@options.value("--eos-token eos", "TOKEN", "Put this token or ID last.", heading=_DOCUMENTS)
@options.tokenizer
def pack(
    paths: tuple[str, ...],
    reading: dict[str, Any],
    loader: Loader,
    out: str,
    shard_mib: int,
    ray: str | None,
    separator: str | None,
    chat_template: str | None,
    chat_template_kwargs: str | None,
    own_bos: bool,
    own_eos: bool,
    bos: str | None,
    eos: str | None,
    as_json: bool,
    **as_they_are: Any,
) -> None:
    """Tokenize a corpus into shards of IDs for training.

    After an interruption, the same command goes on where it stopped.

    Examples:
      tokenwerk pack data/ --eos -t gpt2 -o shards/
      tokenwerk pack chats.jsonl --chat -t Qwen/Qwen3-8B -o shards/
    """
    if not (named := [*reading.pop("files"), *paths]):
        raise ArgumentError("There is no input. Name files, folders or globs, as in: tokenwerk pack data/ -o shards/")
    if "-" in named:
        raise ArgumentError("pack cannot read standard input, from which a run could not resume. Save it as a file.")
    if ray == "":
        raise ArgumentError("--ray has an empty address. Give one, or write --ray alone.")
    tokenizer = loader.load()
    packed = corpus.pack(
        named,
        out,
        tokenizer,
        separator=separator and re.sub(r"\\([nrtf0\\])", lambda match: _ESCAPES[match[1]], separator),
        chat_template=None if chat_template is None else _template(chat_template, tokenizer._config.chat_templates),
        chat_template_kwargs=None if chat_template_kwargs is None else _variables(chat_template_kwargs),
        bos=_token(own_bos, bos),
        eos=_token(own_eos, eos),
        shard_bytes=shard_mib << 20,
        ray=True if ray == _ANY_CLUSTER else ray or False,
        progress=sys.stderr.isatty(),
        **reading,
        **as_they_are,
    )
    note_left_out(packed.left_out)
    counts = {"document": len(packed), "token": packed.tokens, "shard": len(packed.shards)}
    if as_json:
        figures = {f"{noun}s": number for noun, number in counts.items()} | {"skipped": len(packed.skipped)}
        output.json_line({"tokenizer": tokenizer.name, "path": out, **figures, **left_out_record(packed.left_out)})
    else:
        figures_text = ", ".join(output.counted(number, noun) for noun, number in counts.items())
        output.line(f"wrote {out}: {figures_text} ({tokenizer.name})")
    if packed.skipped:
        output.remark(f"warning: skipped {output.counted(len(packed.skipped), 'bad record')}; see the manifest.")


def _template(named: str, own: Collection[str]) -> str:
    """A name of the model's stays a name, and a file gives its text."""
    if named in own or not os.path.exists(named):
        if named not in own and "{" not in named:
            names = "".join(f", or {name}" for name in own)
            raise ArgumentError(f"--chat-template is {named!r}, which does not exist. Name a template's file{names}.")
        return named
    try:
        # As in Jinja, every kind of line end stands for a newline.
        return io.TextIOWrapper(io.BytesIO(read_local(named)), "utf-8-sig").read()
    except UnicodeError:
        raise InputError("the template is not UTF-8 text. Save it as that.").at(named) from None


def _variables(typed: str) -> Any:
    try:
        return json.loads(typed)
    except ValueError as error:
        raise ArgumentError(
            f"""--chat-template-kwargs is not JSON ({error}). Write it as in '{{"enable_thinking": false}}'."""
        ) from None


def _token(use_own: bool, named: str | None) -> bool | int | str:
    if named is None:
        return use_own
    return int(named) if named.isdecimal() else named
