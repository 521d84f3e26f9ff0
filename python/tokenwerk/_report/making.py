"""From documents to a `Report`, in one pass."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from .. import _arguments
from .._arguments import StrPath, whole
from .._counting import batches
from .._errors import ArgumentError, ArgumentTypeError, Keyword
from .._public import public
from .._results import Text
from .._sources import counts_for, get_tokenizer
from .._texts.reading import Texts, read_texts
from .._tokenizer import Tokenizer
from ..cost import forecasts
from ..cost.price_lists import PriceList, PriceSource, price_list
from ..measuring import compare_counts, measurement
from . import documents
from .lengths import Lengths
from .plan import Plan, Requests
from .results import Report
from .rows import ReportRow

if TYPE_CHECKING:
    from .._numbers import Amount

_Source = Tokenizer | StrPath


class _Model(NamedTuple):
    name: str
    tokenizer: Tokenizer
    instruction: int
    # The start and end tokens that count with each document.
    frame: int
    window: int | None
    priced_as: str | None


@public
def report(
    texts: Iterable[str | Text] | os.PathLike[str],
    tokenizers: _Source | Iterable[_Source] | Mapping[str, _Source],
    window: int | None = None,
    *,
    instruction: str | None = None,
    instruction_tokens: int = 0,
    cache_instruction: bool = False,
    output_tokens: int = 0,
    output_words: int = 0,
    reserve: int | None = None,
    per_day: int | None = None,
    days: int = 30,
    surcharge: Amount = 0,
    prices: PriceSource | None = None,
    base: str | None = None,
    add_special_tokens: bool = False,
    progress: bool = False,
) -> Report:
    """Measures documents under several tokenizers: their tokens, which of them fit, and what they would cost.

    [What will our documents cost?](report.md) goes through an example.

    Args:
        texts: What `read_texts` returns, any iterable of strings, or a `Path` to read. It is read once.
        tokenizers: Tokenizers or sources for `get_tokenizer`, such as `"gpt-4o"`. In a dict, the keys name them.
        window: The context window. By default, each model's own if `prices` has it.
        instruction: The text that is sent with every document. Each tokenizer counts it.
        instruction_tokens: Its length, in place of the text.
        cache_instruction: Whether it is read from the provider's cache, at the price `cached_input`.
        output_tokens: The length of an answer.
        output_words: The same in words, at each tokenizer's tokens a word.
        reserve: The tokens of the window that stay free for the answer. By default, the answer's length.
        per_day: The requests in a day, each with one document like these.
        days: The days of use in a month.
        surcharge: As for `forecast`.
        prices: As for `bill`, where each tokenizer's name is its model's. One `Prices` is for all of them.
        base: The name whose ratio is 1. By default, the first that has no unknown text.
        add_special_tokens: Whether a model's start and end tokens count with each document.
        progress: Whether to show a bar on standard error.

    Raises:
        ArgumentError: There are no documents, a table has no `field`, or the window has no room for a document.
        InputError: A file cannot be read, or a model has no prices.
    """
    if isinstance(texts, str):
        raise ArgumentTypeError(
            Keyword("texts"), " takes several texts; pass read_texts(path) for files, or else [text]"
        )
    if instruction is not None and whole("instruction_tokens", instruction_tokens):
        raise ArgumentError("give ", Keyword("instruction"), " or ", Keyword("instruction_tokens"), ", not both")
    if whole("output_tokens", output_tokens) and whole("output_words", output_words):
        raise ArgumentError("give ", Keyword("output_tokens"), " or ", Keyword("output_words"), ", not both")
    share = forecasts.share(surcharge)
    if share and per_day is None:
        raise ArgumentError(Keyword("surcharge"), " is for a forecast; give ", Keyword("per_day"))
    listed = None if prices is None else price_list(prices)
    plan = Plan(
        None if reserve is None else whole("reserve", reserve),
        output_tokens,
        whole("output_words", output_words),
        None if per_day is None else whole("per_day", per_day),
        whole("days", days),
        share,
        bool(cache_instruction),
        listed.name if listed else None,
        listed.currency if listed else None,
    )
    # All that can be wrong with the arguments shows before the long pass.
    models = []
    for name, tokenizer in _named(tokenizers).items():
        sent = (
            tokenizer.count(instruction) if instruction is not None else whole("instruction_tokens", instruction_tokens)
        )
        priced_as, own_prices, own_window = listed.quote(name) if listed else (None, None, None)
        forecasts.cached_part(sent, plan.cache_instruction, own_prices)
        own_window = own_window if window is None else whole("window", window, least=1)
        frame = tokenizer.count("", add_special_tokens=add_special_tokens)
        models.append(_Model(name, tokenizer, sent, frame, own_window, priced_as))
        _room(models[-1], output_tokens if reserve is None else reserve)
    if reserve is not None and all(model.window is None for model in models):
        raise ArgumentError(Keyword("reserve"), " is a part of the window; give ", Keyword("window"))
    compare_counts({model.name: 0 for model in models}, base)

    source = read_texts(texts) if isinstance(texts, os.PathLike) else _arguments.several(texts)
    lengths = _counted(source, models, progress)
    totals = {model.name: sum(tokens) for model, tokens in zip(models, lengths.tokens, strict=True)}
    compared = compare_counts(totals, base, unknown=dict(zip(totals, lengths.unknown, strict=True)))
    rows = [_row(model, column, compared[column].ratio, lengths, listed, plan) for column, model in enumerate(models)]
    return Report(rows, lengths, plan, list(source.left_out) if isinstance(source, Texts) else [])


def _named(tokenizers: _Source | Iterable[_Source] | Mapping[str, _Source]) -> dict[str, Tokenizer]:
    def loaded(source: _Source) -> Tokenizer:
        return source if isinstance(source, Tokenizer) else get_tokenizer(source)

    if isinstance(tokenizers, Mapping):
        named = [(_arguments.text(name, "each name"), loaded(source)) for name, source in tokenizers.items()]
    else:
        sources = [tokenizers] if isinstance(tokenizers, str) or not isinstance(tokenizers, Iterable) else tokenizers
        pairs = ((source, loaded(source)) for source in sources)
        named = [(source if isinstance(source, str) else tokenizer.name, tokenizer) for source, tokenizer in pairs]
    if not named:
        raise ArgumentError(Keyword("tokenizers"), ' is empty; name one, such as "o200k_base"')
    if twice := [name for name, times in Counter(name for name, _ in named).items() if times > 1]:
        raise ArgumentError(f"two tokenizers are named {twice[0]!r}; pass a dict that gives each a name of its own")
    return dict(named)


def _counted(texts: Iterable[str | Text], models: list[_Model], progress: bool) -> Lengths:
    lengths, tokenizers = Lengths([model.frame for model in models]), [model.tokenizer for model in models]
    with documents.opened(texts, progress) as (items, on_error):
        for batch in batches(items, lambda item: len(item[0])):
            lengths.add(tokenizers, batch, on_error)
    if not lengths:
        raise ArgumentError("there are no documents to report on; name a file or a folder that has some")
    return lengths


def _room(model: _Model, reserve: int) -> int | None:
    if model.window is None:
        return None
    if (room := model.window - model.instruction - reserve) <= 0:
        raise ArgumentError(
            f"the instruction ({model.instruction:,} tokens) and the reserve for the answer ({reserve:,}) leave no "
            f"room for a document in the window of {model.name} ({model.window:,}); shorten one, or give a larger ",
            Keyword("window"),
        )
    return room


def _row(
    model: _Model, column: int, ratio: float | None, lengths: Lengths, prices: PriceList | None, plan: Plan
) -> ReportRow:
    counts = Counter(lengths.tokens[column])
    measured = measurement(counts, sum(lengths.words), lengths.bytes)
    if plan.output_words and not measured.has_words:
        problem = "the documents have too few spaces to tell their words, so leave out "
        raise ArgumentError(problem, Keyword("output_words"), " and give ", Keyword("output_tokens"))
    answer = Fraction(plan.output_words * measured.tokens, measured.words or 1) + plan.output_tokens
    room = _room(model, math.ceil(answer) if plan.reserve is None else plan.reserve)
    requests = Requests(model.name, counts, model.instruction, answer, prices, plan)
    daily = None if plan.per_day is None else plan.per_day * (1 + plan.surcharge)
    characters = sum(lengths.characters) or 1
    return ReportRow(
        name=model.name,
        tokenizer=model.tokenizer.name,
        is_estimate=not counts_for(model.tokenizer, model.name, is_model=bool(model.priced_as)),
        tokens=measured.tokens,
        ratio=ratio,
        tokens_per_word=measured.tokens_per_word if measured.has_words else None,
        shortest=measured.shortest,
        median=measured.median,
        p95=measured.p95,
        longest=measured.longest,
        unknown_share=lengths.unknown[column] / characters,
        # Normalization can turn one character into several.
        byte_share=min(1.0, lengths.split[column] / characters),
        instruction_tokens=model.instruction,
        window=model.window,
        room=room,
        over_window=None if room is None else sum(times for length, times in counts.items() if length > room),
        priced_as=model.priced_as,
        cost=requests.volume(len(lengths)).cost,
        day=None if daily is None else requests.volume(daily),
        month=None if daily is None else requests.volume(daily, plan.days),
    )
