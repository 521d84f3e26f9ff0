"""`show`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from ..._errors import ArgumentError
from ..._results import PieceMerges, Token
from ...viewer import layout
from .. import drawing, options, output
from ..inputs import Inputs
from ..loading import Loader

# Black on pale colours reads on light and dark terminals alike. With 16 colours, the pale ones would all be white.
_PALE = [Style.parse(f"color(16) on color({number})") for number in (153, 223, 157, 218, 183)]
_BASIC = [Style.parse(f"black on {name}") for name in ("cyan", "yellow", "green", "magenta", "white")]
_ESCAPED = Style(italic=True)
_UNKNOWN = Style.parse("bold bright_white on red")
_DIM = Style(dim=True)


@options.command
@options.flag("--ids as_ids", "Show the IDs in place of the text.")
@options.flag("--steps", "Show how BPE builds each piece, merge by merge.")
@options.flag("--allow-special", "Read text such as <|endoftext|> as the special token.")
@options.as_json
@options.one_text
@options.tokenizer
def show(inputs: Inputs, loader: Loader, as_ids: bool, steps: bool, allow_special: bool, as_json: bool) -> None:
    """Show a text with each token in its own colour.

    Examples:
      tokenwerk show "Die Lieferverzögerung betrifft 2026 Pakete."
      tokenwerk show --steps "unbelievably"
    """
    if steps and (as_ids or allow_special):
        raise ArgumentError("--steps goes with neither --ids nor --allow-special. It prints each piece's IDs anyway.")
    whole, _ = inputs.one_text()
    tokenizer = loader.load()
    tokens = []
    if not steps:
        tokens = tokenizer.tokens(whole, allowed_special="all" if allow_special else set(), disallowed_special=())
    texts = _between_special_tokens(whole, tokens, tokenizer.special_tokens_set) if allow_special else [whole]
    unknown = layout.unknown_in(tokenizer, texts)
    pen = _Pen(drawing.new_console(), unknown)
    if steps:
        pieces = tokenizer.merge_steps(whole)
        count = sum(len(piece.ids) for piece in pieces)
        details = {"pieces": [_piece_record(piece) for piece in pieces]} if as_json else {}
        segments: Iterable[Segment] = chain.from_iterable(map(pen.steps, pieces))
    else:
        count = len(tokens)
        details = {"tokens": [_token_record(token, unknown) for token in tokens]} if as_json else {}
        segments = pen.tokens(layout.lay_out(whole, tokens), [token.id for token in tokens], as_ids)
    if as_json:
        lost = {"unknown": unknown.characters} if unknown.characters else {}
        output.json_line({"tokenizer": tokenizer.name, "count": count, **lost, **details, **inputs.unread()})
    else:
        share = f", {unknown.characters} of {len(whole)} characters unknown" if unknown.characters else ""
        summary = f"{output.counted(count, 'token')}{share} ({output.one_line(tokenizer.name)})"
        drawing.draw(pen.console, Segments([*segments, Segment(summary, _DIM), Segment.line()]))


def _between_special_tokens(text: str, tokens: Sequence[Token], spellings: set[str]) -> Iterator[str]:
    start = 0
    for token in tokens:
        if text[token.start : token.end].strip() in spellings:
            yield text[start : token.start]
            start = token.end
    yield text[start:]


def _token_record(token: Token, unknown: layout.Unknown) -> dict[str, object]:
    text = token.bytes.decode("utf-8", "backslashreplace")
    record = {"id": token.id, "text": text, "bytes": token.bytes.hex(), "start": token.start, "end": token.end}
    return record | {"unknown": True} if token.id == unknown.id else record


def _piece_record(piece: PieceMerges) -> dict[str, object]:
    merges = [{**merge._asdict(), "left": merge.left.hex(), "right": merge.right.hex()} for merge in piece.merges]
    return {**piece._asdict(), "parts": [part.hex() for part in piece.parts], "merges": merges}


class _Pen:
    """Tells tokens apart by colour or, where there is none, by a bar between them."""

    def __init__(self, console: Console, unknown: layout.Unknown) -> None:
        self.console = console
        self._unknown = unknown
        self._has_colour = console.color_system is not None and not console.no_color
        self._palette = _PALE if console.color_system in ("256", "truecolor") else _BASIC

    def tokens(self, laid_out: layout.Layout, ids: Sequence[int], as_ids: bool) -> Iterator[Segment]:
        labels, gaps = laid_out
        at_line_start = True
        if not as_ids and gaps[0]:
            yield from _spell(gaps[0], None, line_end="\n")
            at_line_start = gaps[0].endswith("\n")
        for index, (label, gap) in enumerate(zip(labels, gaps[1:], strict=True)):
            style = self._palette[index % len(self._palette)]
            if ids[index] == self._unknown.id:
                label, style = f"{self._unknown.spelling}({label})", _UNKNOWN
            if not at_line_start and (as_ids or not self._has_colour):
                yield Segment(" " if as_ids else "│")
            if not as_ids:
                yield from _spell(label, style, line_end="↵\n")
                yield from _spell(gap, None, line_end="\n")
                at_line_start = (label + gap).endswith("\n")
            else:
                yield Segment(str(ids[index]), style)
                at_line_start = "\n" in label + gap
                if at_line_start:
                    yield Segment.line()
        if not at_line_start:
            yield Segment.line()

    def steps(self, piece: PieceMerges) -> Iterator[Segment]:
        yield from _spell(piece.text.replace(" ", "·"), Style(bold=True), line_end="↵")
        yield Segment(f"  → {' '.join(map(str, piece.ids))}", _DIM)
        if self._unknown.id in piece.ids:
            yield Segment("  ")
            yield from _spell(f"{self._unknown.id} is {self._unknown.spelling}", _UNKNOWN, line_end="↵")
        yield Segment.line()
        if len(piece.parts) > layout.MOST_PARTS:
            yield Segment(f"     {len(piece.merges)} merges, which are too many to draw; --json lists them\n", _DIM)
        elif len(piece.parts) > 1:
            for number, (parts, joined) in enumerate(layout.stages(piece)):
                yield Segment(f"{number:3} ", _DIM)
                for index, part in enumerate(parts):
                    yield Segment(" ")
                    yield from _spell(part.replace(" ", "·"), self._palette[1] if index == joined else None, "↵")
                yield Segment.line()
            if layout.is_looked_up_whole(piece):
                yield Segment("     the merges stop here, but the whole piece is one token\n", _DIM)
        yield Segment.line()


def _spell(text: str, style: Style | None, line_end: str) -> Iterator[Segment]:
    """Whatever has no shape is escaped, and so is a byte that is only part of a character."""
    for is_printable, run in groupby(text, str.isprintable):
        if is_printable:
            yield Segment("".join(run), style)
            continue
        for character in run:
            if character != "\n":
                yield Segment(output.escape(character), _ESCAPED + style)
                continue
            yield Segment(line_end.removesuffix("\n"), style)
            if line_end.endswith("\n"):
                yield Segment.line()
