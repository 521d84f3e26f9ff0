"""Colours, tables and bars, through Rich. What is drawn is always `Text`, so it is never read as markup."""

import sys
from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from . import output

_BAR_CELLS = 32
_PIPE_WIDTH = 10_000


def new_console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def draw(console: Console, renderable: RenderableType) -> None:
    # Rich would end the process itself on a closed pipe, with the status that means "over the limit" here.
    with console.capture() as capture:
        console.print(renderable, crop=False)
    output.write(capture.get())


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], *, title: str | None, bars: Sequence[float | str] = ()
) -> None:
    """The first column holds names, and the others figures. A bar is a share of the full length, or words instead."""
    console = new_console()
    grid = Table(box=None, header_style="dim", pad_edge=False)
    grid.add_column(headings[0], overflow="fold")
    cells = [[Text(output.one_line(row[0]))] for row in rows]
    for heading, *figures in list(zip(headings, *rows, strict=True))[1:]:
        # Rich's own justifying would drop the spaces that line up decimal points.
        width = max(map(len, [heading, *figures]))
        grid.add_column(heading.rjust(width), no_wrap=True)
        for row, figure in zip(cells, figures, strict=True):
            row.append(Text(figure.rjust(width)))
    if bars:
        # A bar that was cropped to fit would show the wrong length.
        length = min(_BAR_CELLS, console.width // 4)
        grid.add_column(min_width=length, overflow="fold")
        for row, bar in zip(cells, bars, strict=True):
            row.append(Text(bar, "red") if isinstance(bar, str) else Text("▇" * round(bar * length), "blue"))
    for row in cells:
        grid.add_row(*row)
    if title:
        draw(console, Text(output.one_line(title), "bold"))
    draw(console, grid)
