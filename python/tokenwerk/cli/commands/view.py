"""`view`."""

import os
import sys
from contextlib import suppress
from typing import Annotated

import typer
from typer import Option

from ..._caches import chosen_across_calls, set_cache_limits
from .. import loading, options, output


def view(
    port: Annotated[
        int | None, options.whole(most=65535, help="By default 8765, or another if that one is taken.")
    ] = None,
    open_page: Annotated[
        bool | None,
        Option("--open/--no-open", help="Open the page in a browser. By default, only when run from a terminal."),
    ] = None,
    as_json: options.Json = False,
    sources: options.TokenizerSources = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """See tokens as you type, on a page that stays on this machine.

    Example:
      tokenwerk view -t o200k_base -t gpt2
    """
    try:
        from ...viewer import server, shelf
    except ModuleNotFoundError as error:
        fix = 'Install tokenwerk with its extra "view", or run: pip install starlette uvicorn'
        raise ImportError(f"The viewer needs {error.name}. {fix}") from None

    # Unlike the other commands, this one answers many callers.
    set_cache_limits(across_calls=chosen_across_calls())
    named = sources or filter(None, [os.environ.get(loading.VARIABLE)])
    offered = shelf.Shelf(loading.load_several(list(named), pattern, revision))
    with server.listen(port) as listener, suppress(KeyboardInterrupt):
        url = f"http://{server.ADDRESS}:{listener.getsockname()[1]}/"
        if as_json:
            output.json_line({"url": url, "tokenizers": offered.names})
        else:
            output.line(url)
            output.remark(f"Showing {' and '.join(offered.names[:2])}. Press Ctrl-C to stop.")
        output.flush()
        if open_page or (open_page is None and sys.stdout.isatty()):
            typer.launch(url)
        server.serve(listener, offered)
