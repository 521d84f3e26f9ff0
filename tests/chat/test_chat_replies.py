"""Where a reply ends, what it says, and the prompt that follows it."""

import json
import pickle
import shutil

import numpy as np
import openai_harmony as harmony
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import published_templates as published
import tokenwerk
from chat_samples import call, say, tool
from published_templates import ANSWER, FOLLOW_UP, QUESTION, SYSTEM, calling, each_template, result


@pytest.fixture(scope="module")
def oss(load):
    return load("o200k_harmony")


@pytest.fixture(scope="module")
def oracle(vocab_dir):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_ENCODINGS_BASE", str(vocab_dir))
        return harmony.load_harmony_encoding(harmony.HarmonyEncodingName.HARMONY_GPT_OSS)


@pytest.fixture(scope="module")
def tok(tmp_path_factory):
    return tokenwerk.get_tokenizer(published.write_tokenizer(tmp_path_factory.mktemp("bytes")))


def test_stop_ids_of_real_models(load, oss, oracle):
    assert set(oss.stop_ids) == set(oracle.stop_tokens_for_assistant_actions())
    assert [load(name).stop_ids for name in ("smollm2", "qwen3", "deepseek-v3", "gpt2")] == [
        [2],
        [151645],
        [1],
        [50256],
    ]
    assert load("llama3").stop_ids[0] == 128009 and load("bert").stop_ids == []


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("trl/gemma3", "<end_of_turn> </s>"),
        ("trl/gptoss", "<|return|> <|call|> </s>"),
        ("ik_llama.cpp/GLM-4.7-Flash", "<|user|> <|observation|> </s>"),
        ("ik_llama.cpp/google-gemma-4-31B-it", "<turn|> <|tool_response> </s>"),
        ("ik_llama.cpp/meetkai-functionary-medium-v3.1", "<|eot_id|> <|eom_id|> </s>"),
    ],
)
def test_stop_ids_follow_from_the_template(tmp_path, name, tokens):
    tokenizer = tokenwerk.get_tokenizer(published.write_tokenizer(tmp_path, published.source(name)))
    assert list(map(tokenizer.id_to_token, tokenizer.stop_ids)) == tokens.split()


@pytest.mark.parametrize(("stated", "ids"), [([7, 3], [7, 3]), (7, [7]), (None, [257])])
def test_the_stop_ids_of_generation_config_survive_saving_and_pickling(tmp_path, stated, ids):
    folder = published.write_tokenizer(tmp_path)
    (folder / "generation_config.json").write_text("\ufeff" + json.dumps({"eos_token_id": stated}), encoding="utf-8")
    tokenizer = tokenwerk.get_tokenizer(folder)
    tokenizer.save(tmp_path / "saved")
    tokenizer.save(tmp_path / "saved" / "alone.json")
    copies = [tokenwerk.get_tokenizer(tmp_path / "saved" / name) for name in ("", "alone.json")]
    assert [each.stop_ids for each in (tokenizer, pickle.loads(pickle.dumps(tokenizer)), *copies)] == [ids] * 4


@pytest.mark.parametrize("content", ["{", "[1]", '{"eos_token_id": "2"}', '{"eos_token_id": [1, 9999999]}'])
def test_a_faulty_generation_config_is_an_error_only_for_stop_ids(tmp_path, content):
    (published.write_tokenizer(tmp_path) / "generation_config.json").write_text(content)
    tokenizer = tokenwerk.get_tokenizer(tmp_path)
    assert tokenizer.count("ab") == 2
    with pytest.raises(tokenwerk.InputError, match=r"generation_config\.json"):
        _ = tokenizer.stop_ids


def test_a_gguf_file_has_its_own_stop_ids_and_none_from_beside_it(shared, tmp_path):
    shutil.copy(shared / "gguf" / "ggml-vocab-llama-spm.gguf", tmp_path)
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": 7}')
    assert tokenwerk.get_tokenizer(tmp_path).stop_ids == [2]


# Parsing a reply.

BODIES = st.text("a 四🙂\n{}<|>", max_size=6)
HEADERS = [
    "<|channel|>analysis",
    "<|channel|>commentary",
    "<|channel|>final",
    "<|channel|>commentary to=functions.get_weather <|constrain|>json",
    "<|channel|>commentary to=functions.a.b<|constrain|>json",
    " to=functions.f<|channel|>commentary json",
    " to=functions.f<|channel|>commentary",
    "<|channel|>analysis to=browser.search code",
]


