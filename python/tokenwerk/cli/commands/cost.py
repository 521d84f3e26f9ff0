"""`cost`."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from ..._errors import ArgumentError
from ..._sources import counts_for
from ..._texts.files import TextFile
from ..._texts.json_values import json_values
from ..._tokenizer import Tokenizer
from ...cost import Usage
from ...cost.bills import Ledger
from ...cost.price_lists import price_list
from ...measuring import Tally
from .. import chats, counting, options, pricing
from ..inputs import Inputs
from ..loading import Loader

_CALL, _FORECAST = "Calls", "Forecast"


@options.command
@options.as_json
@pricing.price_options(
    options.value("--model", "NAME", "The model to price. Records keep their own.", heading=pricing.HEADING)
)
@options.whole("--input-tokens", "The input's length, in place of a text.", heading=_CALL)
@options.whole("--output-tokens", "The answer's length.", default="0", heading=_CALL)
@options.whole("--cached-tokens", "How much of the input is cached.", heading=_CALL)
@options.flag("--chat", "Price every turn of a conversation, from JSON.", heading=_CALL)
@options.flag("--cache-history", "With --chat: earlier input is cached.", heading=_CALL)
@options.allow_loss
@options.flag("--usage", "Price a log of usage records, each at its model's prices.", heading=_CALL)
@options.whole("--per-day", "Forecast this many requests like the samples.", heading=_FORECAST)
@pricing.days(_FORECAST)
@options.whole("--output-words", "The answer's length in words.", default="0", heading=_FORECAST)
@options.whole("--instruction-tokens", "Sent with every request.", default="0", heading=_FORECAST)
@options.flag("--cache-instruction", "It is read from the cache. --cached-price implies this.", heading=_FORECAST)
@options.share("--surcharge", "For retries and growth, such as 20%.", heading=_FORECAST)
@options.whole("--window", "Say how much text this window holds.", heading=_FORECAST)
@options.many_texts
@options.tokenizer
def cost(
    inputs: Inputs,
    loader: Loader,
    priced: pricing.PriceOptions,
    model: str | None,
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
    cache_instruction: bool,
    surcharge: Decimal | None,
    window: int | None,
) -> int:
    """Price a call, a conversation or a log, or forecast a day and a month.

    Examples:
      tokenwerk cost -f prompt.txt --input-price 2.50
      tokenwerk cost --chat -f chat.json --input-price 2.50 --output-price 10
      tokenwerk cost --usage -f log.jsonl --prices list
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
            and not (usage or cache_history or (is_forecast and instruction_tokens))
            and (cached_tokens is None or chat or is_forecast),
            "--cached-price would price nothing. It goes with --cached-tokens, --cache-history, --usage or "
            "--instruction-tokens.",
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
        (
            model is not None and priced.prices is None,
            "--model chooses from a price sheet. Add --prices PATH, or name a tokenizer with -t.",
        ),
        (cache_instruction and not is_forecast, "--cache-instruction is for a forecast. Add --per-day."),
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
    prices = price_list(priced.source(needs_output=has_output))

    if usage:
        ledger = Ledger(prices, model)
        _enter(ledger, inputs)
        pricing.report_bill(ledger.bill(), pricing.Basis(prices, None), inputs, as_json)
        return inputs.status
    # A sheet for one model names it by itself. Otherwise -t can, as in `-t gpt-4o --prices list`.
    model = model or (next(iter(prices.models)) if len(prices.models) == 1 else loader.source) or None
    prices.quote(model)
    if input_tokens is not None:
        call = Usage(input_tokens, output_tokens, cached_tokens or 0)
        pricing.report_calls([call], pricing.Basis(prices, model), inputs, as_json)
        return 0
    files = inputs.find_json() if chat else inputs.find(as_samples=is_forecast)
    tokenizer = loader.load_for(model)
    is_estimate = model is not None and not counts_for(tokenizer, model, is_model=True)
    basis = pricing.Basis(prices, model, tokenizer.name, is_estimate or (chat and tokenizer.chat_is_estimate))
    if chat:
        turns = _turns(tokenizer, inputs, files, output_tokens, cache_history, allow_loss)
        pricing.report_calls(turns, basis, inputs, as_json)
        return inputs.status
    sizes = (size for file in files for size in counting.sizes(tokenizer, file, inputs.on_error, in_detail=is_forecast))
    if per_day is None:
        calls = (Usage(size.tokens, output_tokens, cached_tokens or 0) for size in sizes)
        pricing.report_calls(calls, basis, inputs, as_json)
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
    quotes = {prices.quote(basis.model, instruction_tokens + tokens) for tokens in (samples.shortest, samples.longest)}
    if len(quotes) > 1:
        raise ArgumentError("Some samples are so long that they have other prices. Use: tokenwerk report")
    forecast = samples.forecast(
        per_day,
        output_words=output_words,
        output_tokens=output_tokens,
        instruction_tokens=instruction_tokens,
        cache_instruction=cache_instruction or priced.cached_price is not None,
        days=days or pricing.USUAL_DAYS,
        surcharge=surcharge or 0,
        prices=quotes.pop().prices,
    )
    pricing.report_forecast(forecast, samples, basis, inputs, as_json)
    return inputs.status


def _enter(ledger: Ledger, inputs: Inputs) -> None:
    for file in inputs.find_json():
        for value, line in json_values(file, inputs.on_error):
            is_array = isinstance(value, list) and line is None
            for number, record in enumerate(value if isinstance(value, list) else [value], 1):
                with inputs.blamed(file._replace(format="json"), number) if is_array else inputs.blamed(file, line):
                    ledger.add(record)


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
