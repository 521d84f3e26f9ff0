"""A report as one web page. Every name in it passes through `_text`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..cost import money
from . import histogram
from .rows import ReportRow, figures

if TYPE_CHECKING:
    from .._results import LeftOut
    from .plan import Plan

START = (
    '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<meta name="generator" content="tokenwerk">\n'
)
# Controls, and the marks that would reorder the text around a name.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# A longer list starts folded.
_OPEN_LINES = 20
_TERMS = {
    "Token": "The unit in which a model reads, and in which it is paid for. Each model cuts text in its own way.",
    "Room for a document": "The context window, less the instruction and what is reserved for the answer.",
    "Unknown characters": "The model has no token for these, and never sees them.",
    "Characters as bytes": "The model spells each of these in several tokens. Nothing is lost, but they cost more.",
}


def html(
    summary: str,
    notes: Sequence[str],
    rows: Sequence[ReportRow],
    plan: Plan,
    lengths: Sequence[Counter[int]],
    too_long: Iterable[tuple[str, list[int]]],
    left_out: Sequence[LeftOut],
) -> Iterator[str]:
    over = (f"<tr><td>{_text(place)}</td>{''.join(map(_length, tokens, rows))}</tr>\n" for place, tokens in too_long)
    unread = [f'<tr><td>{_text(path)}</td><td class="words">{_text(reason)}</td></tr>\n' for path, reason in left_out]
    missing = f'. <a href="#not-counted">Files or parts that are not counted: {len(unread):,}</a>'
    yield from [
        START,
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">\n""",
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<title>Token report</title>\n',
        f"<style>\n{Path(__file__).with_name('page.css').read_text(encoding='utf-8')}</style>\n</head>\n<body>\n",
        f"<header><h1>Token report</h1><p>{summary}{missing if unread else ''}</p></header>\n",
        '<section class="cards">',
        *(_card(row, plan, counts.total()) for row, counts in zip(rows, lengths, strict=True)),
        "</section>\n",
        f'<ul class="notes">{"".join(f"<li>{_text(note)}</li>" for note in notes)}</ul>\n' if notes else "",
        *_histograms(rows, lengths),
        *_table(rows, plan),
    ]
    yield from _list("Over the window", f"<th>Document</th>{_names(rows)}", over)
    yield from _list("Not counted", '<th>File or part</th><th class="words">Reason</th>', iter(unread))
    yield from [
        "<h2>Terms</h2>\n<dl>",
        *(f"<dt>{term}</dt><dd>{meaning}</dd>" for term, meaning in _TERMS.items()),
        "</dl>\n<footer>Made with tokenwerk. This page holds none of the documents’ text.</footer>\n</body>\n</html>\n",
    ]


def _text(text: str) -> str:
    return escape(_INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text))


def _names(rows: Sequence[ReportRow]) -> str:
    return "".join(f"<th>{_text(row.name)}</th>" for row in rows)


def _card(row: ReportRow, plan: Plan, documents: int) -> str:
    figure, meaning = f"{row.tokens:,}", "tokens"
    if row.month and row.month.cost is not None:
        figure, meaning = money.rounded(row.month.cost), f"cost of {plan.days:,} day{'s' * (plan.days != 1)}"
    elif row.cost is not None:
        figure, meaning = money.rounded(row.cost), "cost of these documents"
    if row.cost is not None and plan.currency:
        figure += f" <small>{_text(plan.currency)}</small>"
    verdict = ""
    if row.over_window is not None:
        over = f'<p class="over">{row.over_window:,} of {documents:,} over the window</p>'
        verdict = over if row.over_window else '<p class="fits">Every document fits</p>'
    meaning += ", without answers" * (row.cost is not None and not (plan.output_tokens or plan.output_words))
    meaning += ", estimated" * row.is_estimate
    return f"<article><h3>{_text(row.name)}</h3><strong>{figure}</strong><p>{meaning}</p>{verdict}</article>"


def _table(rows: Sequence[ReportRow], plan: Plan) -> Iterator[str]:
    yield f'<h2>Side by side</h2>\n<div class="wide"><table>\n<thead><tr><td></td>{_names(rows)}</tr></thead>\n'
    for heading, lines in figures(rows, plan.days).items():
        yield f'<tbody><tr class="heading"><th colspan="{len(rows) + 1}">{heading}</th></tr>\n'
        for label, shown in lines:
            yield f"<tr><th>{label}</th>{''.join(f'<td>{_text(figure)}</td>' for figure in shown)}</tr>\n"
        yield "</tbody>\n"
    yield "</table></div>\n"


def _histograms(rows: Sequence[ReportRow], lengths: Sequence[Counter[int]]) -> Iterator[str]:
    ends = [tokens for row in rows for tokens in (row.shortest, row.longest, row.room) if tokens is not None]
    axis = histogram.Axis(min(ends), max(ends))
    yield "<h2>How long the documents are</h2>\n"
    for row, counts in zip(rows, lengths, strict=True):
        drawing = histogram.svg(counts, row.room, axis)
        yield f'<figure><figcaption>{_text(row.name)}</figcaption><div class="wide">{drawing}</div></figure>\n'


def _length(tokens: int, row: ReportRow) -> str:
    is_over = row.room is not None and tokens > row.room
    return f'<td class="over">{tokens:,}</td>' if is_over else f"<td>{tokens:,}</td>"


def _list(heading: str, header: str, lines: Iterator[str]) -> Iterator[str]:
    if not (first := list(islice(lines, _OPEN_LINES + 1))):
        return
    is_folded = len(first) > _OPEN_LINES
    yield f'<h2 id="{heading.lower().replace(" ", "-")}">{heading}</h2>\n'
    yield "<details><summary>Show the list</summary>" * is_folded
    yield f'<div class="wide"><table class="list"><thead><tr>{header}</tr></thead>\n'
    yield from chain(first, lines)
    yield f"</table></div>{'</details>' * is_folded}\n"
