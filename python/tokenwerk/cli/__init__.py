"""The `tokenwerk` command."""

import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from .._caches import set_cache_limits
from . import app, failures, output

__all__ = ["main"]


def main() -> NoReturn:
    """Runs the command in `sys.argv`, and turns whatever stops it into a short message and an exit status."""
    try:
        output.open_streams()
        warnings.showwarning = lambda warning, *_, **__: output.remark(f"warning: {failures.reason(warning)}")
        # All the texts of one run have one owner, and the process ends with it.
        set_cache_limits(across_calls=True)
        status = app.run(sys.argv[1:])
        output.flush()
    except BrokenPipeError:
        status = output.CLOSED_PIPE
    except KeyboardInterrupt:
        status = output.INTERRUPTED
    except BaseException as error:
        # Left to Python, a Rust panic or a library's `sys.exit(1)` would give the status for "over the limit".
        status = output.FAILED
        with suppress(Exception):
            failures.report(error)
    output.close_streams()
    sys.exit(status)
