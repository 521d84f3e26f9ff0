"""`view`."""

import os
import sys
from contextlib import suppress

import click

from ..._caches import chosen_across_calls, set_cache_limits
from .. import options, output
from ..loading import VARIABLE, Loader


@options.command
@options.whole("--port", "By default 8765, or another if that one is taken.", most=65535)
@options.flag(
    "--open/--no-open open_page", "Open the page in a browser. By default, only from a terminal.", default=None
)
@options.as_json
@options.tokenizers
def view(loader: Loader, port: int | None, open_page: bool | None, as_json: bool) -> None:
    """See tokens as you type, on a page that stays on this machine.

    Example:
      tokenwerk view -t o200k_base -t gpt2
    """
    try:
        from ...viewer import choices, server
    except ModuleNotFoundError as error:
        fix = 'Install tokenwerk with its extra "view", or run: pip install starlette uvicorn'
        raise ImportError(f"The viewer needs {error.name}. {fix}") from None

    # Unlike the other commands, this one answers many callers.
    set_cache_limits(across_calls=chosen_across_calls())
    named = loader.sources or filter(None, [os.environ.get(VARIABLE)])
    offered = choices.Choices(loader.load_each(list(named)))
    with server.listen(port) as listener, suppress(KeyboardInterrupt):
        url = f"http://{server.ADDRESS}:{listener.getsockname()[1]}/"
        if as_json:
            output.json_line({"url": url, "tokenizers": offered.names})
        else:
            output.line(url)
            output.remark(f"Showing {' and '.join(offered.names[:2])}. Press Ctrl-C to stop.")
        output.flush()
        if open_page or (open_page is None and sys.stdout.isatty()):
            click.launch(url)
        server.serve(listener, offered)
