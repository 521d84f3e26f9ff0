"""Estimates for hosted models.

The two examples, and the counts that OpenAI's API gave for them, are from "How to count tokens with tiktoken" in the
OpenAI Cookbook (MIT licence).
"""

import pytest
import tiktoken

import tokenwerk
from chat_samples import PLAIN, WITH_CALL, say, tool

JARGON = [
    say(
        "system", "You are a helpful, pattern-following assistant that translates corporate jargon into plain English."
    ),
    say("system", "New synergies will help drive top-line growth.", name="example_user"),
    say("system", "Things working well together will increase revenue.", name="example_assistant"),
    say(
        "system",
        "Let's circle back when we have more bandwidth to touch base on opportunities for increased leverage.",
        name="example_user",
    ),
    say("system", "Let's talk later when we're less busy about how to do better.", name="example_assistant"),
    say("user", "This late pivot means we don't have time to boil the ocean for the client deliverable."),
]
WEATHER = [
    say("system", "You are a helpful assistant that can answer to questions about the weather."),
    say("user", "What's the weather like in San Francisco?"),
]
PROPERTIES = {
    "location": {"type": "string", "description": "The city and state, e.g. San Francisco, CA"},
    "unit": {"type": "string", "description": "The unit of temperature to return", "enum": ["celsius", "fahrenheit"]},
}


def weather_tool(properties):
    described = tool("get_current_weather", "Get the current weather in a given location")
    described["function"]["parameters"] = {"type": "object", "properties": properties, "required": ["location"]}
    return described


@pytest.mark.parametrize(("name", "plain", "with_tool"), [("cl100k_base", 129, 105), ("o200k_base", 124, 101)])
def test_the_documented_examples_have_the_counts_that_the_api_gave(load, name, plain, with_tool):
    assert load(name).chat_is_estimate
    assert load(name).count_chat(JARGON) == plain
    assert load(name).count_chat(JARGON, add_generation_prompt=False) == plain - 3
    assert load(name).count_chat(WEATHER, [weather_tool(PROPERTIES)]) == with_tool


def test_special_tokens_count_as_text(load):
    text = "<|endoftext|>"
    tokens = len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))
    assert load("o200k_base").count_chat([say("user", text)]) == 3 + 1 + tokens + 3


def test_calls_and_nested_schemas_are_never_counted_as_nothing(load):
    hosted, long = load("o200k_base"), "word " * 100
    without_call = [*WITH_CALL[:2], say("assistant", None), WITH_CALL[3]]
    assert hosted.count_chat(WITH_CALL) - hosted.count_chat(without_call) > hosted.count('{"city": "Köln"}')
    inner = {"description": long}
    for schema in {"properties": {"b": inner}}, {"items": inner}, {"anyOf": [inner]}, {"enum": [long, 1]}:
        assert hosted.count_chat(PLAIN, [weather_tool({"a": schema})]) > hosted.count_chat(PLAIN) + 100


def test_there_are_no_ids_and_no_template_keywords(load):
    with pytest.raises(ValueError, match="count_chat gives an estimate"):
        load("o200k_base").encode_chat(PLAIN)
    with pytest.raises(TypeError, match="enable_thinking"):
        load("o200k_base").count_chat(PLAIN, enable_thinking=False)


@pytest.mark.parametrize("name", ["o200k_base", "o200k_harmony"])
def test_a_name_gives_no_tokenizer_a_chat_format(load, tmp_path, name):
    load("gpt2").save(tmp_path / name)
    tokenizer = tokenwerk.get_tokenizer(tmp_path / name)
    assert (tokenizer.name, tokenizer.chat_is_estimate) == (name, False)
    with pytest.raises(ValueError, match="has no chat template"):
        tokenizer.count_chat([{"role": "user", "content": "Hi"}])


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base", "o200k_harmony"])
def test_a_copy_of_an_encoding_has_its_chat_format_under_any_name(load, name):
    chat, own = [{"role": "user", "content": "Hi"}], load(name)
    parts = {"pat_str": own._pat_str, "special_tokens": own._special_tokens}
    assert tokenwerk.Encoding("copy", mergeable_ranks=own._mergeable_ranks, **parts).count_chat(chat) == own.count_chat(
        chat
    )
    other = tokenwerk.Encoding(name, mergeable_ranks=load("gpt2")._mergeable_ranks, **parts)
    with pytest.raises(ValueError, match="has no chat template"):
        other.count_chat(chat)


def test_the_generation_prompt_is_a_flag_and_no_factor(load):
    count = load("o200k_base").count_chat
    assert (count(PLAIN, None, 2.5), count(PLAIN, None, None)) == (count(PLAIN), count(PLAIN, None, False))
