"""One limit on the time of a whole download. Clients limit only each wait, which a trickle of bytes renews."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

from .._errors import ArgumentError

VARIABLE = "TOKENWERK_DOWNLOAD_SECONDS"
SECONDS = 300.0

_Result = TypeVar("_Result")


class Deadline:
    """Counts from when it is made. Once it has passed, it raises `error`."""

    def __init__(self, source: str, error: type[OSError] = TimeoutError) -> None:
        self._source, self._error, self._seconds = source, error, _seconds()
        self._end = time.monotonic() + self._seconds

    def has_passed(self) -> bool:
        return time.monotonic() > self._end

    def check(self) -> None:
        if self.has_passed():
            raise self._error(
                f"downloading {self._source} took over the limit of {self._seconds:g} seconds; raise it with {VARIABLE}"
            )

    def run(self, work: Callable[[], _Result]) -> _Result:
        """A blocked read cannot be stopped, so `work` gets a thread, which is left to end by itself if it is late."""
        outcome: Future[_Result] = Future()

        def settle() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        # Unlike an executor's, a daemon thread does not hold up the end of the process.
        thread = Thread(target=settle, name="tokenwerk download", daemon=True)
        thread.start()
        while not outcome.done():
            self.check()
            thread.join(0.1)  # Windows notices Ctrl-C only between waits.
        return outcome.result()


def _seconds() -> float:
    given = os.environ.get(VARIABLE, "").strip()
    try:
        if (seconds := float(given or SECONDS)) > 0:
            return seconds
    except ValueError:
        pass
    raise ArgumentError(f"{VARIABLE} must be a number of seconds above 0, not {given!r:.60}")
