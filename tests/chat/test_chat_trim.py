"""overflow="trim": an agent's long history, request after request."""

import copy
import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import published_templates as published
from chat_samples import say, tool
from published_templates import SYSTEM, TOKENS, calling, result
from tokenwerk import ContextOverflow

MARKER = "\n[... truncated ...]\n"
TASK = say("user", "Find the fault in this repository, and mend it.")
# A tokenizer, and a template in place of its own.
FORMATS = [
    ("qwen3", None),
    ("o200k_harmony", None),
    ("o200k_base", None),
    ("llama3", "trl/llama3_1"),
    ("mistral-v1", "trl-package/mistral_large_4"),
    ("qwen3", "ik_llama.cpp/google-gemma-4-31B-it"),
]
each_format = pytest.mark.parametrize(("name", "template"), FORMATS)


def options_for(template):
    return {"tools": [tool()]} | ({"chat_template": published.source(template), **TOKENS} if template else {})


def tool_round(number, words):
    id = f"call{number:05}"
    return [calling(arguments={"file": f"{number}.py"}, id=id), result(f"Result {number}:" + " word" * words, id)]


def parallel_round(*texts):
    calls = [calling(id=f"side{n:05}")["tool_calls"][0] for n in range(len(texts))]
    return [say("assistant", "", tool_calls=calls), *(result(text, f"side{n:05}") for n, text in enumerate(texts))]


@each_format
@pytest.mark.parametrize("seed", range(2))
def test_the_start_of_the_prompt_seldom_changes_and_the_room_stays_filled(load, name, template, seed):
    tokenizer, options, rng = load(name), options_for(template), random.Random(seed)
    messages, before, changes, trimmed = [SYSTEM, TASK], [], 0, 0
    for number in range(150):
        messages += tool_round(number, rng.randrange(20, 160))
        if rng.random() < 0.05:
            messages += [say("assistant", f"Go on with {number}?"), say("user", "Yes.")]
        fitted = tokenizer.fit_chat(messages, 6000, 1000, "trim", **options)
        assert fitted.messages[:2] == [SYSTEM, TASK] and fitted.messages[-2:] == messages[-2:]
        if fitted.dropped_messages:
            assert 3000 <= fitted.tokens <= 5000
            trimmed, changes = trimmed + 1, changes + (fitted.messages[: len(before)] != before)
        before = fitted.messages
    assert trimmed > 100 and changes <= trimmed / 10


@pytest.mark.parametrize("name", ["qwen3", "o200k_harmony"])
@pytest.mark.parametrize("kind", ["sources", "reasoning"])
def test_the_same_holds_with_sources_and_with_reasoning_that_each_question_removes(load, name, kind):
    tokenizer, messages, before, changes = load(name), [TASK], None, 0
    sources = ["source " * 800] * (kind == "sources")
    for number in range(200):
        call, reply = tool_round(number, 60 if sources else 2)
        messages += [call if sources else call | {"reasoning_content": " so" * 60}, reply]
        if number % 8 == 7 and not sources:
            messages += [say("assistant", "Done."), say("user", "Next.")]
        if number >= 110:
            fitted = tokenizer.fit_chat(messages, 4000, overflow="trim", sources=sources)
            assert fitted.dropped_messages and 2400 <= fitted.tokens <= 4000
            changes, before = changes + (before not in (None, fitted.dropped_messages)), fitted.dropped_messages
    assert changes <= 9


def test_small_results_of_an_older_round_leave_their_share_to_a_large_one(load):
    messages = [TASK, *parallel_round("word " * 3000, "Small.", "Small."), *tool_round(1, 5)]
    assert 1200 <= load("o200k_harmony").fit_chat(messages, 2000, overflow="trim", truncate=True).tokens <= 2000


@each_format
def test_the_task_the_last_rounds_and_the_question_are_kept(load, name, template):
    tokenizer, options = load(name), options_for(template)
    exchange = [say("assistant", "Shall I delete the cache?"), say("user", "Yes, go on")]
    messages = [TASK, *(message for number in range(40) for message in tool_round(number, 170)), *exchange]
    fitted = tokenizer.fit_chat(messages, 7000, overflow="trim", **options)
    dropped = len(fitted.dropped_messages)
    assert 0 < dropped < 60 and fitted.dropped_messages == list(range(1, 1 + dropped))
    assert fitted.messages == [TASK, *messages[1 + dropped :]]
    # The exchange stays, however many rounds follow it.
    messages += [message for number in range(40, 90) for message in tool_round(number, 170)]
    assert tokenizer.fit_chat(messages, 7000, overflow="trim", **options).messages[:3] == [TASK, *exchange]


STEPS = st.lists(st.integers(0, 60) | st.just(900) | st.sampled_from(["exchange", "parallel"]), max_size=14)


