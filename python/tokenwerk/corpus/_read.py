"""Random access to a packed corpus."""

from __future__ import annotations

import errno
import hashlib
import json
import operator
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from .. import _arguments
from .._arguments import StrPath, wrong_type
from .._errors import ArgumentError, InputError, Keyword
from .._results import LeftOut
from .._sources import get_tokenizer
from .._tokenizer import Tokenizer
from . import _export
from ._export import ExportFormat
from ._format import MANIFEST, UNFINISHED, Json, load_manifest, no_masks
from ._paths import absolute_path
from ._shard_files import ShardFiles, Stamp, document
from ._windows import Windows

Ids = NDArray[np.unsignedinteger[Any]]


class Source(NamedTuple):
    """Where a document came from.

    Attributes:
        path: The file's absolute path.
        record: The line, the row or the element of a JSON array at which it begins, counted from 1.
    """

    path: str
    record: int


class Skipped(NamedTuple):
    """A bad record that was left out.

    Attributes:
        path: As in `Source`.
        record: As in `Source`.
        reason: What is wrong with it. This quotes no part of the record.
    """

    path: str
    record: int
    reason: str


class Shard:
    """Consecutive documents. Document `i` of the shard is `ids[offsets[i]:offsets[i + 1]]`.

    Attributes:
        name: The start of its files' names.
        documents: How many it has.
        tokens: How many IDs it has.
    """

    def __init__(self, entry: Json, load: Callable[[str, str], NDArray[Any]]) -> None:
        self.name: str = entry["name"]
        self.documents: int = entry["documents"]
        self.tokens: int = entry["tokens"]
        self._load, self._has_mask = load, "mask" in entry["crc32"]

    def __repr__(self) -> str:
        return f"<Shard {self.name}: {self.documents:,} documents, {self.tokens:,} tokens>"

    @property
    def ids(self) -> Ids:
        """The IDs of all its documents, end to end."""
        return self._load(self.name, "ids")

    @property
    def offsets(self) -> NDArray[np.int64]:
        """Where each document begins, and last where they all end."""
        return self._load(self.name, "offsets")

    @property
    def mask(self) -> NDArray[np.bool_]:
        """In a corpus of chats, whether the assistant wrote each of `ids`."""
        if not self._has_mask:
            raise no_masks()
        return self._load(self.name, "mask")


class Corpus(Sequence[Ids]):
    """A sequence of documents, each a read-only, memory-mapped array of IDs. `read` and `pack` make one.

    Its pickle holds only its path and a digest of its manifest, so a data loader's workers can share it.

    Attributes:
        folder: Where it lies.
        manifest: Its manifest, parsed.
        fingerprint: That of the tokenizer which made it.
        dtype: The type of the IDs.
        tokens: The number of IDs in all.
        has_masks: Whether it is a corpus of chats.
        shards: Its `Shard`s, in order.
    """

    def __init__(self, folder: Path, manifest: Json, verify: bool = True) -> None:
        self.folder = folder
        self.manifest = manifest
        self._verifies = verify
        try:
            self._files = ShardFiles(folder, manifest, verify)
            self.fingerprint: str = manifest["tokenizer"]["fingerprint"]
            self.dtype: np.dtype[Any] = np.dtype(manifest["dtype"])
            self.tokens: int = manifest["tokens"]
            self.has_masks = "chat" in manifest
            self.shards = [Shard(shard, self._files.load) for shard in manifest["shards"]]
            sources = [source for shard in manifest["shards"] for source in shard["sources"]]
            real_folder = os.path.realpath(folder)
            self._inputs = [absolute_path(real_folder, file["path"]) for file in manifest["inputs"]]
            self._paths: list[str] = [self._inputs[source["input"]] for source in sources]
            self._source_starts = [0, *accumulate(source["documents"] for source in sources)]
        except (LookupError, TypeError) as error:
            raise _fault(folder / MANIFEST, f"is damaged ({error!r}); copy it again") from None
        self._shard_starts = [0, *accumulate(shard.documents for shard in self.shards)]

    def __repr__(self) -> str:
        return f"<Corpus {str(self.folder)!r}: {len(self):,} documents, {self.tokens:,} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        # A data loader's workers map the files for themselves.
        return _reopen, (self.folder, self._digest, self._verifies)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(json.dumps(self.manifest, sort_keys=True).encode()).hexdigest()

    def __len__(self) -> int:
        return self._shard_starts[-1]

    @overload
    def __getitem__(self, index: SupportsIndex) -> Ids: ...
    @overload
    def __getitem__(self, index: slice) -> list[Ids]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Ids | list[Ids]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        shard, start, end = self._range(index)
        return document(shard.ids, start, end)

    def __iter__(self) -> Iterator[Ids]:
        for shard in self.shards:
            ids = shard.ids
            yield from (document(ids, start, end) for start, end in pairwise(shard.offsets))

    def mask(self, index: SupportsIndex) -> NDArray[np.bool_]:
        """Whether the assistant wrote each token of a chat, as a read-only array. A corpus of texts has none.

        Args:
            index: The document's.
        """
        shard, start, end = self._range(index)
        return document(shard.mask, start, end)

    def windows(self, length: int) -> Windows:
        """All documents end to end, cut into arrays of one length with no overlap. The short rest is left out.

        Args:
            length: The number of IDs in each.

        Raises:
            ArgumentError: No token stands between the documents.
        """
        length = _arguments.size("length", length, least=1)
        self._refuse_unmarked("windows")
        return Windows(self, length)

    def export(self, path: StrPath, format: ExportFormat = "megatron", *, overwrite: bool = False) -> list[Path]:
        """Writes the corpus in [a trainer's format](training-runs.md#exports), and gives the paths of the files.

        It checks every checksum, and writes all of the files or none.

        Args:
            path: The file to write. For Megatron, the prefix to which `.bin` and `.idx` are added.
            format: `"megatron"`, `"flat"` for bare IDs of the corpus's `dtype`, or `"parquet"`. The first two put the
                masks of chats in files of their own, beside the IDs.
            overwrite: Whether to replace an earlier export.

        Raises:
            ArgumentError: The corpus is empty, or the file is to be flat and no token stands between the documents.
            FileExistsError: One of the files exists.
        """
        if format == "flat":
            self._refuse_unmarked("a flat file")
        source = _export.Source(self.folder, self.manifest, self._files)
        return _export.export(source, _arguments.path("path", path), format, bool(overwrite))

    def source(self, index: SupportsIndex) -> Source:
        """The file and the record that a document came from.

        Args:
            index: The document's.
        """
        index = self._checked(index)
        number, within = self._locate(index)
        shard = self.manifest["shards"][number]
        record = shard["record_base"] + int(self._files.load(shard["name"], "records")[within])
        return Source(self._paths[bisect_right(self._source_starts, index) - 1], record)

    @property
    def skipped(self) -> list[Skipped]:
        """The bad records that `skip_bad` left out."""
        return [Skipped(self._inputs[bad["input"]], bad["record"], bad["reason"]) for bad in self.manifest["skipped"]]

    @property
    def left_out(self) -> list[LeftOut]:
        """The files that were found among the inputs and not packed, such as images, and then such parts of files."""
        real_folder, listed = os.path.realpath(self.folder), self.manifest.get("left_out", [])
        files = [LeftOut(absolute_path(real_folder, file["path"]), file["reason"]) for file in listed]
        parts = self.manifest.get("left_out_parts", [])
        return files + [LeftOut(f"{self._inputs[part['input']]}/{part['name']}", part["reason"]) for part in parts]

    def verify(self) -> None:
        """Reads every file now, and raises `InputError` at the first whose checksum is wrong."""
        self._files.verify()

    def _refuse_unmarked(self, result: str) -> None:
        if self.has_masks:
            is_marked = not any(shard["unmarked"] for shard in self.manifest["shards"])
        else:
            is_marked = any(self.manifest["options"][token] is not None for token in ("bos_id", "eos_id"))
        if len(self) > 1 and not is_marked:
            raise ArgumentError(
                f"{str(self.folder)!r} has no token between its documents, so from {result} a model would never learn"
                " where one ends. Pack it again with ",
                Keyword("eos="),
            )

    def _range(self, index: SupportsIndex) -> tuple[Shard, int, int]:
        number, within = self._locate(self._checked(index))
        start, end = self.shards[number].offsets[within : within + 2].tolist()
        return self.shards[number], start, end

    def _checked(self, index: SupportsIndex) -> int:
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no document {index} among {len(self)}")
        return index % len(self)

    def _locate(self, index: int) -> tuple[int, int]:
        number = bisect_right(self._shard_starts, index) - 1
        return number, index - self._shard_starts[number]


