"""Costs, usage records and price sheets."""

import decimal
import pickle
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import create_model

from chat_samples import PLAIN, WITH_CALL, say, tool
from tokenwerk import Prices, Usage

PRICES = Prices("2.50", 10, 1.25)
COUNTS = st.integers(0, 10**15)
AMOUNTS = st.decimals(0, 1000, places=9)


@given(COUNTS, COUNTS, COUNTS, COUNTS, st.lists(AMOUNTS, min_size=4, max_size=4), st.sampled_from([1, 1000, 10**6]))
def test_each_token_is_charged_once_and_nothing_is_rounded(fresh, output, cached, written, prices, unit):
    cost = Prices(*prices[:3], unit, cache_write=prices[3]).cost(
        fresh + cached + written, output, cached, cache_write_tokens=written
    )
    charges = zip((fresh, output, cached, written), map(Fraction, prices), strict=True)
    assert isinstance(cost, Decimal)
    assert Fraction(cost) == sum(Fraction(tokens, unit) * price for tokens, price in charges)


def test_cached_tokens_cost_their_own_price_or_else_the_input_price():
    assert PRICES.cost(1_000_000, 100_000, 400_000) == Decimal("3.00")
    assert Prices(2.5, 10).cost(1_000_000, 0, 400_000, cache_write_tokens=1) == Decimal("2.5")
    assert Prices(2.5, 10, cached_input=0).cost(1_000_000, 0, 400_000) == Decimal("1.5")


def test_a_float_means_its_digits_and_the_callers_context_changes_nothing():
    assert Prices(0.1, 0.2, unit=1).cost(1, 1) == Decimal("0.3")
    with decimal.localcontext(decimal.Context(prec=2, traps=[decimal.Inexact])):
        assert Prices("1.23456", 0).cost(1_234_567, 0) == Decimal("1.52414703552")
    assert pickle.loads(pickle.dumps(PRICES)) == PRICES


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: PRICES.cost(10, 0, 11), ValueError, "11 cached tokens are more than the 10 input tokens"),
        (lambda: PRICES.cost(10, 0, 6, cache_write_tokens=5), ValueError, "more than the 10"),
        (lambda: PRICES.cost(-1, 0), ValueError, "input_tokens must be 0 or more"),
        (lambda: PRICES.cost(1, -1), ValueError, "output_tokens must be 0 or more"),
        (lambda: PRICES.cost(1, 0, -1), ValueError, "cached_tokens must be 0 or more"),
        (lambda: PRICES.cost(1.5, 0), TypeError, "whole number"),
        (lambda: PRICES.cost(True, 0), TypeError, "whole number, not True"),
        (lambda: Prices(-1, 1), ValueError, "the input price must be 0 or more"),
        (lambda: Prices(1, 1, -1), ValueError, "the cached_input price must be 0 or more"),
        (lambda: Prices(1, float("nan")), ValueError, "the output price must be a number"),
        (lambda: Prices("2,50", 1), ValueError, "with a point"),
        (lambda: Prices(None, 1), ValueError, "must be a number"),
        (lambda: Prices("1e999999999", 1), ValueError, "more than 40 digits"),
        (lambda: Prices(1, 1, unit=0), ValueError, "unit must be 1 or more"),
        (lambda: PRICES.cost_of({"total_tokens": 5}), ValueError, "expected a usage record"),
        (lambda: PRICES.cost_of({"usage": None}), ValueError, "usage record.*None"),
        (lambda: PRICES.cost_of({"input_tokens": 5}), ValueError, "and output_tokens"),
        (lambda: PRICES.cost_of({"prompt_tokens": "5"}), TypeError, "prompt_tokens must be a whole number"),
        (lambda: PRICES.cost_of({"prompt_tokens": 5, "total_tokens": 9}), ValueError, "no completion_tokens"),
    ],
)
def test_a_faulty_figure_is_an_error_that_names_it(make, error, message):
    with pytest.raises(error, match=message):
        make()


