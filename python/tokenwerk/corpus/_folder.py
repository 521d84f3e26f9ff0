"""The output folder: whose it is, what was finished in it, and how files come into place."""

from __future__ import annotations

import errno
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._files.storage import DRAFT_ENDING, sync_folder, write_atomically
from ._format import ARRAY_FILE, MANIFEST, UNFINISHED, VERSION, Json, load_manifest, stored_arrays

# What a system puts in a folder that its user takes for empty.
_CLUTTER = {".DS_Store", "lost+found"}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._state = path / UNFINISHED

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other runs out. The state of the run is removed at the end if there is a manifest by then."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        names = set(os.listdir(self.path)) - _CLUTTER
        is_ours = load_manifest(self.path) is not None if MANIFEST in names else self._state.is_dir()
        if names and not is_ours:
            raise FileExistsError(errno.EEXIST, "Not a packed corpus; choose a new or empty folder", str(self.path))
        self._state.mkdir(exist_ok=True)
        try:
            lock = FileLock(self._state / "lock").acquire(blocking=False)
        except Timeout:
            raise FileExistsError(errno.EBUSY, "Another run is packing into this folder", str(self.path)) from None
        try:
            with lock:
                for draft in [*self._state.glob("*.draft"), *self._state.glob(f".*{DRAFT_ENDING}")]:
                    draft.unlink()
                self._delete_discarded()
                yield
        finally:
            if (self.path / MANIFEST).exists():
                shutil.rmtree(self._state, ignore_errors=True)

    def begun_job(self) -> Json | None:
        """The job that the finished work here belongs to, if there is any such work."""
        return _load(self._state / "job.json") if any(self._state.glob("shard-*.json")) else None

    def earlier_job(self) -> Json | None:
        """The job of the corpus that is here, finished or not."""
        return load_manifest(self.path) or self.begun_job()

    def begin(self, job: Json) -> None:
        self._write(self._state / "job.json", job)

    def clear(self) -> None:
        """Removes all that packing wrote, in an order that leaves nothing false if it is cut short.

        Windows refuses to remove a file that is in use. So all are first moved aside, which can be undone.
        """
        arrays = sorted(path for path in self.path.iterdir() if ARRAY_FILE.fullmatch(path.name))
        moved: list[tuple[Path, Path]] = []
        for path in [*self.path.glob(MANIFEST), *self._state.glob("*.json"), *arrays]:
            try:
                moved.append((path.replace(self._state / f"{os.urandom(8).hex()}.discarded"), path))
            except OSError as error:
                for aside, place in reversed(moved):
                    aside.replace(place)
                advice = "nothing was overwritten. Close what is reading the corpus, or choose another folder"
                raise OSError(error.errno, f"{error.strerror}, so {advice}", str(path)) from error
        self._delete_discarded()

    def _delete_discarded(self) -> None:
        for path in self._state.glob("*.discarded"):
            # Windows can move a file that a `Corpus` has mapped, but may not delete it. The next run tries again.
            with suppress(PermissionError):
                path.unlink()

    @contextmanager
    def drafts(self, count: int) -> Iterator[list[Path]]:
        """Paths to write files under until they are complete. A retried task never shares them with its first try."""
        paths = [self._state / f"{os.urandom(8).hex()}.draft" for _ in range(count)]
        try:
            yield paths
        finally:
            for path in paths:
                path.unlink(missing_ok=True)

    def check_shared(self) -> None:
        if not self._state.is_dir():
            raise FileNotFoundError(errno.ENOENT, "A worker cannot see the output; use shared storage", str(self.path))

    def receipt(self, shard: str, dtype: str) -> Json | None:
        """What was recorded when this shard was finished, if it still is."""
        receipt = _load(self._state / f"{shard}.json")
        if receipt is None:
            return None
        # A receipt of version 1 may quote the records that it skipped, so its shard is made again.
        if receipt["skipped"] and "version" not in receipt:
            return None
        files = stored_arrays(self.path, receipt["shard"], dtype).values() if receipt["shard"]["documents"] else ()
        return receipt if all(file.is_intact() for file in files) else None

    def write_receipt(self, receipt: Json) -> None:
        self._write(self._state / f"{receipt['shard']['name']}.json", {"version": VERSION, **receipt})

    def write_manifest(self, manifest: Json) -> None:
        self._write(self.path / MANIFEST, manifest)

    def _write(self, path: Path, contents: Json) -> None:
        # The files that these contents speak of must survive a loss of power before they do.
        sync_folder(self.path)
        write_atomically(str(path), json.dumps(contents, indent=1).encode() + b"\n", drafts=str(self._state))
        sync_folder(path.parent)


def _load(path: Path) -> Json | None:
    try:
        contents: Json = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return contents
