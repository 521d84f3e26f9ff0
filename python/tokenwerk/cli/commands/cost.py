"""`cost`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from typer import Option

from ..._numbers import read_share
from ..._tokenizer import Tokenizer
from ...cost import Usage
from ...measuring import Tally
from .. import chats, counting, inputs, options, pricing
from ..loading import load
from ..source import Source

_USUAL_DAYS = 30
# Refuses "1m", which would be a million days and not a month.
_MOST_DAYS = 100_000
_PRICES, _CALL, _FORECAST = "Prices", "Calls", "Forecast"


def cost(
    text: options.Text = None,
    as_json: options.Json = False,
    input_price: Annotated[
        str | None, Option(metavar="PRICE", help="For a million input tokens.", rich_help_panel=_PRICES)
    ] = None,
    output_price: Annotated[
        str | None, Option(metavar="PRICE", help="For a million output tokens.", rich_help_panel=_PRICES)
    ] = None,
    cached_price: Annotated[
        str | None, Option(metavar="PRICE", help="For a million cached input tokens.", rich_help_panel=_PRICES)
    ] = None,
    sheet: Annotated[
        str | None, Option("--prices", metavar="PATH", help="A TOML price sheet instead.", rich_help_panel=_PRICES)
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The model in the sheet.", rich_help_panel=_PRICES)
    ] = None,
    input_tokens: Annotated[
        int | None, options.whole(help="The input's length, in place of a text.", rich_help_panel=_CALL)
    ] = None,
    output_tokens: Annotated[int, options.whole(help="The answer's length.", rich_help_panel=_CALL)] = 0,
    cached_tokens: Annotated[
        int | None, options.whole(help="How much of the input is cached.", rich_help_panel=_CALL)
    ] = None,
    chat: Annotated[
        bool, Option("--chat", help="Price every turn of a conversation, from JSON.", rich_help_panel=_CALL)
    ] = False,
    cache_history: Annotated[
        bool, Option("--cache-history", help="With --chat: earlier input is cached.", rich_help_panel=_CALL)
    ] = False,
    usage: Annotated[
        bool, Option("--usage", help="Price OpenAI's or Anthropic's usage records.", rich_help_panel=_CALL)
    ] = False,
    per_day: Annotated[
        int | None,
        options.whole(help="Forecast this many requests like the samples.", rich_help_panel=_FORECAST),
    ] = None,
    days: Annotated[
        int | None,
        options.whole(
            least=1,
            most=_MOST_DAYS,
            help=f"The days of use in a month. By default, {_USUAL_DAYS}.",
            rich_help_panel=_FORECAST,
        ),
    ] = None,
    output_words: Annotated[int, options.whole(help="The answer's length in words.", rich_help_panel=_FORECAST)] = 0,
    instruction_tokens: Annotated[int, options.whole(help="Sent with every request.", rich_help_panel=_FORECAST)] = 0,
    surcharge: Annotated[
        str | None, Option(metavar="SHARE", help="For retries and growth, such as 20%.", rich_help_panel=_FORECAST)
    ] = None,
    window: Annotated[
        int | None, options.whole(help="Say how much text this window holds.", rich_help_panel=_FORECAST)
    ] = None,
    files: options.Files = None,
    field: options.Field = None,
    plain: options.Plain = False,
    encoding: options.Encoding = "utf-8",
    source: options.TokenizerSource = None,
    pattern: options.Pattern = None,
    revision: options.Revision = None,
) -> None:
    """Price a call or a conversation, or forecast a day and a month.

    Examples:
      tokenwerk cost -f prompt.txt --input-price 2.50
      tokenwerk cost --chat -f chat.json --input-price 2.50 --output-price 10
      tokenwerk cost -f mails/ --per-day 1000 --output-words 50 --prices sheet.toml
    """
    is_forecast, is_counted = per_day is not None, input_tokens is not None
    # An option that would have no effect is refused, since the sum would look right without it.
    for mistake, message in (
        (
            chat + usage + is_forecast + is_counted > 1,
            "Give only one of --chat, --usage, --per-day and --input-tokens.",
        ),
        (is_counted and (text or files), "--input-tokens stands in for a text. Give one or the other."),
        (cached_tokens and (chat or usage or is_forecast), "--cached-tokens is for single calls. Leave it out."),
        (output_tokens and (usage or output_words), "--output-tokens goes with neither --usage nor --output-words."),
        (
            cached_price is not None
            and not (usage or cache_history or (cached_tokens is not None and not (chat or is_forecast))),
            "--cached-price would price nothing. It goes with --cached-tokens, --cache-history or --usage.",
        ),
        (
            (field is not None or plain) and (chat or usage or is_counted),
            "--field and --plain are for texts, and go with none of --chat, --usage and --input-tokens.",
        ),
        (
            (usage or is_counted) and (source, pattern, revision) != (None, None, None),
            "With --usage and --input-tokens nothing is counted. Leave out -t, --pattern and --revision.",
        ),
        (is_counted and not inputs.is_utf8(encoding), "With --input-tokens no file is read. Leave out --encoding."),
        (cache_history and not chat, "--cache-history is for conversations. Add --chat."),
        (
            not is_forecast and (output_words or instruction_tokens or (surcharge, window, days) != (None, None, None)),
            "--days, --output-words, --instruction-tokens, --surcharge and --window are for a forecast. Add --per-day.",
        ),
    ):
        if mistake:
            raise ValueError(message)
    has_output = bool(output_tokens or output_words or chat or usage)
    prices = pricing.read(input_price, output_price, cached_price, sheet, model, needs_output=has_output)

    if input_tokens is not None:
        pricing.report_calls([Usage(input_tokens, output_tokens, cached_tokens or 0)], prices, None, as_json)
        return
    sources = inputs.sources(text, files, encoding)
    if usage:
        pricing.report_calls(_recorded(sources), prices, None, as_json)
        return
    tokenizer = load(source, pattern, revision)
    if chat:
        turns = _turns(tokenizer, sources, output_tokens, cache_history)
        pricing.report_calls(turns, prices, tokenizer.name, as_json, is_estimate=tokenizer.chat_is_estimate)
        return
    sizes = (size for each in sources for size in counting.sizes(tokenizer, each, field, plain))
    if per_day is None:
        calls = (Usage(size.tokens, output_tokens, cached_tokens or 0) for size in sizes)
        pricing.report_calls(calls, prices, tokenizer.name, as_json)
        return
    share = 0 if surcharge is None else read_share("--surcharge", surcharge)
    tally = Tally(window)
    for size in sizes:
        tally.add(size.tokens, size.words, size.bytes)
    samples = tally.result()
    if (output_words or window is not None) and not samples.has_words:
        raise ValueError(
            "The samples have too few spaces to tell their words, which --output-words and --window go by. "
            "Give --output-tokens, and leave those out."
        )
    forecast = samples.forecast(
        per_day,
        output_words=output_words,
        output_tokens=output_tokens,
        instruction_tokens=instruction_tokens,
        days=days or _USUAL_DAYS,
        surcharge=share,
        prices=prices,
    )
    pricing.report_forecast(forecast, samples, tokenizer.name, as_json)


def _recorded(sources: Sequence[Source]) -> Iterator[Usage]:
    for source in sources:
        for line, value in source.json_values():
            with source.blamed(line):
                yield from map(Usage.from_record, value if isinstance(value, list) else [value])


def _turns(tokenizer: Tokenizer, sources: Sequence[Source], answer_tokens: int, cached: bool) -> Iterator[Usage]:
    """A call for each answer in a chat, and one more where the chat still waits for its last answer."""
    for source in sources:
        for line, messages, tools in chats.read(source):
            with source.blamed(line):
                turns = tokenizer.conversation_usage(messages, tools, cached=cached)
                if answer_tokens and messages[-1]["role"].lower() == "assistant":
                    raise ValueError("the chat ends with an answer, so leave out --output-tokens")
            if answer_tokens:
                turns[-1] += Usage(output_tokens=answer_tokens)
            yield from turns
