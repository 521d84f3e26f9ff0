"""`pack`."""

import re
import sys
from typing import Annotated, Literal

from typer import Argument, Option

from ... import corpus
from .. import options, output
from ..loading import load
from ..source import DEFAULT_FIELD

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "0": "\0", "\\": "\\"}
_DOCUMENTS = "Around each document"
# What `--ray` stands for when no address follows it.
ANY_CLUSTER = "default"


def pack(
    out: Annotated[str, Option("--out", "-o", metavar="DIR", help="The folder to write, or to resume.")],
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH...", help="Files, folders or globs of text, JSON Lines or Parquet."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Discard an earlier run in that folder.")] = False,
    # The limit refuses "256M", which would be 256 million MiB.
    shard_mib: Annotated[int, options.whole(least=1, most=1 << 20, help="MiB of input for each shard.")] = 256,
    threads: options.Threads = None,
    ray: Annotated[
        str | None,
        Option(metavar="[ADDRESS]", help="Run on a Ray cluster. Without an address, Ray finds or starts one."),
    ] = None,
    as_json: options.Json = False,
    files: Annotated[
        list[str] | None,
        Option("--file", "-f", metavar="PATH", help="The same as the argument.", rich_help_panel=options.INPUT),
    ] = None,
    file_format: Annotated[
        Literal["text", "jsonl", "parquet"] | None,
        Option(
            "--format",
            metavar="FORMAT",
            case_sensitive=False,
            help="text, jsonl or parquet. By default, each file's name decides.",
            rich_help_panel=options.INPUT,
        ),
    ] = None,
    field: Annotated[
        str | None,
        Option(
            "--field",
            "--column",
            metavar="NAME",
            help=f"The JSON field or Parquet column. By default, {DEFAULT_FIELD}.",
            rich_help_panel=options.INPUT,
        ),
    ] = None,
    separator: Annotated[
        str | None,
        Option(
            metavar="TEXT", help=r"Cut plain text into documents here, as in '\n\n'.", rich_help_panel=options.INPUT
        ),
    ] = None,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="List bad records in the manifest, and go on.", rich_help_panel=options.INPUT)
    ] = False,
    bos: Annotated[bool, Option("--bos", help="Put the start token first.", rich_help_panel=_DOCUMENTS)] = False,
    eos: Annotated[bool, Option("--eos", help="Put the end token last.", rich_help_panel=_DOCUMENTS)] = False,
    bos_token: Annotated[
        str | None, Option(metavar="TOKEN", help="Put this token or ID first.", rich_help_panel=_DOCUMENTS)
    ] = None,
    eos_token: Annotated[
        str | None, Option(metavar="TOKEN", help="Put this token or ID last.", rich_help_panel=_DOCUMENTS)
    ] = None,
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Tokenize a corpus into shards of IDs for training.

    After an interruption, the same command goes on where it stopped.

    Example:
      tokenwerk pack data/ --eos -t gpt2 -o shards/
    """
    if not paths and not files:
        raise ValueError("There is no input. Name files, folders or globs, as in: tokenwerk pack data/ -o shards/")
    if ray == "":
        raise ValueError("--ray has an empty address. Give one, or write --ray alone.")
    tokenizer = load(source, pattern, revision)
    packed = corpus.pack(
        [*(files or []), *(paths or [])],
        out,
        tokenizer,
        format=file_format,
        field=field,
        separator=separator and re.sub(r"\\([nrtf0\\])", lambda match: _ESCAPES[match[1]], separator),
        bos=_token(bos, bos_token),
        eos=_token(eos, eos_token),
        skip_bad=skip_bad,
        overwrite=overwrite,
        shard_bytes=shard_mib << 20,
        threads=threads,
        ray=True if ray == ANY_CLUSTER else ray or False,
        progress=sys.stderr.isatty(),
    )
    counts = {"document": len(packed), "token": packed.tokens, "shard": len(packed.shards)}
    if as_json:
        figures = {f"{noun}s": number for noun, number in counts.items()}
        output.json_line({"tokenizer": tokenizer.name, "path": out, **figures, "skipped": len(packed.skipped)})
    else:
        figures_text = ", ".join(output.counted(number, noun) for noun, number in counts.items())
        output.line(f"wrote {out}: {figures_text} ({tokenizer.name})")
    if packed.skipped:
        output.remark(f"warning: skipped {output.counted(len(packed.skipped), 'bad record')}; see the manifest.")


def _token(use_own: bool, named: str | None) -> bool | int | str:
    if named is None:
        return use_own
    return int(named) if named.isdecimal() else named


def with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no options with an optional value, so a bare `--ray` is given one."""
    following = [*arguments[1:], "-"]
    return [
        f"--ray={ANY_CLUSTER}" if word == "--ray" and not re.fullmatch(r"auto|local|\w+://.+|.+:\d+", after) else word
        for word, after in zip(arguments, following, strict=True)
    ]
