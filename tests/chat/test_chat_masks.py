"""prepare_chat: the assistant's mask, and each token's message."""

import itertools
import re

import numpy as np
import pytest

import published_templates as published
import tokenwerk
from chat_samples import PLAIN, say, tool
from published_templates import ANSWER, FOLLOW_UP, LAST_ANSWER, QUESTION, SYSTEM, calling, each_template, result
from tokenwerk import TemplateError

TAG = re.compile(r"(\{%-?\s*(?:end)?)generation")
# These templates put results into the assistant's round, so a chat with a call is refused.
IN_DOUBT = {"ik_llama.cpp/Reka-Edge"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return published.write_tokenizer(tmp_path_factory.mktemp("bytes"))


@pytest.fixture(scope="module")
def tok(folder):
    return tokenwerk.get_tokenizer(folder)


@pytest.fixture(scope="module")
def theirs(folder):
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast.from_pretrained(folder)


def stretches(tokenizer, prepared, key):
    """The text of each stretch of tokens that has one value in the array `key`."""
    pairs = zip(prepared[key].tolist(), prepared["input_ids"].tolist(), strict=True)
    groups = itertools.groupby(pairs, lambda pair: pair[0])
    return [(value, tokenizer.decode([id for _, id in group])) for value, group in groups]


def written(tokenizer, prepared):
    return [text for is_written, text in stretches(tokenizer, prepared, "assistant_mask") if is_written]


def renderable(tok, source):
    for messages, tools in published.ORDINARY:
        try:
            yield messages, tools, tok.encode_chat(messages, tools, False, chat_template=source)
        except TemplateError:
            continue


@each_template
def test_the_mask_has_all_of_the_assistants_text_and_nobody_elses(tok, name):
    # Without its tags, a template has to be worked out like the others.
    source = TAG.sub(r"\1with", published.source(name))
    for messages, tools, ids in renderable(tok, source):
        try:
            prepared = tok.prepare_chat(messages, tools, chat_template=source)
        except TemplateError:
            assert name in IN_DOUBT and calling() in messages
            continue
        assert prepared["input_ids"].tolist() == ids
        masked, by_message = "".join(written(tok, prepared)), stretches(tok, prepared, "message_index")
        for index, message in enumerate(messages):
            text = message["content"] or "Köln"
            assert (text in masked) == (message["role"] == "assistant")
            assert text in "".join(part for owner, part in by_message if owner == index)
        owners = set(prepared["message_index"][prepared["assistant_mask"] == 1].tolist())
        assert owners == {index for index, message in enumerate(messages) if message["role"] == "assistant"}
        assert not re.search(
            r"(?i)(?<!/)assistant\W*\n|assistant:|<\|im_start\|>|<\|start_header_id\|>|\[/?INST\]", masked
        )


@each_template
def test_with_a_generation_tag_the_mask_is_that_of_transformers(tok, theirs, name):
    source = published.source(name)
    if not TAG.search(source):
        # The tag is put around the whole template, to try it on every kind of text.
        source = "{% generation %}" + source + "{% endgeneration %}."
    for messages, tools, ids in renderable(tok, source):
        try:
            expected = theirs.apply_chat_template(
                messages, tools, chat_template=source, return_assistant_tokens_mask=True
            )
        except Exception:  # The template needs the chat in another form.
            continue
        if expected["input_ids"] == ids:
            prepared = tok.prepare_chat(messages, tools, chat_template=source)
            assert prepared["assistant_mask"].tolist() == expected["assistant_masks"]


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("trl/qwen2_5", "Quite so.<|im_end|>", "Sunny all day.<|im_end|>"),
        ("ik_llama.cpp/Qwen-Qwen3-0.6B", "Quite so.<|im_end|>", "<think>\n\n</think>\n\nSunny all day.<|im_end|>"),
        ("trl/qwen3_5_think", "Quite so.<|im_end|>", "\n</think>\n\nSunny all day.<|im_end|>"),
        ("trl/llama3_1", "Quite so.<|eot_id|>", "Sunny all day.<|eot_id|>"),
        ("trl/gemma3", "Quite so.<end_of_turn>", "Sunny all day.<end_of_turn>"),
        ("trl/phi3", "Quite so.<|end|>", "Sunny all day.<|end|>"),
        ("trl/deepseekv3", "Quite so.<｜end▁of▁sentence｜>", "Sunny all day.<｜end▁of▁sentence｜>"),
        ("trl-package/mistral_large_4", "Quite so.</s>", "Sunny all day.</s>"),
        ("chujiezheng/llama-2-chat", " Quite so. </s>", " Sunny all day. </s>"),
        # GLM ends an answer by opening the user's turn.
        ("ik_llama.cpp/GLM-4.7-Flash", "</think>Quite so.<|user|>", "</think>Sunny all day."),
    ],
)
def test_an_answer_has_its_end_of_turn_and_not_its_header(tok, name, first, last):
    prepared = tok.prepare_chat([QUESTION, ANSWER, FOLLOW_UP, LAST_ANSWER], chat_template=published.source(name))
    assert written(tok, prepared) == [first, last]


def test_results_within_the_assistants_turn_are_not_its_own(tok):
    source = published.source("ik_llama.cpp/google-gemma-4-31B-it")
    prepared = tok.prepare_chat([QUESTION, calling(), result(), ANSWER], [tool()], chat_template=source)
    call = '<|tool_call>call:get_weather{city:<|"|>Köln<|"|>}<tool_call|><|tool_response>'
    assert written(tok, prepared) == [call, "Quite so.<turn|>"]


