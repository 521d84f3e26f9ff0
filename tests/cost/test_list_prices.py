"""List prices, against genai-prices' own sums."""

from datetime import datetime, timezone

import genai_prices
import pytest

import tokenwerk
from tokenwerk import bill

WHEN = datetime(2026, 12, 1, 12, tzinfo=timezone.utc)
MODELS = ["gpt-4o-2024-08-06", "gpt-5.4", "claude-sonnet-4-5-20250929", "gemini-2.5-pro", "deepseek-chat", "grok-4"]


def record(model, sent, **more):
    usage = {"prompt_tokens": sent, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 600}}
    return {"model": model, "created": WHEN.timestamp(), "usage": usage, **more}


def expected(model, sent, **options):
    usage = genai_prices.Usage(input_tokens=sent, output_tokens=50, cache_read_tokens=600)
    return genai_prices.calc_price(usage, model, genai_request_timestamp=WHEN, **options).total_price


@pytest.mark.parametrize("model", MODELS)
def test_each_request_has_the_price_of_its_length_and_its_day(model):
    lengths = 1000, 200_000, 200_001, 300_000
    made = bill([record(model, sent) for sent in lengths], "list")
    assert made.total == sum(expected(model, sent) for sent in lengths)
    assert f"genai-prices {genai_prices.__version__}" in made.prices


def test_a_batch_costs_less_and_an_unknown_tier_is_refused():
    line = {"custom_id": "a", "response": {"status_code": 200, "body": record("gpt-4o", 1000)}}
    batch = expected("gpt-4o", 1000, price_context={"processing": "batch"})
    assert bill([line], "list").total == batch < expected("gpt-4o", 1000)
    with pytest.raises(tokenwerk.InputError, match="in the tier 'scale'"):
        bill([record("gpt-4o", 1000, service_tier="scale")], "list")


def test_a_model_is_found_under_a_gateways_name_and_an_unknown_one_is_refused():
    of = tokenwerk.cost.prices_of
    assert of("openai/gpt-4o", "list") == of("GPT-4o", "list") != of("gpt-4o-mini", "list")
    assert of("models/gemini-2.5-pro", "list") == of("gemini/gemini-2.5-pro", "list")
    assert of("text-embedding-3-small", "list").input > 0
    with pytest.raises(tokenwerk.InputError, match="no prices for 'our-model'"):
        of("our-model", "list")


def test_a_report_takes_each_models_window_and_prices_long_documents_higher():
    texts = ["a" + " a" * 999, "a" + " a" * 299_999]
    made = tokenwerk.report(texts, {"gpt-4o": "gpt-4o", "claude-sonnet-4-5": "o200k_base"}, prices="list")
    assert [(row.window, row.over_window, row.is_estimate) for row in made.rows] == [
        (128_000, 1, False),
        (200_000, 1, True),
    ]
    usages = [genai_prices.Usage(input_tokens=tokens) for tokens in (1000, 300_000)]
    assert made.rows[1].cost == sum(genai_prices.calc_price(each, "claude-sonnet-4-5").total_price for each in usages)
