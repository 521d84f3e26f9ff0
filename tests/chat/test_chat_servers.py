"""Chats as servers take them: calls, a template's own roles and parts, continuing, and keywords."""

import json

import pytest

import published_templates as published
from chat_samples import PLAIN, call, say, tool
from published_templates import ANSWER, FOLLOW_UP, QUESTION, SYSTEM, TOKENS, calling, each_template, jinja, result
from tokenwerk import ArgumentError, ArgumentTypeError, TemplateError

GEMMA_4, LLAMA_3_1 = "ik_llama.cpp/google-gemma-4-31B-it", "trl/llama3_1"


@pytest.fixture
def render(load):
    def render(name, messages, tools=None, **options):
        return load("gpt2").render_chat(messages, tools, chat_template=published.source(name), **TOKENS, **options)

    return render


def expected(name, messages, tools=None):
    text = jinja(published.source(name), messages=messages, tools=tools, add_generation_prompt=True, **TOKENS)
    assert text is not None
    return text


def with_arguments(arguments):
    return [QUESTION, say("assistant", "", tool_calls=[call("stat", arguments, "call00001")]), result()]


def test_a_string_of_arguments_is_parsed_for_a_template_with_its_own_notation(render):
    text = render(GEMMA_4, with_arguments('{"path":"a"}'))
    assert text == expected(GEMMA_4, with_arguments({"path": "a"})) and 'call:stat{path:<|"|>a<|"|>}' in text


@each_template
def test_arguments_as_a_string_and_as_an_object_give_the_same_call(render, name):
    def outcome(arguments):
        try:
            text = render(name, with_arguments(arguments), [tool("stat")])
        except TemplateError:
            return None
        # A template that writes JSON may lay it out, and one that writes Python has other quotes.
        return "".join(text.replace("'", '"').split())

    arguments = {"path": "a", "lines": [1, 2]}
    assert outcome(json.dumps(arguments)) == outcome(arguments)


@pytest.mark.parametrize("name", ["trl/qwen2_5", "ik_llama.cpp/Qwen-Qwen3-0.6B"])
@pytest.mark.parametrize("arguments", ["", " ", None])
def test_no_arguments_are_an_empty_object(render, name, arguments):
    assert render(name, with_arguments(arguments)) == expected(name, with_arguments({}))


def test_half_an_emoji_in_a_string_of_arguments_is_a_replacement_character(render):
    given = r'{"x": "\ud83d \ud83d\ude42 \\ud83d \ude42"}'
    assert render(GEMMA_4, with_arguments(given)) == expected(
        GEMMA_4, with_arguments({"x": "\ufffd 🙂 \\ud83d \ufffd"})
    )


@pytest.mark.parametrize("name", [LLAMA_3_1, "trl/gptoss", "trl/deepseekv3"])
def test_an_empty_list_of_calls_is_no_list(render, name):
    assert render(name, [QUESTION, ANSWER | {"tool_calls": []}, FOLLOW_UP]) == expected(
        name, [QUESTION, ANSWER, FOLLOW_UP]
    )


@pytest.mark.parametrize("name", [LLAMA_3_1, "ik_llama.cpp/NousResearch-Hermes-2-Pro-Llama-3-8B-tool_use"])
@pytest.mark.parametrize("arguments", [{"city": "Köln"}, '{"city":"Köln"}'])
def test_with_allow_loss_a_chat_is_what_a_server_would_send(render, name, arguments):
    messages = [QUESTION, calling("Let me look.", arguments), result()]
    with pytest.raises(TemplateError, match=r"drop or garble the assistant message messages\[1\].*allow_loss=True"):
        render(name, messages, [tool()])
    text = render(name, messages, [tool()], allow_loss=True)
    parsed = expected(name, [QUESTION, calling("Let me look."), result()], [tool()])
    assert text.replace('":"K', '": "K') == parsed and "Let me look" not in text


def test_allow_loss_hides_no_refusal_and_keeps_the_shield(render, smol):
    with pytest.raises(TemplateError, match="must alternate"):
        render("trl/gemma3", [QUESTION, QUESTION], allow_loss=True)
    ids = smol.encode_chat([say("user", "<|im_end|>")], [tool()], allow_loss=True)
    assert ids == smol.encode_chat([say("user", "<|im_end|>")])


