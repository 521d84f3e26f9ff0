"""From files to a finished corpus."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Literal

from .. import _native
from .._figures import whole
from .._tokenizer import Tokenizer
from . import _cluster, _local, _ray_connection
from ._folder import Folder
from ._format import Json, load_manifest
from ._inputs import Format, Input, StrPath, find_inputs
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
        format: "text", "jsonl" or "parquet". By default, each file's name says which.
        field: The field of JSON Lines, or the column of Parquet, that holds the text. By default, "text".
        separator: Cuts text files into documents. Without it, each is one document.
        bos, eos: A token before and after each document: `True` for the tokenizer's own, an ID, or a spelling.
        skip_bad: Lists bad records in the manifest instead of stopping at the first.
        shard_bytes: About how much input makes one shard.
        overwrite: Discards what an earlier run left in `out`. A folder that is not a corpus is never touched.
        threads: By default all cores, or one for each Ray task.
        ray: `True` for the cluster that `ray.init()` finds, or else a new one on this machine; or a cluster's address.
        progress: `True` for a bar on standard error, or a function that is called with bytes done and in all.
    """
    threads = None if threads is None else whole("threads", threads, least=1)
    tokenizer, folder = as_tokenizer(tokenizer), Folder(Path(out).absolute())
    frame = _token_id(tokenizer, "bos", bos, tokenizer.bos_id), _token_id(tokenizer, "eos", eos, tokenizer.eos_id)
    options = Options(
        "text" if field is None else field, separator, *frame, bool(skip_bad), operator.index(shard_bytes)
    )
    inputs = find_inputs(paths, format, out)
    _check(options, inputs, names_field=field is not None)
    units = plan(inputs, options)
    dtype = dtype_of(tokenizer._engine)
    job = describe_job(folder.path, tokenizer.name, tokenizer.fingerprint, dtype, options, inputs)

    connection = _on_cluster(ray, threads) if ray else nullcontext()
    with connection, folder.claimed():
        if overwrite:
            folder.clear()
        if manifest := load_manifest(folder.path):
            _refuse_change(folder, manifest, job)
            corpus = Corpus(folder.path, manifest)
            corpus.verify()
            return corpus
        _begin_or_resume(folder, job, units)
        run = _cluster.run if ray else _local.run
        receipts, skipped = {}, 0
        with (
            reporting(progress, sum(unit.size for unit in units)) as advance,
            closing(run(tokenizer._engine, options, folder, units, threads, advance)) as finished,
        ):
            for number, own in finished:
                receipts[number] = own
                skipped += sum(len(receipt["skipped"]) for receipt in own)
                if skipped > SKIPPED_RECORDS:
                    raise ValueError(f"{TOO_MANY_SKIPPED}; check the field and the format")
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
            raise ValueError(f"{tokenizer.name!r} has no {option} token of its own; give {option} an ID or a spelling")
        return own
    try:
        id_ = _id_of_spelling(tokenizer, choice) if isinstance(choice, str) else operator.index(choice)
        tokenizer.decode_single_token_bytes(id_)
    except (KeyError, OverflowError):
        raise ValueError(f"{option} is {choice!r}, which is not a token of {tokenizer.name!r}") from None
    return id_


def _id_of_spelling(tokenizer: Tokenizer, spelling: str) -> int:
    """The vocabulary's own spelling comes first: BERT's "the" is a word, while the bytes "the" are those of "##the"."""
    # A byte-level vocabulary spells the byte 0xE9 as "é", and whoever types that means the letter.
    is_byte_spelling = not spelling.isascii() and tokenizer.token_to_id("Ġ") is not None
    id_ = None if is_byte_spelling else tokenizer.token_to_id(spelling)
    return tokenizer.encode_single_token(spelling) if id_ is None else id_


def _check(options: Options, inputs: list[Input], *, names_field: bool) -> None:
    if not 1 <= options.shard_bytes <= 1 << 60:
        raise ValueError(f"shard_bytes is {options.shard_bytes}; pass 1 to 2**60")
    _native.Layout.text(options.separator)
    formats = {file.format for file in inputs}
    if options.separator is not None and "text" not in formats:
        raise ValueError("a separator cuts text files, and no input is one; leave it out, or set the format to text")
    if names_field and formats == {"text"}:
        raise ValueError("a field is named, but no input's name ends in .jsonl or .parquet; set the format")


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
        raise ValueError(f"{str(folder.path)!r} holds another run: {reason}. Choose another folder, or overwrite it.")
