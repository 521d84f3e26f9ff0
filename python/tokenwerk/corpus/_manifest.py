"""What a corpus is made from, how that differs from an earlier run, and the manifest of the result."""

from __future__ import annotations

import os
from itertools import zip_longest
from pathlib import Path

from .._results import LeftOut
from .._tokenizer import Tokenizer
from . import _chats
from ._format import FORMAT, VERSION, Json
from ._inputs import Input, absolute
from ._paths import absolute_path, stored_paths
from ._plan import Options, Unit


def describe_job(
    folder: Path, tokenizer: Tokenizer, dtype: str, options: Options, inputs: list[Input], left_out: list[LeftOut]
) -> Json:
    paths = stored_paths(folder, [file.path for file in inputs])
    unread_paths = stored_paths(folder, [absolute(file.path) for file in left_out])
    unread = [file._replace(path=path)._asdict() for file, path in zip(left_out, unread_paths, strict=True)]
    # A fingerprint does not show these, but they decide whether a document's text becomes such a token.
    markers = {"turn_markers": found} if (found := tokenizer._engine.turn_markers()) else {}
    return {
        "format": FORMAT,
        "version": VERSION,
        "tokenizer": {"name": tokenizer.name, "fingerprint": tokenizer.fingerprint, **markers},
        "dtype": dtype,
        "options": {name: value for name, value in options._asdict().items() if name != "chat"},
        **({"chat": options.chat.described()} if options.chat else {}),
        "inputs": [_entry(file._replace(path=path)) for file, path in zip(inputs, paths, strict=True)],
        **({"left_out": unread} if unread else {}),
    }


def _entry(file: Input) -> Json:
    """A file of UTF-8 states no encoding."""
    return {key: value for key, value in file._asdict().items() if (key, value) != ("encoding", "utf-8")}


def difference(folder: Path, earlier: Json, job: Json) -> str | None:
    """The first reason why the two would not give the same output."""
    if earlier["tokenizer"]["fingerprint"] != job["tokenizer"]["fingerprint"]:
        return f"the tokenizer was {earlier['tokenizer']['name']!r}, which has another fingerprint"
    before, now = (list(each["tokenizer"].get("turn_markers", ())) for each in (earlier, job))
    if before != now:
        return f"the turn markers that stay text were {before} and are now {now}"
    if reason := _chats.difference(earlier.get("chat"), job.get("chat")):
        return reason
    for option, value in job["options"].items():
        if earlier["options"].get(option) != value:
            return f"the option {option} was {earlier['options'].get(option)!r} and is now {value!r}"
    real_folder = os.path.realpath(folder)
    for before, now in zip_longest(earlier["inputs"], job["inputs"]):
        paths = [absolute_path(real_folder, file["path"]) for file in (now, before) if file]
        # Links can give one file several paths.
        if len(paths) == 1 or (paths[0] != paths[1] and os.path.realpath(paths[0]) != os.path.realpath(paths[1])):
            return f"the list of inputs differs at {paths[0]!r}"
        if before != {**now, "path": before["path"]}:
            return f"the input {paths[0]!r} has changed in size, time, format or encoding"
    if earlier.get("plan") != job.get("plan"):
        return "another version of tokenwerk divided the work"
    return None


def assemble(job: Json, units: list[Unit], receipts: dict[int, list[Json]]) -> Json:
    shards, skipped = [], []
    base = 0
    for unit in units:
        # A unit in the middle of a file of lines counts them from its own start.
        if unit.parts[0].start == 0:
            base = 0
        for receipt in receipts[unit.number]:
            for bad in receipt["skipped"]:
                bad["record"] += base
            skipped += receipt["skipped"]
            if receipt["shard"]["documents"]:
                shards.append({**receipt["shard"], "record_base": base})
        base += receipts[unit.number][-1]["lines"]
    documents, tokens = (sum(shard[count] for shard in shards) for count in ("documents", "tokens"))
    counts = {"documents": documents, "tokens": tokens, "skipped_records": len(skipped)}
    parts = [part for unit in units for part in receipts[unit.number][-1].get("left_out_parts", ())]
    return {**job, **counts, "shards": shards, "skipped": skipped, **({"left_out_parts": parts} if parts else {})}
