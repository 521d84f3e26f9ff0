"""`report`."""

import os
import sys
from itertools import islice
from typing import Any

from ... import _report
from ..._errors import ArgumentError
from ..._report import page, results, rows
from ..._results import LeftOut
from ..._texts.formats import ending
from ..._texts.reading import Texts
from ...cost.names import TIERS
from ...cost.price_lists import price_list
from .. import drawing, options, output, pricing
from ..inputs import Inputs
from ..loading import Loader

_REQUEST, _FORECAST, _FILES = "A request", "Forecast", "Files to write"
_LISTED_OVER = 20


@options.command
@options.whole("--window", "The context window. By default, the one that the prices give.", least=1, heading=_REQUEST)
@options.value("--instruction", "PATH", "A file whose text is sent with every document.", heading=_REQUEST)
@options.whole("--instruction-tokens", "Its length, in place of the file.", heading=_REQUEST)
@options.flag("--cache-instruction", "It is read from the cache. --cached-price implies this.", heading=_REQUEST)
@options.whole("--output-tokens", "The answer's length.", heading=_REQUEST)
@options.whole("--output-words", "The same in words.", heading=_REQUEST)
@options.whole("--reserve", "Keep this much of the window free. By default, the answer's length.", heading=_REQUEST)
@options.whole("--per-day", "Forecast this many requests like these.", heading=_FORECAST)
@pricing.days(_FORECAST)
@options.share("--surcharge", "For retries and growth, such as 20%.", heading=_FORECAST)
@pricing.price_options(
    options.value(
        "--model model", "NAME", "A model to price. Repeat it for several.", multiple=True, heading=pricing.HEADING
    )
)
@options.value("--csv", "PATH", "A row for each document.", heading=_FILES)
@options.value("--html", "PATH", "A page with histograms.", heading=_FILES)
@options.flag("--force", "Replace a file that is not an earlier report.", heading=_FILES)
@options.value("--base", "NAME", "The tokenizer that has the ratio 1. By default, the first.")
@options.add_special_tokens
@options.as_json
@options.bundle(
    "inputs",
    Inputs,
    options.argument("paths", "[PATH]...", "Files, folders or globs. Without any, standard input is read."),
    *options.walking,
    options.plain,
    options.keep_going,
)
@options.tokenizers
def report(
    inputs: Inputs,
    loader: Loader,
    priced: pricing.PriceOptions,
    model: tuple[str, ...],
    instruction: str | None,
    csv: str | None,
    html: str | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> int:
    """Measure documents: their tokens, which of them fit, and what they would cost.

    Examples:
      tokenwerk report mails/ -t gpt-4o -t Qwen/Qwen3-8B --window 8k --html report.html
      tokenwerk report tickets.csv --field text --per-day 500 --output-tokens 200 --prices prices.csv
    """
    given = {name: value for name, value in settings.items() if value is not None}
    if "days" in given and "per_day" not in given:
        raise ArgumentError("--days is for a forecast. Add --per-day.")
    given["cache_instruction"] |= priced.cached_price is not None
    has_output = bool(given.get("output_tokens") or given.get("output_words"))
    prices = priced.source(needs_output=has_output) if any(each is not None for each in priced) else None
    if csv is not None and html is not None and os.path.realpath(csv) == os.path.realpath(html):
        raise ArgumentError("--csv and --html name the same file. Give each its own.")
    for path, start in (csv, results.CSV_START), (html, page.START):
        if path is not None:
            _check_output(path, start, force)
    # With nothing else to go by, a sheet says which models to compare.
    if not (model or loader.sources or prices is None):
        if prices == "list":
            raise ArgumentError("List prices are found by a model's name. Add --model NAME, once for each.")
        named = filter(None, price_list(prices).models)
        model = tuple(name for name in named if name.rpartition(" ")[2].lower() not in TIERS)
    tokenizers = loader.load_for_models(model)
    files = inputs.find(as_samples=True, apart=list(filter(None, [csv, html, instruction, priced.prices])))
    made = _report.report(
        Texts(files, inputs.left_out, inputs.on_error),
        tokenizers,
        instruction=instruction and Inputs(files=[instruction], encoding=inputs.reading.encoding).one_text()[0],
        prices=prices,
        progress=sys.stderr.isatty(),
        **given,
    )
    errors = list(map(_without_quotes, inputs.errors))
    made.left_out += [
        LeftOut(str(error["file"]) + (f", record {error['line']}" if error["line"] else ""), str(error["reason"]))
        for error in errors
    ]
    if csv is not None:
        made.write_csv(csv)
    if html is not None:
        made.write_html(html)
    if as_json:
        record = {key: value for key, value in made.to_dict().items() if key != "left_out"} | inputs.unread()
        output.json_line(record | ({"errors": errors} if errors else {}))
    else:
        _print(made)
    return inputs.status


def _check_output(path: str, start: str, force: bool) -> None:
    """Fails before the work is done. A slip such as `--csv tickets.csv` must not replace the tickets."""
    if not path or os.path.isdir(path):
        raise ArgumentError(f'"{path}" is no name for a file. Name the file to write.')
    if os.path.isfile(path) and not force:
        with open(path, "rb") as file:
            if file.read(len(start.encode())) not in (start.encode(), b""):
                raise ArgumentError(
                    f"{path} exists, and is no report. Add --force to replace it, or choose another name."
                )


def _without_quotes(error: dict[str, object]) -> dict[str, object]:
    """An error about a table or a record can list its names, which are users' text where a header is missing."""
    is_safe = ending(str(error["file"])) in (".pdf", ".docx", ".eml", ".mbox")
    return error if is_safe else error | {"reason": "it could not be read; `tokenwerk count` says why"}


def _print(made: _report.Report) -> None:
    lines: list[tuple[str, ...]] = []
    for section in rows.figures(made.rows, made._plan.days).values():
        lines += [("",) * (len(made.rows) + 1)] * bool(lines) + [(label, *shown) for label, shown in section]
    drawing.table(("", *(output.one_line(row.name) for row in made.rows)), lines, title=made._summary())
    if notes := made._notes():
        output.line("")
    for note in notes:
        output.line(note)
    too_long = made._too_long_by_place()
    if listed := list(islice(too_long, _LISTED_OVER)):
        output.line("")
        names = (output.one_line(row.name) for row in made.rows)
        cells = [(place, *map("{:,}".format, tokens)) for place, tokens in listed]
        drawing.table(("", *names), cells, title="Over the window")
    if more := sum(1 for _ in too_long):
        output.line(f"and {more:,} more, which --csv, --html and --json list")
