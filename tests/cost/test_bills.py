"""Logs of several providers, built from their SDKs' own types where the tests have those."""

import json
import pickle
from decimal import Decimal

import anthropic.types.beta
import anthropic.types.messages
import openai.types.chat
import openai.types.responses
import pandas
import pytest
from google.genai import types as gemini
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, message_to_dict

import tokenwerk
from tokenwerk import Prices, Usage, bill

PRICES = {"gpt-4o": Prices(2.5, 10, 1.25), "gpt-4o-mini": Prices(0.15, 0.6), "claude": Prices(3, 15)}
PLAIN = {"prompt_tokens": 1000, "completion_tokens": 10}


def completion(model="gpt-4o", **usage):
    fields = {"id": "a", "choices": [], "created": 1_790_000_000, "model": model, "object": "chat.completion"}
    return openai.types.chat.ChatCompletion.model_validate(fields | {"usage": PLAIN | {"total_tokens": 1010} | usage})


def message(**usage):
    fields = {"id": "a", "content": [], "model": "claude", "role": "assistant", "type": "message"}
    return anthropic.types.beta.BetaMessage.model_validate(fields | {"usage": usage})


def step(kind, sent, received, **more):
    counts = {"input_tokens": sent, "output_tokens": received}
    return {"type": kind, **counts, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, **more}


def generated(**usage):
    metadata = gemini.GenerateContentResponseUsageMetadata(**usage)
    return gemini.GenerateContentResponse(model_version="gemini", usage_metadata=metadata)


RESPONSES = {
    "OpenAI": (
        completion(prompt_tokens_details={"cached_tokens": 600}, completion_tokens_details={"reasoning_tokens": 8}),
        Usage(1000, 10, 600),
    ),
    "OpenAI's responses": (
        openai.types.responses.ResponseUsage(
            input_tokens=1000,
            input_tokens_details={"cached_tokens": 600, "cache_write_tokens": 100},
            output_tokens=50,
            output_tokens_details={"reasoning_tokens": 20},
            total_tokens=1050,
        ),
        Usage(1000, 50, 600, 100),
    ),
    "xAI": (
        completion(total_tokens=1910, completion_tokens_details={"reasoning_tokens": 900}, num_sources_used=0),
        Usage(1000, 910),
    ),
    "xAI with little reasoning": (
        completion(total_tokens=1015, completion_tokens_details={"reasoning_tokens": 5}, cost_in_usd_ticks=99),
        Usage(1000, 15),
    ),
    "DeepSeek": (completion(prompt_cache_hit_tokens=900, prompt_cache_miss_tokens=100), Usage(1000, 10, 900)),
    "LiteLLM": (
        completion(
            prompt_tokens_details={
                "cached_tokens": 600,
                "cache_creation_tokens": 300,
                "cache_creation_token_details": {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200},
            },
            cache_read_input_tokens=600,
            cache_creation_input_tokens=300,
            cost=0.01,
        ),
        Usage(1000, 10, 600, 300, 200),
    ),
    "Anthropic": (
        message(
            input_tokens=10,
            output_tokens=5,
            cache_read_input_tokens=20,
            cache_creation_input_tokens=30,
            cache_creation={"ephemeral_5m_input_tokens": 12, "ephemeral_1h_input_tokens": 18},
            output_tokens_details={"thinking_tokens": 4},
            server_tool_use={"web_search_requests": 2, "web_fetch_requests": 1},
            service_tier="standard",
        ),
        Usage(60, 5, 20, 30, 18, 2),
    ),
    "Anthropic's compaction": (
        message(
            input_tokens=2000,
            output_tokens=100,
            iterations=[step("compaction", 90_000, 3000), step("message", 2000, 100)],
        ),
        Usage(92_000, 3100),
    ),
    "Gemini": (
        generated(
            prompt_token_count=1000,
            cached_content_token_count=600,
            candidates_token_count=10,
            thoughts_token_count=5,
            tool_use_prompt_token_count=100,
            total_token_count=1115,
            prompt_tokens_details=[{"modality": "TEXT", "token_count": 742}, {"modality": "IMAGE", "token_count": 258}],
            traffic_type="ON_DEMAND",
        ),
        Usage(1100, 15, 600),
    ),
    "Gemini's refusal": (generated(prompt_token_count=7, total_token_count=7), Usage(7)),
    "LangChain": (
        AIMessage(
            "",
            usage_metadata={
                "input_tokens": 1000,
                "output_tokens": 10,
                "total_tokens": 1010,
                "input_token_details": {"cache_read": 900, "cache_creation": 50, "audio": 0},
                "output_token_details": {"reasoning": 5},
            },
        ),
        Usage(1000, 10, 900, 50),
    ),
}


@pytest.mark.parametrize("name", RESPONSES)
def test_a_record_is_read_as_an_object_and_as_json(name):
    response, expected = RESPONSES[name]
    for options in {}, {"by_alias": True, "exclude_none": True}:
        text = response.model_dump_json(**options)
        assert Usage.from_record(json.loads(text)) == Usage.from_record(json.loads(text, parse_int=float)) == expected
    assert Usage.from_record(response) == expected