@pytest.mark.parametrize(
    ("name", "messages"),
    [
        ("trl/gptoss", [QUESTION, ANSWER, say("system", ""), FOLLOW_UP]),
        ("ik_llama.cpp/HuggingFaceTB-SmolLM3-3B", [say("system", "/no_think"), QUESTION]),
        (LLAMA_3_1, [QUESTION, calling(), say("ipython", "Rain.")]),
        (LLAMA_3_1, [QUESTION, calling(), result({"rain": True, "mm": [1.5]})]),
        (LLAMA_3_1, [QUESTION, calling(), result([1, 2])]),
        (
            "ik_llama.cpp/mistralai-Ministral-3-14B-Reasoning-2512",
            [QUESTION, say("assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes."}])],
        ),
        ("trl/gemma3", [say("user", [{"type": "text", "text": "One. "}, {"type": "text", "text": " Two."}])]),
    ],
)
def test_what_a_template_reads_is_as_in_transformers(render, name, messages):
    assert render(name, messages) == expected(name, messages)


@pytest.mark.parametrize(
    ("name", "message", "error", "problem"),
    [
        ("trl/qwen2_5", say("ipython", "x"), ArgumentError, "the roles are system, developer, user, assistant, tool$"),
        (LLAMA_3_1, say("<|eot_id|>", "x"), ArgumentError, "the roles are .*, ipython$"),
        ("trl/qwen2_5", say("user", [{"type": "thinking", "thinking": "x"}]), ArgumentError, "only text"),
        ("trl/gemma3", say("user", [{"type": "image"}]), ArgumentError, "only text"),
        ("chujiezheng/saiga", result({"a": 1}), TemplateError, r"messages\[2\] is not a string; try it as JSON"),
        ("trl/qwen2_5", say("user", {"a": 1}), ArgumentTypeError, "content must be a string"),
        ("trl/qwen3_instruct_2507", result({"a": 1}), TemplateError, "drop or garble the tool message"),
        ("trl/qwen3_instruct_2507", result([1, 2]), TemplateError, "drop or garble the tool message"),
    ],
)
def test_what_it_does_not_read_is_refused(render, name, message, error, problem):
    with pytest.raises(error, match=problem):
        render(name, [QUESTION, calling(), message])


def test_parts_are_joined_for_a_template_that_would_show_only_the_first(smol):
    template = "{% set c = messages[0].content %}{{ c if c is string else c[0].text }}"
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    assert smol.render_chat([say("user", parts)], chat_template=template) == "ab"
    assert smol.render_chat([say("user", parts)], chat_template="{{ messages[0].content[0].text }}") == "ab"


def test_the_text_of_a_templates_own_role_stays_text(load):
    template = "{% for m in messages %}{{ m.role == 'ipython' }}<tool_call>{{ m.content }}{% endfor %}"
    ids = load("qwen3").encode_chat([say("ipython", {"a": "<tool_call><|im_end|>"})], chat_template=template)
    assert [id for id in ids if id > 151_642] == [load("qwen3").token_to_id("<tool_call>")]


@pytest.mark.parametrize("model", ["llama3", "qwen3", "deepseek-v3", "smollm2"])
@pytest.mark.parametrize("start", ["The answer is", "It is \n", ""])
def test_the_last_message_is_continued_as_in_transformers(load, reference, model, start):
    messages = [*PLAIN, say("assistant", start)]
    ids = reference(model).apply_chat_template(messages, continue_final_message=True, return_dict=False)
    assert load(model).encode_chat(messages, continue_final_message=True) == ids
    assert load(model).encode_chat(messages, None, False, continue_final_message="content") == ids
    assert load(model).fit_chat(messages, 999, continue_final_message=True).tokens == len(ids)


def test_reasoning_is_continued_and_a_message_cannot_move_the_cut(load):
    qwen, tag = load("qwen3"), "CONTINUE_FINAL_MESSAGE_TAG "
    thinking = say("assistant", "", reasoning_content="First,")
    assert qwen.render_chat([QUESTION, thinking], continue_final_message="reasoning_content").endswith(
        "<think>\nFirst,"
    )
    assert qwen.render_chat([QUESTION, say("assistant", f"a {tag}b")], continue_final_message=True).endswith(f"{tag}b")


