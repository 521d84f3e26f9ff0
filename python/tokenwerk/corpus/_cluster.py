"""Does the units of work as Ray tasks. Ray schedules them, and runs one again when its worker or node is lost."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from .. import _native
from .._tokenizer import _compile
from ._folder import Folder
from ._format import Json
from ._plan import Options, Unit
from ._work import Advance, do_unit

# Enough to fill any cluster. Each wait takes time in proportion to this.
_PENDING_TASKS = 10_000
# How long cancelled tasks get to stop writing, before the folder is given up.
_CANCEL_SECONDS = 30


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Uses the process's connection to Ray if it has one, and otherwise makes one for the time being."""
    try:
        import ray
    except ImportError as error:
        fix = 'Install tokenwerk with its extra "ray", or run: pip install ray'
        raise ImportError(f"Packing on a cluster needs Ray. {fix}") from error
    if ray.is_initialized():
        if address not in (None, "auto", ray.get_runtime_context().gcs_address):
            raise ValueError(f"this process is connected to Ray already; pass ray=True instead of {address!r}")
        yield
        return
    ray.init(address)
    try:
        yield
    finally:
        ray.shutdown()


def run(
    engine: _native.Engine, options: Options, folder: Folder, units: list[Unit], threads: int | None, advance: Advance
) -> Generator[tuple[int, list[Json]], None, None]:
    """Gives each unit's number and receipts as it is finished."""
    import ray

    threads = threads or 1
    task: Any = ray.remote(num_cpus=threads)(_pack_unit)
    # A built-in encoding pickles as its name, which a worker would have to download.
    spec = ray.put(engine.to_bytes())
    waiting = iter(units)
    pending: dict[Any, Unit] = {}
    try:
        while True:
            for unit in islice(waiting, _PENDING_TASKS - len(pending)):
                pending[task.remote(spec, options, folder, unit, threads)] = unit
            if not pending:
                return
            for finished in ray.wait(list(pending))[0]:
                unit = pending.pop(finished)
                receipts = ray.get(finished)
                advance(unit.size)
                yield unit.number, receipts
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    finally:
        if pending:
            for reference in pending:
                ray.cancel(reference)
            ray.wait(list(pending), num_returns=len(pending), timeout=_CANCEL_SECONDS, fetch_local=False)


def _pack_unit(spec: bytes, options: Options, folder: Folder, unit: Unit, threads: int) -> list[Json]:
    return do_unit(_compile(spec), options, folder, unit, threads, lambda _: None)
