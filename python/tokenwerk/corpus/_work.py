"""Does one unit of work, on this machine or in a Ray task."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from itertools import chain, count

from .. import _native
from .._errors import Error, Keyword
from .._results import LeftOut
from .._texts import parquet
from .._texts.files import TextFile
from ._folder import Folder
from ._format import ARRAYS, CHAT_ARRAYS, Json, array_path, shard_name
from ._plan import Options, Part, Unit

# The manifest lists each skipped record, and is held in memory.
SKIPPED_RECORDS = 1_000_000
TOO_MANY_SKIPPED = f"More than {SKIPPED_RECORDS:,} records are bad, which is the most that can be skipped"

Advance = Callable[[int], None]


def dtype_of(engine: _native.Engine) -> str:
    return "uint16" if engine.max_id() < 1 << 16 else "uint32"


def do_unit(
    engine: _native.Engine, options: Options, folder: Folder, unit: Unit, threads: int, advance: Advance
) -> list[Json]:
    """Writes the unit's shards that are not finished yet, and gives the receipts of all of them."""
    return _Work(engine, options, folder, unit, threads, advance).run()


class _Work:
    def __init__(
        self, engine: _native.Engine, options: Options, folder: Folder, unit: Unit, threads: int, advance: Advance
    ) -> None:
        self.engine, self.options, self.folder, self.unit, self.threads = engine, options, folder, unit, threads
        self.report, self.size, self.done = advance, unit.size, 0
        self.chats = options.chat.compiled(engine) if options.chat else None
        self.arrays = CHAT_ARRAYS if self.chats else ARRAYS
        # A reader stays open from shard to shard, since a compressed file can only be read from its start.
        self.reader: _native.RecordReader | None = None
        # What the reader of each input has passed over, if that is a document. A reader always goes through such a file
        # from its start, even on resuming, so the lists are whole by the unit's last shard.
        self.bad: dict[int, list[tuple[int, int, str]]] = {}
        self.left_out: dict[int, list[LeftOut]] = {}

    def run(self) -> list[Json]:
        self.folder.check_shared()
        receipts, position = [], (self.unit.parts[0].start, 0)
        for number in count():
            name = shard_name(self.unit.number, number)
            if receipt := self.folder.receipt(name, dtype_of(self.engine)):
                self.reader = None
                self.advance(max(0, receipt["done"] - self.done))
            else:
                receipt = self.write_shard(name, position)
            receipts.append(receipt)
            if receipt["next"] is None:
                break
            position = receipt["next"], receipt["lines"]
        self.advance(self.size)
        return receipts

    def advance(self, more: int) -> None:
        more = min(more, self.size - self.done)
        self.done += more
        self.report(more)

    def write_shard(self, name: str, position: tuple[int, int]) -> Json:
        with self.folder.drafts(len(self.arrays)) as drafts:
            packer = _native.Packer(
                self.engine,
                drafts[: len(ARRAYS)],
                self.advance,
                chats=(self.chats, drafts[-1]) if self.chats else None,
                frame=(self.options.bos_id, self.options.eos_id),
                narrow=dtype_of(self.engine) == "uint16",
                may_skip=SKIPPED_RECORDS if self.options.skip_bad else 0,
                threads=min(self.threads, _native.cores()),
            )
            with closing(packer):
                following, lines = self.fill(packer, position)
                tokens, sources, skipped, unmarked, checksums = packer.finish()
            for part in self.unit.parts:
                part.file.check_unchanged()
            if sources:
                for draft, array in zip(drafts, self.arrays, strict=True):
                    draft.replace(array_path(self.folder.path, name, array))
        shard = {
            "name": name,
            "documents": sum(documents for _, documents in sources),
            "tokens": tokens,
            "crc32": {array: f"{crc:08x}" for array, crc in zip(self.arrays, checksums, strict=True)},
            "sources": [{"input": input, "documents": documents} for input, documents in sources],
            **({"unmarked": unmarked} if self.chats else {}),
        }
        if following is None:
            skipped = sorted([*skipped, *chain.from_iterable(self.bad.values())])
        listed = [{"input": input, "record": record, "reason": reason} for input, record, reason in skipped]
        receipt = {"shard": shard, "skipped": listed, "next": following, "lines": lines, "done": self.done}
        if following is None and any(self.left_out.values()):
            receipt["left_out_parts"] = [
                {"input": input, "name": _stored_name(path, reason), "reason": reason}
                for input, parts in self.left_out.items()
                for path, reason in parts
            ]
        self.folder.write_receipt(receipt)
        return receipt

    def fill(self, packer: _native.Packer, position: tuple[int, int]) -> tuple[int | None, int]:
        """Gives the offset at which the unit's next shard begins, if it has one, and the lines read up to there."""
        part, *others = parts = self.unit.parts
        if part.file.format == "parquet":
            for part in parts:
                self.add_parquet(packer, part)
            return None, 0
        if others:
            self.stop_at(packer.add_files([(part.input, self.read(part)) for part in parts], None))
            return None, 0
        self.reader = self.reader or self.read(part, position)
        self.stop_at(packer.add_files([(part.input, self.reader)], part.end or position[0] + self.options.shard_bytes))
        offset, lines = self.reader.position() or (None, 0)
        return offset if part.end is None else None, lines

    def add_parquet(self, packer: _native.Packer, part: Part) -> None:
        if self.chats:
            with parquet.records(part.file.path, self.chats.reads, part.start, part.end) as reader:
                self.stop_at(packer.add_files([(part.input, reader)], None))
            return
        with closing(parquet.runs(part.file.path, self.options.field, part.start, part.end)) as runs:
            for rows_before, run in runs:
                self.stop_at(packer.add_column(part.input, rows_before, run))

    def read(self, part: Part, position: tuple[int, int] = (0, 0)) -> _native.RecordReader:
        whole_records = _native.Layout.json_records if part.file.format == "json" else _native.Layout.lines
        bad = self.bad[part.input] = []
        left_out = self.left_out[part.input] = []
        file = self.open(part)._replace(on_left_out=left_out.append)

        def on_bad(record: int, error: Error) -> None:
            if not self.options.skip_bad or len(bad) == SKIPPED_RECORDS:
                self.stop_at((part.input, record, error))
            bad.append((part.input, record, error.reason()))

        return file.reader(position, whole_records() if self.chats else None, on_bad)

    def open(self, part: Part) -> TextFile:
        return part.file.opened(self.options.field, self.options.separator)

    def stop_at(self, bad: tuple[int, int, Error] | None) -> None:
        """Raises the error of the bad record that has stopped the packer, if one has."""
        if bad is None:
            return
        input, record, error = bad
        part = next(part for part in self.unit.parts if part.input == input)
        file = self.open(part)
        if self.options.skip_bad:
            error.advise(f". {TOO_MANY_SKIPPED}")
        else:
            error.advise(". With ", Keyword("skip_bad=True"), ", such records are listed instead")
        is_later_part = part.start and file.format != "parquet"
        raise file.locate(error, record + (_lines_before(file, part.start) if is_later_part else 0))


def _stored_name(path: str, reason: str) -> str:
    """A manifest is shared along with its corpus, and an attachment's name can say as much as the mail."""
    name = path.rpartition("/")[2]
    return f"*{os.path.splitext(name)[1][:6]}" if reason.startswith("it is an attachment") else name


def _lines_before(file: TextFile, offset: int) -> int:
    """A unit counts lines from its own start, since it does not wait for those before it."""
    reader = file.reader(layout=_native.Layout.lines())
    while reader.next_pieces(offset) is not None:
        pass
    _, lines = reader.position() or (0, 0)
    return lines
