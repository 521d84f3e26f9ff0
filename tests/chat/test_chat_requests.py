"""Whole requests, in the shapes of the official SDKs."""

import copy
import json
import typing

import anthropic.types
import openai.types.chat
import openai.types.responses
import pydantic
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Messages
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming as Completions
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming as Responses

import published_templates as published
import tokenwerk
from chat_samples import PLAIN, call, say, tool

FORMATS = ["qwen3", "o200k_harmony", "o200k_base", "cl100k_base"]
LONG = "word " * 3000
SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "description": LONG}}}
PICTURE = "data:image/png;base64,iVBOR"


def conforms(value, kind):
    """Whether a value has one of the SDKs' types, with no key that they do not know."""
    import typing_extensions as extensions

    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if extensions.is_typeddict(kind):
        hints = extensions.get_type_hints(kind, include_extras=True)
        required = {key for key, hint in hints.items() if typing.get_origin(hint) is extensions.Required}
        is_open = getattr(kind, "__extra_items__", extensions.NoExtraItems) is not extensions.NoExtraItems
        return (
            isinstance(value, dict)
            and required <= value.keys()
            and all(conforms(item, hints[key]) if key in hints else is_open for key, item in value.items())
        )
    if origin in (extensions.Required, typing.Annotated):
        return conforms(value, inner[0])
    if origin is typing.Union:
        return any(conforms(value, each) for each in inner)
    if origin is typing.Literal:
        return value in inner
    if origin is dict:
        return isinstance(value, dict)
    if origin is not None:
        return isinstance(value, list) and all(conforms(item, inner[0]) for item in value)
    return isinstance(value, kind)


def test_the_check_of_shapes_can_fail():
    assert conforms({"model": "m", "messages": PLAIN}, Completions)
    assert not conforms({"model": "m", "messages": [{"role": "user", "text": "a"}]}, Completions)
    assert not conforms({"messages": PLAIN}, Completions)


def spelled_three_ways(system, question, thought, preamble, arguments, output):
    """One agent's request for each API, and the chat that it stands for."""
    function, encoded = tool()["function"], json.dumps(arguments, ensure_ascii=False)
    answer = say("assistant", preamble, tool_calls=[call(arguments=encoded), call("other", "{}", "call_2")])
    results = [say("tool", output, tool_call_id="call_1"), say("tool", "", tool_call_id="call_2")]
    chat = [say("system", system), say("user", question), answer, *results, say("user", question)]
    completions = {"model": "gpt-5", "messages": chat, "tools": [tool()], "temperature": 0.5, "metadata": {"a": LONG}}
    summary = [{"type": "summary_text", "text": thought}]
    responses = {
        "model": "gpt-5",
        "instructions": system,
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": question}]},
            {"type": "reasoning", "id": "r", "summary": summary},
            {"role": "assistant", "content": preamble},
            {"type": "function_call", "call_id": "call_1", "name": "get_weather", "arguments": encoded},
            {"type": "function_call", "call_id": "call_2", "name": "other", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": output},
            {"type": "function_call_output", "call_id": "call_2", "output": ""},
            {"type": "message", "role": "user", "content": question},
        ],
        "tools": [{"type": "function", **function, "strict": None}],
        "text": {"format": {"type": "text"}},
    }
    blocks = [
        {"type": "thinking", "thinking": thought, "signature": LONG},
        {"type": "text", "text": preamble},
        {"type": "tool_use", "id": "call_1", "name": "get_weather", "input": arguments},
        {"type": "tool_use", "id": "call_2", "name": "other", "input": {}},
    ]
    replies = [
        {"type": "tool_result", "tool_use_id": "call_1", "content": [{"type": "text", "text": output}]},
        {"type": "tool_result", "tool_use_id": "call_2"},
        {"type": "text", "text": question},
    ]
    messages = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 9,
        "system": [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
        "messages": [say("user", question), say("assistant", blocks), say("user", replies)],
        "tools": [
            {"name": "get_weather", "description": function["description"], "input_schema": function["parameters"]}
        ],
    }
    thinking = [*chat[:2], answer | {"reasoning_content": thought}, *chat[3:]]
    return [(completions, Completions, chat), (responses, Responses, thinking), (messages, Messages, thinking)]


