"""`cost`."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from ..._errors import ArgumentError
from ..._texts.files import TextFile
from ..._texts.json_values import json_values
from ..._tokenizer import Tokenizer
from ...cost import Usage
from ...measuring import Tally
from .. import chats, counting, options, pricing
from ..inputs import Inputs
from ..loading import Loader

_USUAL_DAYS = 30
# Refuses "1m", which would be a million days and not a month.
_MOST_DAYS = 100_000
_PRICES, _CALL, _FORECAST = "Prices", "Calls", "Forecast"


@options.command
@options.as_json
@options.bundle(
    "priced",
    pricing.PriceOptions,
    options.price("--input-price", "For a million input tokens.", heading=_PRICES),
    options.price("--output-price", "For a million output tokens.", heading=_PRICES),
    options.price("--cached-price", "For a million cached input tokens.", heading=_PRICES),
    options.value("--prices sheet", "PATH", "A TOML price sheet instead.", heading=_PRICES),
    options.value("--model", "NAME", "The model in the sheet.", heading=_PRICES),
)
@options.whole("--input-tokens", "The input's length, in place of a text.", heading=_CALL)
@options.whole("--output-tokens", "The answer's length.", default="0", heading=_CALL)
@options.whole("--cached-tokens", "How much of the input is cached.", heading=_CALL)
@options.flag("--chat", "Price every turn of a conversation, from JSON.", heading=_CALL)
@options.flag("--cache-history", "With --chat: earlier input is cached.", heading=_CALL)
@options.allow_loss
@options.flag("--usage", "Price OpenAI's or Anthropic's usage records.", heading=_CALL)
@options.whole("--per-day", "Forecast this many requests like the samples.", heading=_FORECAST)
@options.whole("--days", f"The days of use in a month. By default, {_USUAL_DAYS}.", 1, _MOST_DAYS, heading=_FORECAST)
@options.whole("--output-words", "The answer's length in words.", default="0", heading=_FORECAST)
@options.whole("--instruction-tokens", "Sent with every request.", default="0", heading=_FORECAST)
@options.share("--surcharge", "For retries and growth, such as 20%.", heading=_FORECAST)
@options.whole("--window", "Say how much text this window holds.", heading=_FORECAST)
@options.many_texts
@options.tokenizer
def cost(
    inputs: Inputs,
    loader: Loader,
    priced: pricing.PriceOptions,
    as_json: bool,
    input_tokens: int | None,
    output_tokens: int,
    cached_tokens: int | None,
    chat: bool,
    cache_history: bool,
    allow_loss: bool,
    usage: bool,
    per_day: int | None,
    days: int | None,
    output_words: int,
    instruction_tokens: int,
    surcharge: Decimal | None,
    window: int | None,
) -> int:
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
        (is_counted and (inputs.texts or inputs.paths), "--input-tokens stands in for a text. Give one or the other."),
        (cached_tokens and (chat or usage or is_forecast), "--cached-tokens is for single calls. Leave it out."),
        (output_tokens and (usage or output_words), "--output-tokens goes with neither --usage nor --output-words."),
        (
            priced.cached_price is not None
            and not (usage or cache_history or (cached_tokens is not None and not (chat or is_forecast))),
            "--cached-price would price nothing. It goes with --cached-tokens, --cache-history or --usage.",
        ),
        (
            (inputs.reading.field is not None or inputs.reading.format) and (chat or usage or is_counted),
            "--field and --plain are for texts, and go with none of --chat, --usage and --input-tokens.",
        ),
        (
            (usage or is_counted) and loader != Loader(),
            "With --usage and --input-tokens nothing is counted. Leave out -t, --pattern and --revision.",
        ),
        (is_counted and inputs.has_options, "With --input-tokens no file is read. Leave out --encoding and its like."),
        (allow_loss and not chat, "--allow-loss is for conversations. Add --chat."),
        (cache_history and not chat, "--cache-history is for conversations. Add --chat."),
        (
            not is_forecast and (output_words or instruction_tokens or (surcharge, window, days) != (None, None, None)),
            "--days, --output-words, --instruction-tokens, --surcharge and --window are for a forecast. Add --per-day.",
        ),
    ):
        if mistake:
            raise ArgumentError(message)
    has_output = bool(output_tokens or output_words or chat or usage)
    prices = priced.read(needs_output=has_output)

    if input_tokens is not None:
        pricing.report_calls([Usage(input_tokens, output_tokens, cached_tokens or 0)], prices, None, inputs, as_json)
        return 0
    files = inputs.find_json() if usage or chat else inputs.find()
    if usage:
        pricing.report_calls(_recorded(inputs, files), prices, None, inputs, as_json)
        return inputs.status
    tokenizer = loader.load()
    if chat:
        turns = _turns(tokenizer, inputs, files, output_tokens, cache_history, allow_loss)
        pricing.report_calls(turns, prices, tokenizer.name, inputs, as_json, is_estimate=tokenizer.chat_is_estimate)
        return inputs.status
    sizes = (size for file in files for size in counting.sizes(tokenizer, file, inputs.on_error, in_detail=is_forecast))
    if per_day is None:
        calls = (Usage(size.tokens, output_tokens, cached_tokens or 0) for size in sizes)
        pricing.report_calls(calls, prices, tokenizer.name, inputs, as_json)
        return inputs.status
    tally = Tally(window)
    for size in sizes:
        tally.add(size.tokens, size.words, size.bytes)
    samples = tally.result()
    if (output_words or window is not None) and not samples.has_words:
        raise ArgumentError(
            "The samples have too few spaces to tell their words, which --output-words and --window go by. "
            "Give --output-tokens, and leave those out."
        )
    forecast = samples.forecast(
        per_day,
        output_words=output_words,
        output_tokens=output_tokens,
        instruction_tokens=instruction_tokens,
        days=days or _USUAL_DAYS,
        surcharge=surcharge or 0,
        prices=prices,
    )
    pricing.report_forecast(forecast, samples, tokenizer.name, inputs, as_json)
    return inputs.status


def _recorded(inputs: Inputs, files: Sequence[TextFile]) -> Iterator[Usage]:
    for file in files:
        for value, line in json_values(file, inputs.on_error):
            for record in value if isinstance(value, list) else [value]:
                with inputs.blamed(file, line):
                    yield Usage.from_record(record)


def _turns(
    tokenizer: Tokenizer, inputs: Inputs, files: Sequence[TextFile], answer_tokens: int, cached: bool, allow_loss: bool
) -> Iterator[Usage]:
    """A call for each answer in a chat, and one more where the chat still waits for its last answer."""
    for file in files:
        for line, request in chats.read(inputs, file):
            with inputs.blamed(file, line):
                turns = tokenizer.conversation_usage(request, cached=cached, allow_loss=allow_loss)
                if answer_tokens:
                    if not turns or turns[-1].output_tokens:
                        raise ArgumentError("the chat ends with an answer, so leave out --output-tokens")
                    turns[-1] += Usage(output_tokens=answer_tokens)
                yield from turns