def as_tokenizer(tokenizer: Tokenizer | StrPath) -> Tokenizer:
    if not isinstance(tokenizer, Tokenizer | str | os.PathLike):
        raise wrong_type("tokenizer", tokenizer, "a Tokenizer, or a source for get_tokenizer")
    return tokenizer if isinstance(tokenizer, Tokenizer) else get_tokenizer(tokenizer)


def read(out: StrPath, tokenizer: Tokenizer | StrPath | None = None, *, verify: bool = True) -> Corpus:
    """Opens what `pack` wrote.

    Args:
        out: The folder.
        tokenizer: If it is given, a corpus that was packed with another is refused.
        verify: Whether to read each file whole at its first use, to check its checksum. Without that, a damaged file is
            served as it is.
    """
    folder = Path(out).absolute()
    stamp = Stamp.of(folder / MANIFEST)
    manifest = load_manifest(folder)
    if manifest is None:
        if (folder / MANIFEST).exists():
            raise _fault(folder / MANIFEST, "is damaged, or is not the manifest of a packed corpus")
        if (folder / UNFINISHED).exists():
            raise _fault(folder, "is unfinished; run the same pack again to complete it")
        raise FileNotFoundError(errno.ENOENT, "No packed corpus", str(folder))
    corpus = Corpus(folder, manifest, verify)
    # A run that overwrites begins with the manifest. If that is untouched, the files just seen are the ones it lists.
    if Stamp.of(folder / MANIFEST) != stamp:
        raise _fault(folder, "was packed anew while it was being opened; read it again")
    if tokenizer is not None and (given := as_tokenizer(tokenizer)).fingerprint != corpus.fingerprint:
        raise ArgumentError(
            f"{str(folder)!r} was packed with a different tokenizer: {manifest['tokenizer'].get('name')!r}"
            f" ({corpus.fingerprint}), not {given.name!r} ({given.fingerprint})"
        )
    return corpus


def _reopen(folder: Path, digest: str, verify: bool) -> Corpus:
    """Pickles name this function. Those of corpora from before version 2 of the format name `read`."""
    corpus = read(folder, verify=verify)
    if corpus._digest != digest:
        raise _fault(folder, "was packed anew since this corpus was opened; read it again")
    return corpus


def _fault(path: Path, problem: str) -> InputError:
    return InputError(f"{str(path)!r} {problem}", path=str(path))
