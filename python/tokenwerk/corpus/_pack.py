"""From files to a finished corpus."""

from __future__ import annotations

import datetime
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

from .. import _arguments
from .._arguments import StrPath, whole
from .._errors import ArgumentError, Keyword, LimitError
from .._texts.formats import Format, Reading
from .._texts.reading import listed
from .._texts.walker import Walker
from .._tokenizer import Tokenizer
from . import _chats, _cluster, _local, _ray_connection
from ._folder import Folder
from ._format import Json, load_manifest
from ._inputs import find_inputs
from ._manifest import assemble, describe_job, difference
from ._plan import Options, Unit, plan
from ._progress import Progress, reporting
from ._read import Corpus, as_tokenizer
from ._work import SKIPPED_RECORDS, TOO_MANY_SKIPPED, dtype_of


def pack(
    paths: StrPath | Iterable[StrPath],
    out: StrPath,
    tokenizer: Tokenizer | StrPath,
    *,
    format: Format | None = None,
    field: str | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
    exclude: str | Iterable[str] = (),
    gitignore: bool = False,
    extract: bool = False,
    chat: bool = False,
    chat_template: str | None = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
    allow_loss: bool = False,
    date: datetime.date | str | None = None,
    bos: bool | int | str | None = False,
    eos: bool | int | str | None = False,
    skip_bad: bool = False,
    shard_bytes: int = 256 << 20,
    overwrite: bool = False,
    threads: int | None = None,
    ray: bool | str = False,
    progress: bool | Progress = False,
) -> Corpus:
    """Tokenizes the documents in these files, folders or globs into shards in the folder `out`.

    The same call resumes a run that was cut short. The output does not depend on `threads` or `ray`.

    Args:
        paths: Files, folders and globs. They are [read](files.md) as by `read_texts`, but a .json file always holds
            records.
        out: The folder to write, or to resume.
        tokenizer: A tokenizer, or a source that `get_tokenizer` takes.
        format: As for `read_texts`.
        field: As for `read_texts`. For chats, the field with the messages: by default `messages` or `conversations`.
        separator: As for `read_texts`.
        encoding: As for `read_texts`.
        exclude: As for `read_texts`.
        gitignore: As for `read_texts`.
        extract: As for `read_texts`.
        chat: Whether each record is [a chat](fine-tuning.md), which is stored with the mask that `prepare_chat` gives.
        chat_template: As for `encode_chat`.
        chat_template_kwargs: Variables for the template. One that it does not read is refused.
        allow_loss: As for `encode_chat`.
        date: The day that a template takes for today, as a date or as in "2025-01-31". By default, the day on which
            the run began.
        bos: A token before each document: `True` for the tokenizer's own, an ID, or a spelling. A chat that has it
            there gets no second one.
        eos: The same, after each document.
        skip_bad: Whether to list bad records in the manifest. Otherwise the first one stops the run.
        shard_bytes: About how much input makes one shard. A shard holds whole documents.
        overwrite: Whether to discard what an earlier run left in `out`. A folder that is no corpus is never touched.
        threads: By default all cores, or one for each Ray task.
        ray: `True` for the cluster that `ray.init()` finds, or else a new one on this machine. Or a cluster's address.
        progress: `True` for a bar on standard error, or a function that takes the bytes done and their total.

    Raises:
        InputError: A file or a record cannot be read.
        TemplateError: The template refuses a chat.
        ArgumentError: `out` holds another run.
        FileExistsError: `out` is in use by another run, or is no corpus.
    """
    threads = None if threads is None else whole("threads", threads, least=1)
    shard_bytes = whole("shard_bytes", _arguments.size("shard_bytes", shard_bytes, least=1), most=1 << 60)
    out = _arguments.path("out", out)
    tokenizer, folder = as_tokenizer(tokenizer), Folder(Path(out).absolute())
    frame = _token_id(tokenizer, "bos", bos, tokenizer.bos_id), _token_id(tokenizer, "eos", eos, tokenizer.eos_id)
    reading = Reading(field, format, encoding, separator, prefers="records", extract=bool(extract))
    chat_options = None
    if chat:
        chat_options = _chats.checked(tokenizer, reading, chat_template, chat_template_kwargs, allow_loss, date)
        # With a field named, a file of records is recognised under any name.
        reading = reading._replace(field="messages" if field is None else field)
    else:
        _chats.refuse_options(
            chat_template=chat_template, chat_template_kwargs=chat_template_kwargs, allow_loss=allow_loss, date=date
        )
    walker = Walker(reading, exclude, gitignore, output=out)
    options = Options(walker.reading.text_field, separator, *frame, bool(skip_bad), shard_bytes, chat_options)
    inputs = find_inputs(walker, listed(paths))
    if chat_options:
        _chats.check_inputs(inputs)
    units = plan(inputs, options, chat_options.compiled(tokenizer._engine) if chat_options else None)
    job = describe_job(folder.path, tokenizer, dtype_of(tokenizer._engine), options, inputs, walker.left_out)

    connection = _on_cluster(ray, threads) if ray else nullcontext()
    with connection, folder.claimed():
        if overwrite:
            folder.clear()
        if chat_options and chat_options.date and date is None:
            chat_options = chat_options.on_the_day_of(folder.earlier_job())
            options, job["chat"] = options._replace(chat=chat_options), chat_options.described()
        if manifest := load_manifest(folder.path):
            _refuse_change(folder, manifest, job)
            Corpus(folder.path, manifest).verify()
            # A file that is no text may have come or gone since. That changes only the list.
            if manifest.get("left_out", []) != (left_out := job.get("left_out", [])):
                manifest["left_out"] = left_out
                folder.write_manifest(manifest)
            return Corpus(folder.path, manifest)
        _begin_or_resume(folder, job, units)
        run = _cluster.run if ray else _local.run
        receipts, skipped = {}, 0
        with (
            reporting(progress, sum(unit.size for unit in units)) as advance,
            closing(run(tokenizer, options, folder, units, threads, advance)) as finished,
        ):
            for number, own in finished:
                receipts[number] = own
                skipped += sum(len(receipt["skipped"]) for receipt in own)
                if skipped > SKIPPED_RECORDS:
                    raise LimitError(f"{TOO_MANY_SKIPPED}; check the field and the format", limit=SKIPPED_RECORDS)
        manifest = assemble(job, units, receipts)
        folder.write_manifest(manifest)
    return Corpus(folder.path, manifest)