def test_the_samples_have_the_sdks_types():
    for body, kind, _ in spelled_three_ways("s", "q", "t", "p", {"a": 1}, "o"):
        assert conforms(body, kind), kind


TEXT = st.text("a 四\n<|im_end|>", max_size=12).map("T{}.".format)


@pytest.mark.parametrize(
    ("name", "template"), [*((name, None) for name in FORMATS), ("qwen3", "trl/qwen3_6"), ("qwen3", "trl/glm4moe")]
)
@settings(max_examples=15)
@given(texts=st.tuples(TEXT, TEXT, TEXT, TEXT, st.dictionaries(TEXT, TEXT | st.integers(), max_size=2), TEXT))
def test_each_api_counts_as_the_chat_that_it_stands_for(load, name, template, texts):
    source = {"chat_template": published.source(template)} if template else {}
    for body, kind, chat in spelled_three_ways(*texts):
        body, tokens = body | source, load(name).count_chat(chat, [tool()], **source)
        line = {"custom_id": "1", "params": body} if kind is Messages else {"url": "/v1/responses", "body": body}
        before = copy.deepcopy(body)
        assert load(name).count_request(body) == load(name).count_request(line) == tokens
        assert body == before


ASK = {"model": "m", "messages": [say("user", "Hi")]}
INPUT = {"model": "m", "input": "Hi"}
CLAUDE = ASK | {"max_tokens": 9}
GRAMMAR = {"syntax": "lark", "definition": LONG}
DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": LONG}}
FOUND = {"type": "search_result", "source": "s", "title": "t", "content": [{"type": "text", "text": LONG}]}
CUSTOM_CALL = {"id": "1", "type": "custom", "custom": {"name": "f", "input": LONG}}
REASONED = {"type": "reasoning", "id": "r", "summary": [], "content": [{"type": "reasoning_text", "text": LONG}]}
PLACES = [
    (Completions, ASK | {"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}}),
    (Completions, ASK | {"functions": [{"name": "f", "parameters": SCHEMA}]}),
    (
        Completions,
        ASK
        | {"tools": [{"type": "custom", "custom": {"name": "f", "format": {"type": "grammar", "grammar": GRAMMAR}}}]},
    ),
    (Completions, ASK | {"messages": [*ASK["messages"], say("assistant", None, tool_calls=[CUSTOM_CALL])]}),
    (
        Completions,
        ASK | {"messages": [*ASK["messages"], say("assistant", None, function_call={"name": "f", "arguments": LONG})]},
    ),
    (Completions, ASK | {"messages": [*ASK["messages"], say("function", LONG, name="f")]}),
    (Responses, INPUT | {"instructions": LONG}),
    (Responses, INPUT | {"text": {"format": {"type": "json_schema", "name": "n", "schema": SCHEMA}}}),
    (Responses, INPUT | {"tools": [{"type": "custom", "name": "f", "format": {"type": "grammar", **GRAMMAR}}]}),
    (
        Responses,
        INPUT
        | {
            "tools": [
                {
                    "type": "namespace",
                    "name": "n",
                    "description": "d",
                    "tools": [{"type": "function", "name": "f", "description": LONG}],
                }
            ]
        },
    ),
    (Responses, INPUT | {"input": [say("user", "Hi"), REASONED]}),
    (Messages, CLAUDE | {"system": LONG}),
    (Messages, CLAUDE | {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}),
    (
        Messages,
        CLAUDE | {"tools": [{"name": "f", "input_schema": {"type": "object"}, "input_examples": [{"a": LONG}]}]},
    ),
    (Messages, CLAUDE | {"messages": [say("user", [DOCUMENT])]}),
    (Messages, CLAUDE | {"messages": [say("user", [FOUND])]}),
]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("kind", "body"), PLACES, ids=range(len(PLACES)))
def test_all_that_the_model_reads_counts(load, name, kind, body):
    assert conforms(body, kind)
    assert 3000 < load(name).count_request(body) < 3300


@pytest.mark.parametrize("name", FORMATS)
def test_a_tool_in_mcps_spelling_counts_as_with_parameters(load, name):
    described = {"name": "f", "description": "D."}
    tokens = load(name).count_chat(PLAIN, [{"type": "function", "function": described | {"parameters": SCHEMA}}])
    mcp = described | {"title": "F", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
    assert (
        load(name).count_chat(PLAIN, [mcp])
        == load(name).count_request({"messages": PLAIN, "tools": [mcp]})
        == tokens
        > 3000
    )


SEEN = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
NOT_TEXT = [
    (
        Completions,
        part := {"type": "image_url", "image_url": {"url": PICTURE}},
        ASK | {"messages": [say("user", [part])]},
    ),
    (Completions, part := {"type": "file", "file": {"file_id": "1"}}, ASK | {"messages": [say("user", [part])]}),
    (Responses, part := {"type": "input_image", "detail": "low"}, INPUT | {"input": [say("user", [part])]}),
    (Responses, part := {"type": "web_search"}, INPUT | {"tools": [part]}),
    (Responses, part := {"type": "item_reference", "id": "1"}, INPUT | {"input": [say("user", ""), part]}),
    (
        Responses,
        part := REASONED | {"content": [], "encrypted_content": "x"},
        INPUT | {"input": [say("user", ""), part]},
    ),
    (Responses, {"type": "previous_response_id", "previous_response_id": "r"}, INPUT | {"previous_response_id": "r"}),
    (
        Messages,
        SEEN,
        CLAUDE | {"messages": [say("user", [{"type": "tool_result", "tool_use_id": "1", "content": [SEEN]}])]},
    ),
    (Messages, part := {"type": "redacted_thinking", "data": "x"}, CLAUDE | {"messages": [say("assistant", [part])]}),
    (Messages, part := {"type": "bash_20250124", "name": "bash"}, CLAUDE | {"tools": [part]}),
]


@pytest.mark.parametrize(("kind", "part", "body"), NOT_TEXT, ids=range(len(NOT_TEXT)))
def test_what_is_not_text_goes_to_count_part_or_is_an_error(load, kind, part, body):
    assert conforms(body, kind)
    hosted, seen = load("o200k_base"), []
    with pytest.raises(tokenwerk.ArgumentError, match=r"cannot be counted here.*count_part="):
        hosted.count_request(body)
    assert 1000 < hosted.count_request(body, lambda part: seen.append(part) or 1000) < 1020
    assert seen == [part]
    with pytest.raises(TypeError, match="the result of count_part must be a whole number"):
        hosted.count_request(body, lambda part: None)


@pytest.mark.parametrize(
    ("kinds", "wrap"),
    [
        (openai.types.responses.ResponseInputItemParam, lambda item: {"input": [say("user", ""), item]}),
        (openai.types.responses.ToolParam, lambda tool: INPUT | {"tools": [tool]}),
        (openai.types.chat.ChatCompletionContentPartParam, lambda part: {"messages": [say("user", [part])]}),
        (anthropic.types.ContentBlockParam, lambda part: {"system": "", "messages": [say("assistant", [part])]}),
        (anthropic.types.ToolUnionParam, lambda tool: ASK | {"tools": [tool]}),
    ],
    ids=range(5),
)
def test_no_type_of_the_sdks_is_passed_over(load, kinds, wrap):
    def names(hint):
        return [hint] if isinstance(hint, str) else [name for inner in typing.get_args(hint) for name in names(inner)]

    hints = [typing.get_type_hints(kind) for kind in typing.get_args(kinds) if hasattr(kind, "__total__")]
    types = {name for each in hints for name in names(each.get("type"))}
    assert len(types) >= 4
    for kind in types:
        text = dict.fromkeys(["text", "thinking", "description", "arguments", "output", "content", "input"], LONG)
        item = {"type": kind, "role": "user", "name": "f", **text} | (REASONED if kind == "reasoning" else {})
        assert load("o200k_base").count_request(wrap(item), lambda part: 3000) > 3000, kind


def test_no_key_of_the_sdks_is_taken_for_a_misspelling(load):
    from anthropic.types.beta.message_create_params import MessageCreateParamsBase as Beta

    from tokenwerk.chat import requests

    keys = {key for kind in (Completions, Responses, Messages, Beta) for key in typing.get_type_hints(kind)}
    others = keys - {*requests._READ, *requests._ADDED_BY_THE_PROVIDER}
    assert load("o200k_base").count_request(dict.fromkeys(others, "x") | ASK) == load("o200k_base").count_request(ASK)


def test_an_sdks_objects_are_read_like_dicts(load):
    class Body(pydantic.BaseModel):
        input: list
        tools: None = None

    item = {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"}
    objects = Body(input=[say("user", "Hi"), openai.types.responses.ResponseFunctionToolCall(**item)])
    assert load("o200k_harmony").count_request(objects) == load("o200k_harmony").count_request(
        {"input": [say("user", "Hi"), item]}
    )


def test_a_servers_options_reach_the_format(load):
    qwen, oss, started = load("qwen3"), load("o200k_harmony"), [*PLAIN, say("assistant", "It is")]
    thinking = {"messages": PLAIN, "chat_template_kwargs": {"enable_thinking": False}}
    assert qwen.count_request(thinking) == qwen.count_chat(PLAIN, enable_thinking=False) != qwen.count_chat(PLAIN)
    assert qwen.count_request({"messages": PLAIN, "add_generation_prompt": False}) == qwen.count_chat(
        PLAIN, None, False
    )
    continued = qwen.count_chat(started, continue_final_message=True)
    assert qwen.count_request({"messages": started, "continue_final_message": True}) == continued
    assert qwen.count_request({"system": PLAIN[0]["content"], "messages": started[1:]}) == continued
    with pytest.raises(ValueError, match="reasoning_effort must be one of"):
        oss.count_request({"input": "Hi", "reasoning": {"effort": "most"}})


def test_a_response_format_stands_where_the_format_has_a_place_for_it(load):
    wanted = {"type": "json_schema", "json_schema": {"name": "list", "description": "D.", "schema": {"type": "array"}}}
    body, oss = ASK | {"response_format": wanted}, load("o200k_harmony")
    section = '<|start|>developer<|message|># Response Formats\n\n## list\n\n// D.\n{"type":"array"}<|end|>'
    assert oss.count_request(body) == oss.count_request(ASK) + len(oss.encode(section, allowed_special="all"))
    source = {"chat_template": published.source("trl-package/mistral_large_4")}
    assert oss.count_request(body | source) == oss.count_chat(ASK["messages"], response_format=wanted, **source)


def test_the_arguments_of_an_sdks_call_count_as_the_request_that_it_sends(load):
    qwen, extra = load("qwen3"), {"chat_template_kwargs": {"enable_thinking": False}}
    arguments = ASK | {"extra_body": extra, "tools": openai.NOT_GIVEN, "system": anthropic.omit}
    assert qwen.count_request(arguments) == qwen.count_request(ASK | extra) > qwen.count_request(ASK)


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_details": [{"type": "reasoning.text", "text": LONG}]},
        {"thinking_blocks": [{"type": "thinking", "thinking": LONG, "signature": "a"}]},
        {"reasoning": LONG, "reasoning_details": [{"type": "reasoning.summary", "summary": LONG}]},
    ],
    ids=range(3),
)
def test_reasoning_in_blocks_counts_once(load, fields):
    def count(**more):
        messages = [*ASK["messages"], say("assistant", None, tool_calls=[call()], **more)]
        return load("o200k_harmony").count_request({"messages": messages})

    assert count(**fields) == count(reasoning_content=LONG) > 3000


def test_encrypted_reasoning_beside_its_summary_is_not_passed_over(load):
    answer = say("assistant", "Yes.", reasoning="Hm.", reasoning_details=[{"type": "reasoning.encrypted", "data": "a"}])
    assert load("o200k_base").count_request({"messages": [answer]}, count_part=lambda part: 1000) > 1000


@pytest.mark.parametrize("place", range(3))
def test_a_remark_between_calls_is_no_final_answer_that_removes_the_reasoning(load, place):
    items = [
        {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "Done."},
    ]
    items.insert(place, {"role": "assistant", "content": "Let me see.", "phase": "commentary"})
    reasoning = {"type": "reasoning", "summary": [{"type": "summary_text", "text": LONG}]}
    assert load("o200k_harmony").count_request({"input": [say("user", "Hi"), reasoning, *items]}) > 3000


def test_the_description_of_the_parameters_counts_for_later_models(load):
    schema = {"type": "object", "description": LONG, "properties": {"a": {"type": "string"}}}
    assert load("o200k_base").count_chat(PLAIN, [{"name": "f", "parameters": schema}]) > 3000


@pytest.mark.parametrize("has_prompt", [False, True])
def test_a_record_with_a_system_key_is_not_continued_if_it_says_how_it_ends(load, has_prompt):
    qwen, messages = load("qwen3"), [say("user", "Hi"), say("assistant", "Hello.")]
    record = {"system": "Be brief.", "messages": messages, "add_generation_prompt": has_prompt}
    assert qwen.count_request(record) == qwen.count_chat([say("system", "Be brief."), *messages], None, has_prompt)


def test_a_record_of_a_data_set_may_have_keys_of_its_own(load):
    record = ASK | {"prompt": "Hi", "text": "Hi", "id": "7", "source": {"a": 1}, "reasoning": "none", "input": "Hi"}
    assert load("o200k_base").count_request(record) == load("o200k_base").count_request(ASK)


@pytest.mark.parametrize(
    ("body", "error", "problem"),
    [
        (PLAIN, TypeError, "the request must be a dict"),
        ({"prompt": "Hi"}, ValueError, "this is not a chat"),
        ({"messages": []}, ValueError, "at least one message"),
        ({"messages": "Hi"}, TypeError, "messages must be a list"),
        ({"messages": [{"role": "user"}]}, ValueError, "has no content"),
        ({"input": [5]}, TypeError, r"input\[0\] must be a dict"),
        ({"model": "text-embedding-3-small", "input": "Hi"}, ValueError, "takes no chat"),
        ({"url": "/v1/embeddings", "body": {"input": "Hi"}}, ValueError, "takes no chat"),
        (ASK | {"responseFormat": {"a": 1}}, ValueError, "spell it as 'response_format'"),
        (ASK | {"tool": [tool()]}, ValueError, "spell it as 'tools'"),
        (ASK | {"system_prompt": "a"}, ValueError, "spell it as 'system'"),
        (ASK | {"response_format": {"type": "json_schema"}}, ValueError, "has no schema"),
        (ASK | {"chat_template_kwargs": "a"}, TypeError, "chat_template_kwargs must be a dict"),
        ({"input": "Hi", "text_format": pydantic.BaseModel}, TypeError, "model_json_schema"),
        ({"requests": [{"custom_id": "1", "params": ASK}]}, ValueError, "Pass each of its"),
    ],
    ids=range(15),
)
def test_a_faulty_request_is_an_error_that_names_the_cause(load, body, error, problem):
    with pytest.raises(error, match=problem):
        load("o200k_base").count_request(body)


def test_the_estimate_is_what_openais_api_has_counted(load, shared):
    cases = json.loads((shared / "vectors" / "openai-chat-tokens.json").read_bytes())
    recorded = [case.pop("tokens") for case in cases]
    assert len(cases) == 36 and [load("cl100k_base").count_request(case) for case in cases] == recorded


def test_definitions_count_once_and_a_recursive_schema_ends(load):
    node = {"type": "object", "description": LONG, "properties": {"next": {"$ref": "#/$defs/Node"}}}
    schema = {"$defs": {"Node": node}, "properties": {key: {"$ref": "#/$defs/Node"} for key in "abc"}}
    assert 3000 < load("o200k_base").count_chat(PLAIN, [{"name": "f", "parameters": schema}]) < 3200
