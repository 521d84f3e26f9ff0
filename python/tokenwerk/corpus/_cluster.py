"""Does the units of work as Ray tasks. Ray schedules them, and runs one again when its worker or node is lost."""

from __future__ import annotations

from collections.abc import Generator
from itertools import islice
from typing import Any

from .. import _native
from .._errors import ArgumentError, Keyword
from .._tokenizer import Tokenizer, compile_stored, unstored_settings
from ._folder import Folder
from ._format import Json
from ._plan import Options, Unit
from ._work import Advance, do_unit

# Enough to fill any cluster. Each wait takes time in proportion to this.
_PENDING_TASKS = 10_000
# How long cancelled tasks get to stop writing, before the folder is given up.
_CANCEL_SECONDS = 30


def check_cpus(threads: int | None) -> None:
    """Ray lets a task that fits no node wait for ever."""
    import ray

    nodes: Any = ray.nodes
    most = max((node["Resources"].get("CPU", 0) for node in nodes() if node["Alive"]), default=0)
    if most < 1:
        raise ArgumentError("no node of the Ray cluster has a CPU for tasks; start a worker node first")
    if threads and threads > most:
        raise ArgumentError(
            Keyword("threads"), f" is {threads}, but no node of the Ray cluster has more CPUs than {most:g}; lower it"
        )


def run(
    tokenizer: Tokenizer, options: Options, folder: Folder, units: list[Unit], threads: int | None, advance: Advance
) -> Generator[tuple[int, list[Json]], None, None]:
    """Gives each unit's number and receipts as it is finished."""
    import ray

    engine, threads = tokenizer._engine, threads or 1
    task: Any = ray.remote(num_cpus=threads)(_pack_unit)
    # A built-in encoding pickles as its name, which a worker would have to download.
    spec = ray.put((engine.to_bytes(), *unstored_settings(engine.drops_unmatched(), tokenizer._config)))
    waiting = iter(units)
    pending: dict[Any, Unit] = {}
    try:
        while True:
            for unit in islice(waiting, _PENDING_TASKS - len(pending)):
                pending[task.remote(_native.__version__, spec, options, folder, unit, threads)] = unit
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


def _pack_unit(
    version: str, spec: tuple[Any, ...], options: Options, folder: Folder, unit: Unit, threads: int
) -> list[Json]:
    if version != _native.__version__:
        raise ArgumentError(f"a Ray worker has tokenwerk {_native.__version__}; install {version} on every node")
    return do_unit(compile_stored(*spec), options, folder, unit, threads, lambda _: None)