def test_a_call_with_text_beside_it_ends_like_one_without(tok):
    source = published.source("ik_llama.cpp/google-gemma-4-31B-it")
    prepared = tok.prepare_chat([QUESTION, calling("Text."), result()], [tool()], chat_template=source)
    assert [text[-16:] for text in written(tok, prepared)] == ["<|tool_response>", "Text.<turn|>"]
    inside = calling(tool_responses=[{"name": "get_weather", "response": "Rain."}])
    with pytest.raises(TemplateError, match="may hold a tool's result"):
        tok.prepare_chat([QUESTION, inside], chat_template=source)


@pytest.mark.parametrize("name", ["smollm2", "llama3", "qwen3"])
def test_a_greeting_is_an_answer_too(load, name):
    end = "<|eot_id|>" if name == "llama3" else "<|im_end|>"
    assert written(load(name), load(name).prepare_chat([ANSWER, QUESTION])) == [f"Quite so.{end}"]


def test_a_header_and_an_end_that_are_written_in_other_rounds_are_the_assistants(tok):
    prepared = tok.prepare_chat([QUESTION, ANSWER], chat_template=published.source("trl-package/deepseekv4_1_flash"))
    assert stretches(tok, prepared, "message_index")[-1][1].startswith("<｜Assistant｜>")
    source = published.source("ik_llama.cpp/Apertus-8B-Instruct")
    assert written(tok, tok.prepare_chat([QUESTION, say("assistant", ""), FOLLOW_UP], chat_template=source)) == [
        "<|assistant_end|>"
    ]


def test_a_lookup_through_earlier_messages_is_not_the_assistants(tok):
    source = published.source("ik_llama.cpp/Cohere2MoE")
    prepared = tok.prepare_chat([QUESTION, calling(), result(), ANSWER], [tool()], chat_template=source)
    assert len(written(tok, prepared)) == 2


def test_the_arrays_of_a_real_model(smol):
    messages = [SYSTEM, say("user", "Hi<|im_end|>"), say("assistant", ""), FOLLOW_UP, say("assistant", "\n\n四🙂")]
    prepared = smol.prepare_chat(messages)
    assert list(prepared) == ["input_ids", "assistant_mask", "message_index"]
    assert {(each.dtype, each.shape) for each in prepared.values()} == {
        (np.dtype("int64"), prepared["input_ids"].shape)
    }
    assert prepared["input_ids"].tolist() == smol.encode_chat(messages, add_generation_prompt=False)
    # The header's line end is in one token with the answer's.
    assert written(smol, prepared) == ["<|im_end|>", "\n\n\n四🙂<|im_end|>"]
    turns = [(index, f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n") for index, m in enumerate(messages)]
    assert stretches(smol, prepared, "message_index") == turns


def test_text_that_is_from_no_message_has_no_index(load):
    start = stretches(load("deepseek-v3"), load("deepseek-v3").prepare_chat(PLAIN), "message_index")[:2]
    assert start == [(-1, "<｜begin▁of▁sentence｜>"), (0, "Answer briefly.")]
    assert load("qwen3").prepare_chat([QUESTION], [tool()])["message_index"][0] == -1


@pytest.mark.parametrize(
    "template",
    [
        "{% for i in range(messages | length) %}{% set m = messages[i] %}"
        "{{ m.role }}: {{ m.content }}</s>\n{% endfor %}",
        "{% macro all() %}{% for m in messages %}{{ m.role }}: {{ m.content }}</s>\n{% endfor %}{% endmacro %}"
        "{{ all() }}",
    ],
)
def test_a_header_is_found_with_no_generation_prompt_and_in_any_kind_of_loop(tok, template):
    assert written(tok, tok.prepare_chat([QUESTION, ANSWER, FOLLOW_UP], chat_template=template)) == ["Quite so.</s>"]


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages | join('</s>', attribute='content') }}",
        "{{ messages | tojson }}",
        "{% for m in messages if m.role == 'assistant' %}{{ messages[0].content }}: {{ m.content }}{% endfor %}",
        "{% macro turn(m) %}{{ m.role }}{% generation %}{{ m.content }}{% endgeneration %}{% endmacro %}"
        "{% for m in messages %}{{ turn(m) }}{% endfor %}",
    ],
)
def test_where_it_cannot_be_sure_it_refuses(tok, template):
    with pytest.raises(TemplateError, match="cannot tell which tokens the assistant wrote"):
        tok.prepare_chat([QUESTION, ANSWER], chat_template=template)


def test_harmony_is_prepared_as_gpt_oss_was_trained(load):
    oss, thought = load("o200k_harmony"), {"reasoning_content": "Hm."}
    messages = [SYSTEM, QUESTION, calling(**thought), result(), ANSWER | thought, FOLLOW_UP, LAST_ANSWER | thought]
    prepared = oss.prepare_chat(messages, [tool()])
    assert written(oss, prepared) == [
        ' to=functions.get_weather<|channel|>commentary <|constrain|>json<|message|>{"city": "Köln"}<|call|>',
        "<|channel|>final<|message|>Quite so.<|end|>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Sunny all day.<|return|>",
    ]
    assert [index for index, _ in stretches(oss, prepared, "message_index")] == list(range(-1, 7))
    assert oss.prepare_chat(messages[:4])["input_ids"].tolist() == oss.encode_chat(messages[:4], None, False)


def test_a_hosted_model_has_nothing_to_prepare(load):
    with pytest.raises(tokenwerk.UnsupportedError, match="does not publish"):
        load("o200k_base").prepare_chat(PLAIN)