def test_each_record_has_its_own_models_prices():
    said = AIMessage(
        "",
        usage_metadata={"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010},
        response_metadata={"model_name": "gpt-4o-mini-2024-07-18"},
    )
    log = [completion(), completion("openai/GPT-4o-2024-08-06"), said, dumpd(said), message_to_dict(said), PLAIN]
    made = bill(iter(log), PRICES, model="gpt-4o")
    assert [(row.model, row.priced_as, row.calls, row.cost) for row in made.rows] == [
        ("gpt-4o", "gpt-4o", 2, Decimal("0.0052")),
        ("openai/GPT-4o-2024-08-06", "gpt-4o", 1, Decimal("0.0026")),
        ("gpt-4o-mini-2024-07-18", "gpt-4o-mini", 3, Decimal("0.000468")),
    ]
    assert made.total == Decimal("0.008268")
    assert pickle.loads(pickle.dumps(made)) == made


def test_a_compaction_is_charged_once_through_litellm_and_langchain():
    steps = [step("compaction", 150_000, 3000), step("message", 10_000, 1000)]
    litellm = {"prompt_tokens": 160_000, "completion_tokens": 4000, "total_tokens": 164_000, "iterations": steps}
    counts = {"input_tokens": 10_000, "output_tokens": 1000}
    original = counts | {"iterations": steps, "server_tool_use": {"web_search_requests": 2}}
    said = AIMessage("", usage_metadata=counts | {"total_tokens": 11_000}, response_metadata={"usage": original})
    assert (Usage.from_record(litellm), Usage.from_record(said)) == (
        Usage(160_000, 4000),
        Usage(160_000, 4000, web_searches=2),
    )


@pytest.mark.parametrize(("model", "searches"), [("gemini-2.5-pro", 1), ("gemini-3-pro", 2)])
def test_geminis_searches_are_counted(model, searches):
    response = generated(prompt_token_count=5)
    response.model_version = model
    response.candidates = [gemini.Candidate(grounding_metadata={"web_search_queries": ["a", "b"]})]
    assert Usage.from_record(response.model_dump(by_alias=True)) == Usage(5, web_searches=searches)


def test_the_tier_and_the_host_are_the_records_own():
    plain = completion().model_dump()
    inlined = gemini.InlinedResponse(response=generated(prompt_token_count=5)).model_dump()
    for record, model, tier in [
        ({"key": "team-a", "response": plain}, "gpt-4o", None),
        ({"custom_id": "a", "response": plain}, "gpt-4o", None),
        ({"key": "team-a", "status": "ok", "model": "gpt-4o", "tier": "gold", **PLAIN}, "gpt-4o", None),
        (plain | {"cache_hit": True, "status": "failure"}, "gpt-4o", None),
        ({"key": "team-a", "status": "ok", "promptTokenCount": 5}, None, None),
        ({"model": "gpt-4o", "tier": "flex", **PLAIN}, "gpt-4o", "flex"),
        (plain | {"service_tier": "priority"}, "gpt-4o", "priority"),
        (plain | {"object": "batch"}, "gpt-4o", "batch"),
        (inlined, "gemini", "batch"),
        ({"metadata": {"key": "1"}, "response": inlined["response"]}, "gemini", "batch"),
        (plain | {"x_groq": {}, "service_tier": "on_demand"}, "groq/gpt-4o", None),
        (plain | {"id": "gen-1", "model": "openai/gpt-4o"}, "openrouter/openai/gpt-4o", None),
    ]:
        assert [row[:2] for row in bill([record], Prices(1, 1)).rows] == [(model, tier)]


def test_an_advisor_has_its_own_row():
    steps = [step("message", 100, 10), step("advisor_message", 1000, 10, model="gpt-4o")]
    made = bill([message(input_tokens=100, output_tokens=10, iterations=steps)], PRICES)
    assert [(row.model, row.usage) for row in made.rows] == [("claude", Usage(100, 10)), ("gpt-4o", Usage(1000, 10))]


def test_an_hours_cache_and_searches_have_their_own_prices():
    lifetimes = {"ephemeral_5m_input_tokens": 400_000, "ephemeral_1h_input_tokens": 600_000}
    written = message(input_tokens=0, output_tokens=0, cache_creation_input_tokens=10**6, cache_creation=lifetimes)
    assert bill([written], Prices(1, 5, cache_write=1.25, cache_write_1h=2)).total == Decimal("1.70")
    with pytest.raises(tokenwerk.InputError, match="add the price cache_write_1h for 'claude'"):
        bill([written], PRICES)
    search = {"type": "web_search_call", "action": {"type": "search"}}
    searched = {"usage": PLAIN, "output": [search, search, search | {"action": {"type": "open_page"}}]}
    assert bill([searched], Prices(0, 0, web_search="0.01")).total == Decimal("0.02")


def test_batch_results_are_read_and_failed_requests_cost_nothing():
    anthropics = anthropic.types.messages.MessageBatchIndividualResponse.model_validate
    answered = message(input_tokens=1000, output_tokens=10).model_dump(exclude_none=True)
    log = [
        {"custom_id": "a", "response": {"status_code": 200, "body": completion().model_dump()}, "error": None},
        {"custom_id": "b", "response": {"status_code": 400, "body": {"error": {}}}, "error": None},
        {"custom_id": "c", "response": None, "error": {"code": "batch_expired"}},
        anthropics({"custom_id": "d", "result": {"type": "succeeded", "message": answered}}),
        anthropics({"custom_id": "e", "result": {"type": "expired"}}),
        {"key": "f", "response": generated(prompt_token_count=1000).model_dump(by_alias=True)},
        gemini.InlinedResponse(response=generated(prompt_token_count=1000)),
        completion(),
        {"cache_hit": True, "call_type": "completion", "model": "gpt-4o", **PLAIN},
    ]
    made = bill(log, PRICES | {"gpt-4o batch": Prices(1.25, 5), "gemini": Prices(1, 1)})
    assert [(row.model, row.tier, row.priced_as, row.cost) for row in made.rows] == [
        ("gpt-4o", "batch", "gpt-4o batch", Decimal("0.0013")),
        ("claude", "batch", "claude", Decimal("0.00315")),
        ("gemini", "batch", "gemini", Decimal("0.002")),
        ("gpt-4o", None, "gpt-4o", Decimal("0.0026")),
    ]
    assert made.unbilled == 4


def test_the_rows_of_a_data_frame_are_records():
    log = [
        {"model": "gpt-4o", **PLAIN, "latency_ms": 3.5, "user": 7},
        {"model": "claude", "input_tokens": 5, "output_tokens": 1},
    ]
    frame = pandas.DataFrame(log)
    for records in frame.to_dict("records"), frame.itertuples(), json.loads(frame.to_json(orient="records")):
        assert [row.usage for row in bill(records, PRICES).rows] == [Usage(1000, 10), Usage(5, 1)]
    with pytest.raises(TypeError, match="to_dict"):
        bill(frame, PRICES)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (completion(total_tokens=1500), "total_tokens of 1500 does not add up"),
        (completion(prompt_cache_hit_tokens=900, prompt_cache_miss_tokens=50), "hits and misses do not add up"),
        (completion(prompt_cache_hit_tokens=9, prompt_tokens_details={"cached_tokens": 8}), "prompt_cache_hit_tokens"),
        (completion(citation_tokens=5), "count citation_tokens"),
        (completion(num_sources_used=5), "count num_sources_used"),
        (completion(prompt_tokens_details={"cache_write_tokens_details": {"ttl_12h_tokens": 5}}), "ttl_12h_tokens"),
        ({"model": "gpt-4o", **PLAIN, "magic_tokens": 1}, "count magic_tokens"),
        ({"model": "gpt-4o", **PLAIN, "prompt_tokens": 1.5}, "must be a whole number"),
        (generated(prompt_token_count=5, prompt_tokens_details=[{"modality": "AUDIO", "token_count": 5}]), "5 audio"),
        (
            generated(prompt_token_count=5, candidates_tokens_details=[{"modality": "IMAGE", "token_count": 5}]),
            "5 image",
        ),
        (message(input_tokens=1, output_tokens=1, iterations=[step("fallback_message", 1, 1, model="b")]), "fallback"),
        (completion("gpt-4o-audio"), "no prices for 'gpt-4o-audio'"),
        (completion("gpt-4"), "no prices for 'gpt-4'"),
        (PLAIN, "name the model"),
        ({"custom_id": "1", "status": 200, "token_usage": PLAIN}, "expected a usage record"),
        ({"usage": PLAIN, "output": [{"type": "image_generation_call"}]}, "generated picture"),
        ({"usage": PLAIN, "object": "chat.completion.chunk", "choices": [{}]}, "middle of a stream"),
        ({"prompt": "my password", "usage": None}, r"this one has prompt, usage \(None\)"),
    ],
    ids=range(18),
)
def test_what_could_give_a_wrong_sum_is_an_error_that_names_it(record, message):
    with pytest.raises(tokenwerk.Error, match=rf"{message}.*\(record 2\)") as caught:
        bill([completion(), record], PRICES)
    assert caught.value.record == 2


def test_prices_without_a_name_are_for_one_model():
    assert bill([completion(), completion("gpt-4o-2024-08-06"), PLAIN], Prices(1, 0)).total == Decimal("0.003")
    with pytest.raises(tokenwerk.ArgumentError, match="both 'gpt-4o' and 'gpt-4o-mini'"):
        bill([completion(), completion("gpt-4o-mini")], Prices(1, 0))


def test_prices_and_usage_that_were_stored_without_the_newer_fields_work():
    prices, usage = Prices.__new__(Prices), Usage.__new__(Usage)
    vars(prices).update(input=Decimal(1), output=Decimal(2), cached_input=None, unit=1, cache_write=None)
    vars(usage).update(input_tokens=3, output_tokens=4, cached_tokens=0, cache_write_tokens=0)
    assert (prices, usage, prices.cost_of(usage)) == (Prices(1, 2, unit=1), Usage(3, 4), 11)