RECORDS = [
    {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "prompt_tokens_details": {"cached_tokens": 600, "audio_tokens": 0},
        "completion_tokens_details": {"reasoning_tokens": 20},
    },
    {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 600}},
    {"input_tokens": 400, "output_tokens": 50, "cache_read_input_tokens": 600, "cache_creation_input_tokens": None},
]


@pytest.mark.parametrize("record", RECORDS)
def test_cached_tokens_are_inside_openais_input_and_beside_anthropics(record):
    model = create_model("Record", **{key: (object, value) for key, value in record.items()})()
    for spelled in record, {"id": "response", "usage": record}, model, SimpleNamespace(usage=model):
        assert Usage.from_record(spelled) == Usage(1000, 50, 600)
        assert PRICES.cost_of(spelled) == Decimal("0.00225")


def test_anthropics_cache_writes_have_their_own_price():
    record = {"input_tokens": 10, "output_tokens": 0, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 30}
    assert Usage.from_record(record) == Usage(60, 0, 20, 30)
    assert Prices(3, 15, "0.30", 1, cache_write="3.75").cost_of(record) == Decimal("148.5")


def test_records_without_details_or_output_are_read_and_an_ambiguous_one_is_refused():
    assert Usage.from_record({"prompt_tokens": 5, "completion_tokens": 2, "prompt_tokens_details": None}) == Usage(5, 2)
    assert Usage.from_record({"prompt_tokens": 5, "total_tokens": 5}) == Usage(5, 0)
    with pytest.raises(ValueError, match="both OpenAI's and Anthropic's way"):
        Usage.from_record(RECORDS[1] | RECORDS[2])


def test_many_records_are_added_up():
    assert PRICES.cost_of(iter([*RECORDS, Usage(1000, 50, 600)])) == 4 * Decimal("0.00225")
    assert PRICES.cost_of([]) == 0


@pytest.mark.parametrize("name", ["smollm2", "o200k_harmony", "o200k_base"])
def test_every_turn_of_a_conversation_sends_the_history_again(load, name):
    tokenizer = load(name)
    first, second = tokenizer.count_chat(PLAIN[:2]), tokenizer.count_chat(PLAIN)
    answer = tokenizer.count(PLAIN[2]["content"])
    assert tokenizer.conversation_usage(PLAIN) == [Usage(first, answer), Usage(second, 0)]
    usage = tokenizer.conversation_usage([*PLAIN, say("assistant", "Yes")], cached=True)
    assert usage == [Usage(first, answer), Usage(second, 1, first)]
    assert PRICES.cost_of(usage) == PRICES.cost(first + second, answer + 1, first)


@pytest.mark.parametrize("roles", [[], ["system"], ["system", "developer"]])
def test_a_greeting_is_no_request(load, roles):
    tokenizer = load("o200k_base")
    opening = [*(say(role, "Be kind.") for role in roles), say("assistant", "Hello!")]
    asked = [*opening, say("user", "Ready?")]
    assert tokenizer.conversation_usage(opening) == []
    assert tokenizer.conversation_usage([*asked, say("assistant", "Yes")]) == [Usage(tokenizer.count_chat(asked), 1)]


def test_a_tool_call_is_a_request_of_its_own_that_sends_the_tools(load):
    hosted, tools = load("o200k_base"), [tool()]
    assert hosted.conversation_usage(WITH_CALL, tools) == [
        Usage(hosted.count_chat(WITH_CALL[:2], tools), hosted.count("get_weather") + hosted.count('{"city": "Köln"}')),
        Usage(hosted.count_chat(WITH_CALL, tools), 0),
    ]


SHEET = """# Per thousand tokens
unit = "1_000"

[small]
input = 0.1
output = "0.40"

[gpt-4]
input = 30
output = 60
cached_input = 15

[gpt-4.1]
input = 2
output = 8
unit = 1e6

["Org/Model-3.5"]
Input = 3
OUTPUT = 15
cache_write = 3.75
"""