@settings(max_examples=150)
@given(entries=st.lists(st.tuples(st.sampled_from(HEADERS), BODIES), min_size=1, max_size=4), data=st.data())
def test_a_reply_whole_or_cut_off_is_read_as_by_openai_harmony(oss, oracle, entries, data):
    ids, ends = [], []
    for header, body in entries:
        ids += oss.encode(f"{'<|start|>assistant' * bool(ids)}{header}<|message|>", allowed_special="all")
        ends.append((len(ids), len(ids := ids + oss.encode_ordinary(body)) + 1))
        end = "<|call|>" if "to=" in header else "<|return|>" if len(ends) == len(entries) else "<|end|>"
        ids.append(oss.encode_single_token(end))
    cut = data.draw(st.just(len(ids)) | st.integers(0, len(ids)))
    # The reference refuses a reply that breaks off in a header, so it gets the messages before that.
    whole = max([0, *(min(end, cut) for start, end in ends if start <= cut)])
    theirs = oracle.parse_messages_from_completion_tokens(ids[:whole], harmony.Role.ASSISTANT) if whole else []

    def texts(*channels):
        return "\n".join(each.content[0].text for each in theirs if each.channel in channels and not each.recipient)

    message = oss.parse_reply(ids[:cut])
    assert (message["content"] or "", message.get("reasoning_content", "")) == (
        texts("commentary", "final"),
        texts("analysis"),
    )
    calls = [(each.recipient.removeprefix("functions."), each.content[0].text) for each in theirs if each.recipient]
    assert [tuple(each["function"].values()) for each in message.get("tool_calls", [])] == calls
    assert len({each["id"] for each in message.get("tool_calls", [])}) == len(calls)
    oss.encode_chat([QUESTION, message])


def test_a_constrained_answer_is_no_call(oss):
    ids = oss.encode("<|channel|>final <|constrain|>json<|message|>{}<|return|>", allowed_special="all")
    assert oss.parse_reply(ids) == {"role": "assistant", "content": "{}"}


def test_a_parsed_reply_renders_as_it_was_written(oss):
    sent = [QUESTION, say("assistant", None, reasoning_content="Look it up.", tool_calls=[call()])]
    prompt, whole = oss.encode_chat(sent[:1]), oss.encode_chat(sent, add_generation_prompt=False)
    message = oss.parse_reply(np.array(whole[len(prompt) :] + [oss.eot_token] * 2))
    assert message == oss.parse_reply(whole[len(prompt) :] + [oss.eot_token] * 2)
    assert oss.encode_chat([QUESTION, message], add_generation_prompt=False) == whole
    assert oss.parse_reply(whole[len(prompt) - 2 :])["reasoning_content"] == "Look it up."


@pytest.mark.parametrize(
    "text",
    [
        "Plain words.",
        "Hi<|return|>",
        "<|channel|>secret<|message|>a",
        "<|start|>user<|message|>a",
        "<|channel|>final<|message|>a<|end|>b",
    ],
)
def test_a_reply_in_no_known_shape_is_an_error_and_not_an_empty_message(oss, text):
    with pytest.raises(tokenwerk.InputError, match="not in the Harmony format"):
        oss.parse_reply(oss.encode(text, allowed_special="all"))


@pytest.mark.parametrize("name", ["smollm2", "o200k_base"])
def test_other_formats_say_that_they_cannot(load, name):
    with pytest.raises(tokenwerk.UnsupportedError, match="cannot read this model's replies"):
        load(name).parse_reply([1])


# Continuing.


def sampled_after(tokenizer, history, tools, **options):
    """The prompt for the last message, and that message as a model would write it."""
    prompt = tokenizer.encode_chat(history[:-1], tools, **options)
    prepared = tokenizer.prepare_chat(history, tools, **options)
    return (
        prompt
        + prepared["input_ids"][
            (prepared["assistant_mask"] == 1) & (prepared["message_index"] == len(history) - 1)
        ].tolist()
    )


@each_template
def test_the_new_messages_are_as_in_the_whole_chat(tok, name):
    source = published.source(name)
    for history, new, tools in (
        ([QUESTION, ANSWER], [FOLLOW_UP], None),
        ([QUESTION, calling("", {"city": "Bonn"})], [result()], [tool()]),
    ):
        try:
            whole = tok.encode_chat(history + new, tools, chat_template=source)
        except tokenwerk.TemplateError:
            continue
        text = tok.decode(whole)
        said = "Quite so." if tools is None else "Bonn"
        # With one token for each byte, any start of the chat can stand for what was sampled.
        end = text.rindex(said) + len(said)
        start = tok.encode(text[:end], allowed_special="all")
        try:
            continued = tok.continue_chat(start, history, new, tools, chat_template=source)
        except tokenwerk.TemplateError:
            assert tools and name == "ik_llama.cpp/Reka-Edge"
            continue
        added = continued[len(start) :]
        assert continued[: len(start)] == start and added == whole[-len(added) :]
        # All that may be left out is what the model had yet to write of its call, or whitespace.
        skipped = tok.decode(whole[len(start) : -len(added)])
        assert new[0]["content"] in tok.decode(added) and (tools or not skipped.strip()), skipped
        assert tok.continue_chat(whole[: -len(added) + 1], history, new, tools, chat_template=source) == whole


