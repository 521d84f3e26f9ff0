"""`train`."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ... import _native, _training
from ..._numbers import read_share
from ..._saving import UNWRITTEN_ENDINGS
from .. import inputs, options, saving
from ..source import DEFAULT_FIELD, Source

_TUNING = "Tuning"
_SPECIAL = "Special tokens"
_STANDARD_INPUT = "/dev/stdin"


def train(
    out: Annotated[
        str, Option("--out", "-o", metavar="PATH", help="A .json file, a .tiktoken file or a folder to write.")
    ],
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="[PATH]...",
            help="Files or folders of text or JSON Lines, also compressed. Without any, standard input is read.",
        ),
    ] = None,
    vocab_size: Annotated[
        int | None, options.whole("--vocab-size", "-n", least=1, help="The number of IDs, with special tokens.")
    ] = None,
    model: Annotated[
        _training.Model,
        Option(metavar="KIND", case_sensitive=False, help="bpe, sentencepiece-bpe, unigram or wordpiece."),
    ] = "bpe",
    threads: options.Threads = None,
    force: saving.Force = False,
    as_json: options.Json = False,
    files: options.Files = None,
    field: options.Field = None,
    encoding: options.Encoding = "utf-8",
    pattern: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="How bpe splits: gpt2, cl100k (the default), o200k or a regex.",
            rich_help_panel=_TUNING,
        ),
    ] = None,
    merges: Annotated[int | None, options.whole(help="Stop after this many merges.", rich_help_panel=_TUNING)] = None,
    min_frequency: Annotated[
        int, options.whole(least=1, help="Merge no pair that is seen less often.", rich_help_panel=_TUNING)
    ] = 1,
    max_token_length: Annotated[
        int | None, options.whole(least=1, help="In bytes for bpe, else in characters.", rich_help_panel=_TUNING)
    ] = None,
    max_word_length: Annotated[
        int | None, options.whole(least=1, help="To wordpiece, a longer word is unknown.", rich_help_panel=_TUNING)
    ] = None,
    character_coverage: Annotated[
        str | None,
        Option(metavar="SHARE", help="The share of the text whose characters get tokens.", rich_help_panel=_TUNING),
    ] = None,
    normalization: Annotated[
        Literal["nfc", "nfd", "nfkc", "nfkd"] | None,
        Option(
            metavar="FORM", case_sensitive=False, help="Put text in nfc, nfd, nfkc or nfkd.", rich_help_panel=_TUNING
        ),
    ] = None,
    lowercase: Annotated[bool, Option("--lowercase", help="Put text in lower case.", rich_help_panel=_TUNING)] = False,
    special_tokens: Annotated[
        list[str] | None,
        Option("--special-token", metavar="TOKEN", help="Adds one. Repeat it for several.", rich_help_panel=_SPECIAL),
    ] = None,
    bos_token: Annotated[str | None, Option(metavar="TOKEN", help="The start token.", rich_help_panel=_SPECIAL)] = None,
    eos_token: Annotated[str | None, Option(metavar="TOKEN", help="The end token.", rich_help_panel=_SPECIAL)] = None,
    pad_token: Annotated[
        str | None, Option(metavar="TOKEN", help="The padding token.", rich_help_panel=_SPECIAL)
    ] = None,
    unk_token: Annotated[
        str | None, Option(metavar="TOKEN", help="The unknown token.", rich_help_panel=_SPECIAL)
    ] = None,
    frame: Annotated[
        bool, Option("--frame", help="Model input gets the start and end tokens.", rich_help_panel=_SPECIAL)
    ] = False,
) -> None:
    """Learn a tokenizer from your own text.

    Examples:
      tokenwerk train corpus/ --vocab-size 32768 -o tokenizer.json
      tokenwerk train mails.jsonl --field body --model unigram -n 8000 -o mails/
    """
    if vocab_size is None and merges is None:
        raise ValueError("Say how large the vocabulary is to be, with --vocab-size or --merges.")
    if pattern is not None and model != "bpe":
        raise ValueError(f"--pattern is for --model bpe, and {model} has its own way to split. Leave it out.")
    coverage = None
    if character_coverage is not None:
        coverage = float(read_share("--character-coverage", character_coverage, may_be_one=True))
    ending = os.path.splitext(out)[1].lower()
    is_more_than_ranks = model != "bpe" or normalization or lowercase or frame
    if ending in UNWRITTEN_ENDINGS or (ending == ".tiktoken" and is_more_than_ranks):
        raise ValueError(f"This tokenizer could not be saved as {out}. Name a .json file or a folder.")
    saving.check(out, force)
    sources = inputs.sources(None, [*(files or []), *(paths or [])], encoding)
    for source in sources:
        if source.has_suffix(".zst", ".zstd") and not _library_reads(source, field):
            raise ValueError(
                f"{source.name}: zstd is read only as UTF-8, and with --field only under a name such as "
                "data.jsonl.zst. Rename the file, or decompress it."
            )
    items = _items(sources, field)
    tokenizer = _training.train(
        # A list of files lets the progress bar know its total.
        list(items) if all(_library_reads(source, field) for source in sources) else items,
        vocab_size,
        model,
        "cl100k" if pattern is None else pattern,
        special_tokens or (),
        merges=merges,
        min_frequency=min_frequency,
        max_token_length=max_token_length,
        max_word_length=max_word_length,
        character_coverage=coverage,
        normalization=normalization,
        lowercase=lowercase,
        bos_token=bos_token,
        eos_token=eos_token,
        pad_token=pad_token,
        unk_token=unk_token,
        frame=frame,
        field=DEFAULT_FIELD if field is None else field,
        threads=threads,
        name=os.path.basename(os.path.abspath(out)),
    )
    saving.save(tokenizer, out, None, as_json)


def _library_reads(source: Source, field: str | None) -> bool:
    """The library reads files on all cores, but only as UTF-8, and knows JSON Lines only by the file's name."""
    is_known = field is None or _native.is_json_lines(source.name)
    return inputs.is_utf8(source.encoding) and is_known and (source.file is not None or _can_reopen_standard_input())


def _can_reopen_standard_input() -> bool:
    """Whether opening it by name gives the same bytes. Windows has no such name, and a socket cannot be opened."""
    if not os.access(_STANDARD_INPUT, os.R_OK):
        return False
    mode = os.fstat(0).st_mode
    if stat.S_ISREG(mode):
        return os.lseek(0, 0, os.SEEK_CUR) == 0
    # On Linux, a pipe that has a name on disk would wait for a new writer.
    return stat.S_ISFIFO(mode) and not (sys.platform == "linux" and os.path.exists(os.path.realpath(_STANDARD_INPUT)))


def _items(sources: Sequence[Source], field: str | None) -> Iterator[str | Path]:
    for source in sources:
        if _library_reads(source, field):
            yield Path(source.file or _STANDARD_INPUT)
        elif _native.is_json_lines(source.name):
            yield from (text for _, text in source.records(field))
        else:
            yield from (text for _, text in source.documents(field, plain=False))