@pytest.mark.parametrize(
    "data", [SHEET.encode(), SHEET.replace("\n", "\r\n").encode("utf-8-sig")], ids=["clean", "as Notepad saves it"]
)
def test_a_sheet_gives_each_models_prices(tmp_path, data):
    (path := tmp_path / "prices.toml").write_bytes(data)
    assert Prices.from_toml(path, "small") == Prices("0.1", "0.4", unit=1000)
    assert Prices.from_toml(path, "gpt-4") == Prices(30, 60, 15, 1000)
    assert Prices.from_toml(str(path), "gpt-4.1") == Prices(2, 8)
    assert Prices.from_toml(path, "org/model-3.5") == Prices(3, 15, unit=1000, cache_write=3.75)


@pytest.mark.parametrize("heading", ["", "[only]\n"])
def test_a_sheet_of_one_model_needs_no_name(tmp_path, heading):
    (path := tmp_path / "prices.toml").write_text(heading + "input = 1\noutput = 2")
    assert Prices.from_toml(path) == Prices(1, 2)


@pytest.mark.parametrize(
    ("data", "model", "message"),
    [
        pytest.param(SHEET, None, "name the model; its models are 'small', 'gpt-4', 'gpt-4.1'", id="no name"),
        pytest.param(SHEET, "large", "no prices for 'large'", id="another name"),
        ("", None, "the input price is missing"),
        ("input = 1", None, "the output price is missing"),
        ("input = 1\noutput = 2\ncached = 1", None, "the key 'cached' is unknown"),
        ("input = 1\nInput = 2", None, "one key twice"),
        ('[a.b]\ninput = 1\n["a.b"]\ninput = 2', "a.b", "'a.b' twice"),
        ("input = 2,50", None, "line 1"),
        ("input = -1\noutput = 2", None, "0 or more"),
        ("input = inf\noutput = 2", None, "must be a number"),
        ("input = true\noutput = 2", None, "must be a number"),
        ("input = 1\noutput = 2\nunit = 0.5", None, "unit must be a whole number"),
        ("input = 1\noutput = 2\nunit = 1e999999999", None, "40 digits"),
        pytest.param(SHEET.encode("utf-16"), None, "save the file as UTF-8", id="UTF-16"),
        pytest.param("input = " + "[" * 100_000, None, "recursion|nested", id="deep"),
        pytest.param("a." * 100_000 + "a = 1", None, "limit of 200 dots", id="dotted"),
        pytest.param("#" * (2 << 20), None, "limit of 1048576 bytes", id="large"),
    ],
)
def test_a_faulty_sheet_is_an_error_that_names_the_file_and_the_cause(tmp_path, data, model, message):
    (path := tmp_path / "prices.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(ValueError, match=f"prices.toml: .*({message})"):
        Prices.from_toml(path, model)


def test_a_unit_with_a_thousands_point_is_never_read_as_one(tmp_path):
    sheet = tmp_path / "prices.toml"
    sheet.write_text('input = 1\noutput = 2\nunit = "1.000"')
    assert Prices.from_toml(sheet).unit == 1000
    sheet.write_text("input = 1\noutput = 2\nunit = 1.000")
    with pytest.raises(ValueError, match="could mean 1 or 1000"):
        Prices.from_toml(sheet)


@pytest.mark.parametrize("side", ["prompt_tokens_details", "completion_tokens_details"])
def test_audio_is_not_priced_as_text(side):
    record = {"prompt_tokens": 100, "completion_tokens": 100}
    assert Usage.from_record(record | {side: {"audio_tokens": 0}}) == Usage(100, 100)
    with pytest.raises(ValueError, match="90 audio tokens"):
        Prices(1, 1).cost_of(record | {side: {"audio_tokens": 90}})