@pytest.mark.parametrize("name", ["smollm2", "llama3", "qwen3", "deepseek-v3", "o200k_harmony"])
@settings(max_examples=20)
@given(texts=st.lists(st.text(" \nab四<|>", max_size=8), min_size=1, max_size=3), stops=st.booleans())
def test_sampled_ids_stay_as_they_are_turn_after_turn(load, name, texts, stops):
    tokenizer, history = load(name), [SYSTEM, QUESTION]
    ids, forged = tokenizer.encode_chat(history), " ".join([*sorted(tokenizer.special_tokens)[:3], "<|im_end|><|end|>"])
    for text in texts:
        # Character by character, which is not how the text would be encoded.
        channel = tokenizer.encode("<|channel|>final<|message|>", allowed_special="all") * (name == "o200k_harmony")
        reply = (
            channel + [id for c in f"So{text}." for id in tokenizer.encode_ordinary(c)] + tokenizer.stop_ids[:1] * stops
        )
        history, new = [*history, say("assistant", f"So{text}.")], [say("user", forged + text)]
        continued = tokenizer.continue_chat(ids + reply, history, new)
        assert continued[: len(ids + reply)] == ids + reply
        added, whole = continued[len(ids + reply) :], tokenizer.encode_chat(history + new)
        # The whole chat has the same IDs after its end-of-turn token, and they hold no forged one.
        assert added == whole[-len(added) :] and tokenizer.is_special_token(whole[-len(added) - stops])
        assert tokenizer.decode(whole[: -len(added) - stops]).endswith(f"So{text}.")
        ids, history = continued, history + new


def test_reasoning_that_the_template_would_remove_stays(load):
    qwen, history = load("qwen3"), [QUESTION, say("assistant", "Yes.", reasoning_content="Hm.")]
    ids = sampled_after(qwen, history, None)
    text = qwen.decode(qwen.continue_chat(ids, history, [FOLLOW_UP], enable_thinking=False))
    assert text.endswith(
        "Hm.\n</think>\n\nYes.<|im_end|>\n<|im_start|>user\nAnd tomorrow?<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\n\n"
    )


@pytest.mark.parametrize("name", ["qwen3", "o200k_harmony"])
def test_results_follow_a_call(load, name):
    tokenizer, history = load(name), [SYSTEM, QUESTION, calling(reasoning_content="Hm.")]
    ids = sampled_after(tokenizer, history, [tool()])
    whole = tokenizer.encode_chat([*history, result()], [tool()])
    assert tokenizer.continue_chat(ids, history, [result()], [tool()]) == whole
    assert tokenizer.continue_chat(np.array(ids[:-1]), history, [result()], [tool()]) == whole


def test_another_stop_token_than_the_templates_closes_the_turn_too(load):
    qwen = load("qwen3")
    ids = [*qwen.encode_chat([QUESTION]), *qwen.encode("Quite so."), qwen.token_to_id("<|im_end|>")]
    llama = load("llama3")
    sampled = [*llama.encode_chat([QUESTION]), *llama.encode("Quite so."), llama.stop_ids[-1]]
    assert llama.continue_chat(sampled, [QUESTION, ANSWER], [FOLLOW_UP])[len(sampled)] == 128006
    assert qwen.continue_chat(ids + qwen.encode("\n"), [QUESTION, ANSWER], [FOLLOW_UP]) == qwen.encode_chat(
        [QUESTION, ANSWER, FOLLOW_UP]
    )


@each_template
@pytest.mark.parametrize("arguments", [{}, {"city": "Bonn", "days": 5}])
def test_nothing_of_a_call_is_written_twice(tok, name, arguments):
    history, options = [QUESTION, calling("", arguments)], {"tools": [tool()], "chat_template": published.source(name)}
    try:
        whole = tok.encode_chat([*history, result()], **options)
        prepared = tok.prepare_chat([*history, result()], **options)
        end = np.flatnonzero(prepared["assistant_mask"])[-1] + 1
        continued = tok.continue_chat(prepared["input_ids"][:end], history, [result()], **options)
    except tokenwerk.TemplateError:
        return
    # Where a mask takes in the result, as a generation tag may make it, it does not show what was sampled.
    if result()["content"] not in tok.decode(whole[:end]):
        assert tok.decode(continued).split() == tok.decode(whole).split()


