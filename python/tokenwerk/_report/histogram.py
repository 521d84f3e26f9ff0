"""Draws the lengths of the documents against the window, as SVG."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

_WIDTH, _HEIGHT = 860, 190
_LEFT, _RIGHT, _TOP, _BASE = 56, 836, 26, 150
_BARS = 52


class Axis:
    """Logarithmic, since a mail can be a thousand times shorter than the window. All histograms share one."""

    def __init__(self, shortest: int, longest: int) -> None:
        self._low = math.floor(math.log10(max(shortest, 1)))
        self._high = max(math.log10(max(longest, 1)) + 0.15, self._low + 1)

    def share(self, tokens: float) -> float:
        return (math.log10(max(tokens, 1)) - self._low) / (self._high - self._low)

    def x(self, tokens: float) -> float:
        return _LEFT + self.share(tokens) * (_RIGHT - _LEFT)

    def ticks(self) -> list[int]:
        steps = (1, 2, 5) if self._high - self._low < 4.5 else (1,)
        ticks = (step * 10**power for power in range(self._low, int(self._high) + 1) for step in steps)
        return [tick for tick in ticks if self.share(tick) <= 1]


def svg(lengths: Counter[int], room: int | None, axis: Axis) -> str:
    description = "The number of documents of each length"
    shapes = "".join(_shapes(lengths, room, axis))
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{description}">{shapes}</svg>'


def _shapes(lengths: Counter[int], room: int | None, axis: Axis) -> Iterator[str]:
    # The bars are laid out from the window's line, so that no bar has documents on both sides of it.
    step, origin = (_RIGHT - _LEFT) / _BARS, _LEFT if room is None else axis.x(room + 0.5)
    bars: dict[int, list[int]] = {}
    for length in sorted(lengths):
        bars.setdefault(math.floor((axis.x(length) - origin) / step), []).append(length)
    heights = {place: sum(lengths[length] for length in held) for place, held in bars.items()}
    most = max(heights.values())
    for level, y in (most, _TOP), (0, _BASE):
        yield f'<line class="rule" x1="{_LEFT}" x2="{_RIGHT}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{_LEFT - 14}" y="{y + 4}" text-anchor="end">{level:,}</text>'
    for tick in axis.ticks():
        yield f'<text x="{axis.x(tick):.1f}" y="{_BASE + 17}" text-anchor="middle">{tick:,}</text>'
    yield f'<text x="{_RIGHT}" y="{_HEIGHT - 4}" text-anchor="end">tokens in a document, on a logarithmic scale</text>'
    for place, held in bars.items():
        # One long document among thousands must still be seen.
        height = max(3, heights[place] / most * (_BASE - _TOP))
        kind = "over" if room is not None and held[0] > room else "fits"
        box = (
            f'x="{origin + place * step + 1:.1f}" y="{_BASE - height:.1f}" width="{step - 2:.1f}" height="{height:.1f}"'
        )
        yield f'<rect class="{kind}" {box}><title>{held[0]:,} to {held[-1]:,} tokens: {heights[place]:,}</title></rect>'
    if room is not None:
        anchor, shift = ("end", -6) if origin > _WIDTH / 2 else ("start", 6)
        yield f'<line class="limit" x1="{origin:.1f}" x2="{origin:.1f}" y1="4" y2="{_BASE}"/>'
        label = f"room for {room:,} tokens"
        yield f'<text class="limit" x="{origin + shift:.1f}" y="15" text-anchor="{anchor}">{label}</text>'