@pytest.mark.parametrize(("name", "template"), [each for each in FORMATS if each[1] != "trl/llama3_1"])
@settings(max_examples=40)
@given(steps=STEPS, room=st.integers(0, 700), truncate=st.booleans(), sources=st.integers(0, 2))
def test_the_result_records_all_that_was_dropped_or_cut(load, name, template, steps, room, truncate, sources):
    tokenizer, options, messages = load(name), options_for(template), [SYSTEM, TASK]
    for number, step in enumerate(steps):
        exchange = [say("assistant", f"Answer {number}."), say("user", f"Question {number}?")]
        other = {"exchange": exchange, "parallel": parallel_round("四🙂" * 300, "short", "word " * 400)}
        messages += other[step] if step in other else tool_round(number, step)
    window, original = tokenizer.count_chat(messages[:2], **options) + room, copy.deepcopy(messages)
    texts = ["A source" + " says" * 30] * sources
    try:
        fitted = tokenizer.fit_chat(messages, window, 0, "trim", truncate=truncate, sources=texts, **options)
    except ContextOverflow as error:
        assert 0 < error.excess <= tokenizer.count_chat(messages, **options) - window
        return
    assert messages == original and sum(fitted.parts) == fitted.tokens <= window
    if tokenizer.chat_is_estimate:
        assert fitted.ids is None and fitted.tokens == tokenizer.count_chat(fitted.messages, **options)
    else:
        assert fitted.ids == tokenizer.encode_chat(fitted.messages, **options) and len(fitted.ids) == fitted.tokens
    if not sources and tokenizer.count_chat(messages, **options) <= window:
        assert fitted.messages == messages
    question = max(index for index, message in enumerate(messages) if message["role"] == "user")
    assert {0, 1, question - 1, question, len(messages) - 1}.isdisjoint(fitted.dropped_messages)
    rebuilt, used = copy.deepcopy(messages), texts[: sources - len(fitted.dropped_sources)]
    for kind, position, (start, end) in fitted.shortened:
        if kind == "source":
            used[position] = used[position][:start]
        else:
            rebuilt[position]["content"] = (
                messages[position]["content"][:start] + MARKER + messages[position]["content"][end:]
            )
    rebuilt[question]["content"] = "\n\n".join([*used, messages[question]["content"]])
    assert fitted.messages == [message for index, message in enumerate(rebuilt) if index not in fitted.dropped_messages]
    calls = [each["id"] for message in fitted.messages for each in message.get("tool_calls", [])]
    assert calls == [message["tool_call_id"] for message in fitted.messages if message["role"] == "tool"]


@pytest.mark.parametrize("name", ["qwen3", "o200k_harmony", "o200k_base"])
def test_oversized_results_share_the_room(load, name):
    tokenizer, messages = load(name), [TASK, *parallel_round("one " * 12_000, "Small.", "two " * 12_000)]
    with pytest.raises(ContextOverflow, match="truncate=True"):
        tokenizer.fit_chat(messages, 8000, overflow="trim")
    with pytest.raises(ContextOverflow, match="overflow='trim' to shorten several"):
        tokenizer.fit_chat(messages, 8000, truncate=True)
    fitted = tokenizer.fit_chat(messages, 8000, overflow="trim", truncate=True)
    first, small, second = (message["content"] for message in fitted.messages[2:])
    assert (first.count(MARKER), small, second.count(MARKER)) == (1, "Small.", 1)
    assert 7990 <= fitted.tokens <= 8000 and abs(tokenizer.count(first) - tokenizer.count(second)) <= 2
    assert [cut.position for cut in fitted.shortened] == [2, 4] and fitted.truncated == fitted.shortened[0]


def test_an_older_oversized_result_is_cut_in_the_same_way_for_many_requests(load):
    tokenizer, messages, cuts = load("qwen3"), [TASK, *tool_round(0, 12_000)], set()
    for number in range(1, 15):
        messages += tool_round(number, 100)
        fitted = tokenizer.fit_chat(messages, 8000, overflow="trim", truncate=True)
        assert not fitted.dropped_messages and fitted.tokens >= 4800
        cuts.add(fitted.shortened)
    assert len(cuts) == 1


def test_a_result_that_is_cut_keeps_its_parts_and_its_fields(load):
    def part(text, **more):
        return {"type": "text", "text": text, **more}

    cached = {"cache_control": {"type": "ephemeral"}}
    parts = [part("Head. "), part("a " * 900), part("b " * 900), part("c " * 900, **cached), part("d " * 900, **cached)]
    messages = [TASK, calling(), result(parts) | {"is_error": True}]
    cut = load("qwen3").fit_chat(messages, 300, overflow="trim", truncate=True).messages[2]
    head, start, middle, end = cut["content"]
    assert cut | {"content": parts} == messages[2] and (head, middle) == (parts[0], part(MARKER, **cached))
    assert start["text"].startswith("a a") and start["text"].endswith(MARKER)
    assert end["cache_control"] and parts[4]["text"].endswith(end["text"])


@pytest.mark.parametrize("overflow", ["error", "trim"])
def test_sources_leave_the_parts_of_the_question_as_they_are(smol, overflow):
    parts = [
        {"type": "text", "text": "Context. ", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "Why?"},
    ]
    [fitted] = smol.fit_chat([say("user", parts, id=7)], 200, 0, overflow, sources=["Because."]).messages
    assert fitted == say("user", [{"type": "text", "text": "Because.\n\n"}, *parts], id=7)
    [fitted] = smol.fit_chat([say("user", parts)], 200, sources=["b"], format_sources=lambda s, q: q.upper()).messages
    assert fitted["content"] == [parts[0] | {"text": "CONTEXT. WHY?"}]


def test_a_result_unpacks_as_nine_values_and_pickles_with_its_ids(smol):
    fitted = smol.fit_chat([TASK], 200, overflow="trim")
    assert len(fitted) == 9 and pickle.loads(pickle.dumps(fitted)).ids == fitted.ids == smol.encode_chat([TASK])


def test_the_work_grows_in_proportion_to_the_history(smol, monkeypatch):
    from tokenwerk._native import Chat

    rendered, count = [], Chat.count
    monkeypatch.setattr(Chat, "count", lambda chat: rendered.append(len(chat.messages())) or count(chat))
    messages = [TASK, *[say("assistant", "An answer."), say("user", "A question?")] * 2500]
    smol.fit_chat(messages, 2000, overflow="trim")
    assert len(messages) < sum(rendered) < 20 * len(messages)
