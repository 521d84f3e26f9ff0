"""The `tokenwerk` command."""

import re
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from .._caches import set_cache_limits
from . import output

__all__ = ["main"]

# The library's messages name its keywords. Here they are options.
_KEYWORD = (
    r"(?<!\S)(?:(pattern|revision)=(?:\.\.\.)?"
    r"|(vocab_size|max_tokens|min_frequency|max_token_length|character_coverage|[a-z]{3}_token)(?![^\s,;]))"
)


def main() -> NoReturn:
    """Runs the command in `sys.argv`, and turns whatever stops it into a short message and an exit status."""
    try:
        output.open_streams()
        warnings.showwarning = lambda message, *_, **__: output.remark(f"warning: {_in_options(str(message))}")
        status = _run(sys.argv[1:])
        output.flush()
    except BrokenPipeError:
        status = output.CLOSED_PIPE
    except KeyboardInterrupt:
        status = output.INTERRUPTED
    except BaseException as error:
        # Left to Python, a Rust panic or a library's `sys.exit(1)` would give the status for "over the limit".
        status = output.FAILED
        with suppress(Exception):
            if sys.flags.dev_mode:
                sys.excepthook(type(error), error, error.__traceback__)
            output.error(_describe(error))
    output.close_streams()
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    from . import shortcut

    # All the texts of one run have one owner, and the process ends with it.
    set_cache_limits(across_calls=True)
    if shortcut.run(arguments):
        return 0
    from . import app

    return app.run(arguments)


def _describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Split the input into smaller files."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else error.strerror
    if isinstance(error, OverflowError):
        return f"A number is too large ({error}). Give a smaller one."
    if isinstance(error, ValueError | OSError | ImportError):
        return _in_options(str(error))
    cause = " ".join(str(error).split())[:500]
    return f"Unexpected {type(error).__name__}: {cause}\nFor a traceback, run it again with PYTHONDEVMODE=1."


def _in_options(message: str) -> str:
    return re.sub(_KEYWORD, lambda match: "--" + (match[1] or match[2]).replace("_", "-"), message)