@contextmanager
def _on_cluster(ray: Literal[True] | str, threads: int | None) -> Iterator[None]:
    with _ray_connection.connected(None if ray is True else ray):
        _cluster.check_cpus(threads)
        yield


def _token_id(tokenizer: Tokenizer, option: str, choice: bool | int | str | None, own: int | None) -> int | None:
    if choice is None or choice is False:
        return None
    if choice is True:
        if own is None:
            raise ArgumentError(
                f"{tokenizer.name!r} has no {option} token of its own; give ", Keyword(option), " an ID or a spelling"
            )
        return own
    try:
        id_ = _id_of_spelling(tokenizer, choice) if isinstance(choice, str) else whole(option, choice, None)
        tokenizer.decode_single_token_bytes(id_)
    except (KeyError, OverflowError):
        raise ArgumentError(Keyword(option), f" is {choice!r}, which is not a token of {tokenizer.name!r}") from None
    return id_


def _id_of_spelling(tokenizer: Tokenizer, spelling: str) -> int:
    """The vocabulary's own spelling comes first: BERT's "the" is a word, while the bytes "the" are those of "##the"."""
    # A byte-level vocabulary spells the byte 0xE9 as "é", and whoever types that means the letter.
    is_byte_spelling = not spelling.isascii() and tokenizer.token_to_id("Ġ") is not None
    id_ = None if is_byte_spelling else tokenizer.token_to_id(spelling)
    return tokenizer.encode_single_token(spelling) if id_ is None else id_


def _begin_or_resume(folder: Folder, job: Json, units: list[Unit]) -> None:
    division = repr([[(part.input, part.start, part.end) for part in unit.parts] for unit in units])
    job = {**job, "plan": hashlib.sha256(division.encode()).hexdigest()}
    if earlier := folder.begun_job():
        # Shards that were finished without skipping are the same with it.
        earlier["options"]["skip_bad"] |= job["options"]["skip_bad"]
        _refuse_change(folder, earlier, job)
    else:
        folder.clear()
    folder.begin(job)


def _refuse_change(folder: Folder, earlier: Json, job: Json) -> None:
    if reason := difference(folder.path, earlier, job):
        raise ArgumentError(
            f"{str(folder.path)!r} holds another run: {reason}. Choose another folder, or pass ",
            Keyword("overwrite=True"),
        )