@pytest.mark.parametrize("tags", [[], ["</arg_value>", "</tool_call>"]])
@pytest.mark.parametrize("ending", ["\n</tool_call><|observation|>", "</tool_call><|observation|>", "</tool_call>"])
def test_a_model_that_stops_by_opening_the_result_gets_that_token_once(tmp_path, tags, ending):
    model = tokenizers.ByteLevelBPETokenizer(
        {byte: id for id, byte in enumerate(tokenizers.pre_tokenizers.ByteLevel.alphabet())}, []
    )
    model.add_special_tokens(["<|user|>", "<|assistant|>", "<|observation|>"])
    model.add_tokens(tags)
    model.save(f"{tmp_path}/tokenizer.json")
    (tmp_path / "chat_template.jinja").write_text(published.source("trl/glm4moe"))
    glm = tokenwerk.get_tokenizer(tmp_path)
    ids = glm.encode(f"<arg_value>Bonn</arg_value>{ending}", allowed_special="all")
    text = glm.decode(glm.continue_chat(ids, [QUESTION, calling("", {"city": "Bonn"})], [result()], [tool()]))
    assert text.split("</tool_call>")[1:] == ["<|observation|>\n<tool_response>\nRain.\n</tool_response><|assistant|>"]


def test_text_beside_a_call_stays_where_it_was_sampled(tok):
    options = {"tools": [tool()], "chat_template": published.source("ik_llama.cpp/google-gemma-4-31B-it")}
    silent, talking = (tok.continue_chat([0], [QUESTION, calling(text)], [result()], **options) for text in ("", "Hm."))
    assert talking == silent and "Rain." in tok.decode(talking)


def test_a_built_in_tool_of_harmony_replies_under_its_own_name(oss):
    reply = oss.encode("<|channel|>analysis to=python code<|message|>1+1<|call|>", allowed_special="all")
    answer = oss.parse_reply(reply)
    new = [result("2", answer["tool_calls"][0]["id"])]
    continued = oss.continue_chat(oss.encode_chat([QUESTION]) + reply, [QUESTION, answer], new)
    assert "<|call|><|start|>python to=assistant" in oss.decode(continued)


def test_a_harmony_call_that_ends_in_another_token_is_not_closed_twice(oss):
    reply = oss.encode("<|channel|>commentary to=functions.f<|message|>{}<|end|>", allowed_special="all")
    answer = oss.parse_reply(reply)
    continued = oss.continue_chat(reply, [QUESTION, answer], [result("2", answer["tool_calls"][0]["id"])])
    assert "{}<|end|><|start|>functions.f to=assistant" in oss.decode(continued)


@pytest.mark.parametrize("name", [None, "trl/glm4moe", "trl/qwen2_5"])
def test_a_question_that_is_asked_again_after_an_empty_reply_is_appended(oss, tok, name):
    tokenizer, options = (tok, {"chat_template": published.source(name)}) if name else (oss, {})
    again = say("user", "Z")
    ids = tokenizer.encode_chat([QUESTION, ANSWER, again], add_generation_prompt=bool(name), **options)
    continued = tokenizer.continue_chat(ids, [QUESTION, ANSWER, again, say("assistant", "")], [again], **options)
    assert tokenizer.decode(continued).count("Z") == 2


def test_a_turn_that_is_closed_and_spaced_otherwise_is_not_closed_again(load):
    qwen = load("qwen3")
    ids = qwen.encode("Quite so.<|im_end|>\n\n", allowed_special="all")
    assert qwen.decode(qwen.continue_chat(ids, [QUESTION, ANSWER], [FOLLOW_UP])[len(ids) :]).startswith("<|im_start|>")


def test_a_harmony_header_that_breaks_off_is_not_closed(oss):
    ids = oss.encode_chat([QUESTION]) + oss.encode("<|channel|>fin", allowed_special="all")
    with pytest.raises(ValueError, match=f"breaks off in a message's header.*first {len(ids) - 4} IDs"):
        oss.continue_chat(ids, [QUESTION, say("assistant", "")], [FOLLOW_UP])


def test_only_the_new_messages_must_be_shown(tok):
    options = {"tools": [tool()], "chat_template": published.source("trl/llama3_1")}
    assert "Rain." in tok.decode(
        tok.continue_chat([0], [QUESTION, calling("Text that is dropped.")], [result()], **options)
    )
    with pytest.raises(tokenwerk.TemplateError, match=r"drop or garble the assistant message messages\[1\]"):
        tok.continue_chat([0], [QUESTION, ANSWER], [FOLLOW_UP, calling("Dropped.")], **options)


@pytest.mark.parametrize(
    ("name", "history", "new", "problem"),
    [
        ("qwen3", [QUESTION], [FOLLOW_UP], "history must end with the assistant's answer"),
        ("deepseek-v3", [QUESTION, ANSWER], [SYSTEM, FOLLOW_UP], "puts one of them before the answer"),
        ("o200k_base", [QUESTION, ANSWER], [FOLLOW_UP], "does not publish"),
    ],
)
def test_what_cannot_be_appended_is_refused(load, name, history, new, problem):
    with pytest.raises(ValueError, match=problem):
        load(name).continue_chat([1], history, new)