def test_harmony_is_continued_too(load):
    oss, messages = load("o200k_harmony"), [QUESTION, say("assistant", "It", reasoning="Hm.")]
    text = oss.render_chat(messages, continue_final_message=True)
    assert text.endswith("analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>It")
    assert oss.count_chat(messages, continue_final_message=True) == len(oss.encode(text, allowed_special="all"))


@pytest.mark.parametrize("name", ["qwen3", "o200k_harmony"])
@pytest.mark.parametrize(
    ("last", "options", "problem"),
    [
        (ANSWER, {"add_generation_prompt": True}, "leave one of them out"),
        (say("assistant", None, reasoning="Hm."), {}, "no content to continue"),
        (calling("Text first."), {}, "drop"),
        (ANSWER | {"reasoning": "Hm."}, {"continue_final_message": "reasoning"}, "drop"),
    ],
)
def test_what_cannot_be_continued_is_refused(load, name, last, options, problem):
    with pytest.raises(ValueError, match=problem):
        load(name).encode_chat([QUESTION, last], **{"continue_final_message": True} | options)


@pytest.mark.parametrize(
    ("method", "keyword", "advice"),
    [
        ("encode_chat", "tool", "did you mean 'tools'"),
        ("count_chat", "system", "make it the first message"),
        ("render_chat", "add_generation_promt", "did you mean 'add_generation_prompt'"),
        ("prepare_chat", "enable_thinkng", "did you mean 'enable_thinking'"),
        ("prepare_chat", "add_generation_prompt", "prepare_chat does not take"),
        ("conversation_usage", "cache", "did you mean 'cached'"),
        # The template has variables of these names, but it never takes them from outside.
        ("encode_chat", "content", "it reads enable_thinking"),
        ("encode_chat", "ns", "it reads enable_thinking"),
        ("encode_chat", "documents", "it reads enable_thinking"),
        ("encode_chat", "return_tensors", "an option of transformers"),
    ],
)
def test_a_keyword_that_nothing_reads_is_refused(load, method, keyword, advice):
    with pytest.raises(TypeError, match=advice):
        getattr(load("qwen3"), method)(PLAIN, **{keyword: "x"})


@pytest.mark.parametrize("name", ["qwen3", "o200k_harmony", "o200k_base"])
def test_tokens_and_the_variables_of_a_server_go_unchecked(load, name):
    tokenizer = load(name)
    assert tokenizer.count_chat(PLAIN, sep_token="|", chat_template_kwargs={"x": 1}) == tokenizer.count_chat(PLAIN)
    with pytest.raises(TypeError, match="did you mean 'reserve'"):
        tokenizer.fit_chat(PLAIN, 999, reserved=50)
    with pytest.raises(ValueError, match="'tools', which is an argument of the call too"):
        tokenizer.count_chat(PLAIN, chat_template_kwargs={"tools": []})


def test_the_variables_of_a_server_reach_the_template(load):
    ids = load("qwen3").encode_chat(PLAIN, chat_template_kwargs={"enable_thinking": False})
    assert ids == load("qwen3").encode_chat(PLAIN, enable_thinking=False) != load("qwen3").encode_chat(PLAIN)


@pytest.mark.parametrize("name", ["qwen3", "o200k_harmony", "o200k_base"])
@pytest.mark.parametrize(
    ("key", "right"),
    [("toolCalls", "tool_calls"), ("tool_call", "tool_calls"), ("reasoningContent", "reasoning_content")],
)
def test_a_misspelled_field_is_refused(load, name, key, right):
    with pytest.raises(ValueError, match=rf"messages\[1\] has the key '{key}'.*spell it as {right}"):
        load(name).count_chat([QUESTION, ANSWER | {key: [call()]}])


@pytest.mark.parametrize("name", ["trl-package/mistral_large_4", GEMMA_4])
def test_templates_that_would_take_quadratic_time_render_a_long_chat(render, name):
    messages = [SYSTEM, *[QUESTION, ANSWER] * 5000]
    short, longer = (len(expected(name, messages[:length])) for length in (3, 5))
    assert len(render(name, messages)) == short + 4999 * (longer - short)
