"""Does the units of work on this machine's cores."""

from __future__ import annotations

from collections.abc import Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from threading import Event

from .. import _native
from .._tokenizer import Tokenizer
from ._folder import Folder
from ._format import Json
from ._plan import Options, Unit
from ._work import Advance, do_unit

# One thread reads a unit and one writes it, which feeds about this many. More cores take several units at once.
_THREADS_FOR_A_UNIT = 4
_UNITS_AT_ONCE = 8


def run(
    tokenizer: Tokenizer, options: Options, folder: Folder, units: list[Unit], threads: int | None, advance: Advance
) -> Generator[tuple[int, list[Json]], None, None]:
    """Gives each unit's number and receipts as it is finished."""
    engine, threads = tokenizer._engine, threads or _native.cores()
    lanes = min(len(units), _UNITS_AT_ONCE, -(-threads // _THREADS_FOR_A_UNIT))
    if lanes == 1:
        for unit in units:
            yield unit.number, do_unit(engine, options, folder, unit, threads, advance)
        return
    stopped = Event()

    def advance_or_stop(more: int) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(more)

    def do(unit: Unit) -> tuple[int, list[Json]]:
        # Any `lanes` units in a row get all of the threads between them.
        share = (threads + unit.number % lanes) // lanes
        return unit.number, do_unit(engine, options, folder, unit, share, advance_or_stop)

    pool = ThreadPoolExecutor(lanes)
    try:
        for future in as_completed([pool.submit(do, unit) for unit in units]):
            yield future.result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
