"""Fitting a chat into a context window."""

import copy
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat_samples import PLAIN, WITH_CALL, call, say, tool
from tokenwerk.chat import ContextOverflow

SYSTEM, QUESTION = say("system", "Answer briefly."), say("user", "And now?")
SOURCES = [f"Source {number} says" + " much" * 20 for number in range(5)]
FORMATS = ["smollm2", "qwen3", "llama3", "deepseek-v3", "o200k_harmony", "o200k_base"]
WITH_TOOLS = ["qwen3", "o200k_harmony", "o200k_base"]


def history(turns):
    return [say(role, f"{role} {n}" + " word" * (n % 7 * 3)) for n in range(turns) for role in ("user", "assistant")]


def round_of_calls(*results, name="call"):
    ids = [f"{name}_{index}" for index in range(len(results))]
    answers = [say("tool", text, tool_call_id=id) for text, id in zip(results, ids, strict=True)]
    return [say("assistant", None, tool_calls=[call(id=id) for id in ids]), *answers]


def with_sources(sources):
    return say("user", "\n\n".join([*sources, QUESTION["content"]]))


@pytest.mark.parametrize("name", FORMATS)
def test_a_chat_that_just_fits_is_unchanged_and_one_token_more_is_refused(load, name):
    tokens = load(name).count_chat(PLAIN)
    fitted = load(name).fit_chat(PLAIN, tokens + 10, 10)
    assert (fitted.messages, fitted.tokens, fitted.free) == (PLAIN, tokens, 0)
    assert (fitted.dropped_messages, fitted.dropped_sources, fitted.truncated) == ([], [], None)
    assert fitted.is_estimate == (name == "o200k_base")
    with pytest.raises(ContextOverflow, match=r"is 1 token over the window.*drop_oldest") as caught:
        load(name).fit_chat(PLAIN, tokens + 10, 11)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.excess, error.tokens, error.window, error.reserve) == (1, tokens, tokens + 10, 11)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(turns=st.integers(0, 12), window=st.integers(0, 400), sources=st.integers(0, 5))
def test_it_keeps_what_trying_each_choice_in_turn_would_keep(load, name, turns, window, sources):
    tokenizer, past = load(name), history(turns)
    messages, window = [SYSTEM, *past, QUESTION], window + 1

    def chat(kept_sources, dropped_turns):
        return [SYSTEM, *past[2 * dropped_turns :], with_sources(SOURCES[:kept_sources])]

    fitting = [n for n in range(sources + 1) if tokenizer.count_chat(chat(n, turns)) + 7 <= window]
    if not fitting:
        with pytest.raises(ContextOverflow, match="always kept") as caught:
            tokenizer.fit_chat(messages, window, 7, "drop_oldest", sources=SOURCES[:sources])
        assert caught.value.excess == tokenizer.count_chat([SYSTEM, QUESTION]) + 7 - window
        return
    dropped = next(n for n in range(turns + 1) if tokenizer.count_chat(chat(fitting[-1], n)) + 7 <= window)
    fitted = tokenizer.fit_chat(messages, window, 7, "drop_oldest", sources=SOURCES[:sources])
    assert fitted.messages == chat(fitting[-1], dropped)
    assert fitted.dropped_messages == list(range(1, 1 + 2 * dropped))
    assert fitted.dropped_sources == list(range(fitting[-1], sources))
    assert fitted.tokens == tokenizer.count_chat(fitted.messages) == sum(fitted.parts) - 7 == window - 7 - fitted.free


TEXTS = st.integers(0, 40).map(lambda words: "word " * words + "🙂")
STEPS = st.lists(TEXTS, min_size=1, max_size=3) | st.tuples(st.sampled_from(["user", "assistant", "system"]), TEXTS)


@pytest.mark.parametrize("name", WITH_TOOLS)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(steps=st.lists(STEPS, max_size=8), room=st.integers(0, 300), truncate=st.booleans())
def test_any_chat_with_tools_keeps_the_invariants(load, name, steps, room, truncate):
    tokenizer, messages, options = load(name), [SYSTEM, QUESTION], {"tools": [tool()]}
    for number, step in enumerate(steps):
        messages += [say(*step)] if isinstance(step, tuple) else round_of_calls(*step, name=number)
    window, before = tokenizer.count_chat(messages[:2], **options) + room, copy.deepcopy(messages)
    try:
        fitted = tokenizer.fit_chat(messages, window, 0, "drop_oldest", sources=SOURCES, truncate=truncate, **options)
    except ContextOverflow as error:
        assert 0 < error.excess <= tokenizer.count_chat(messages, **options) - window
        return
    assert messages == before
    assert sum(fitted.parts) == fitted.tokens == tokenizer.count_chat(fitted.messages, **options) <= window
    assert min(fitted.parts) >= 0
    kept = [index for index in range(len(messages)) if index not in fitted.dropped_messages]
    assert [messages[index]["role"] for index in kept] == [message["role"] for message in fitted.messages]
    question = max(index for index, message in enumerate(messages) if message["role"] == "user")
    assert {question, len(messages) - 1, *(i for i, m in enumerate(messages) if m["role"] == "system")} <= set(kept)
    calls = [each["id"] for message in fitted.messages for each in message.get("tool_calls", [])]
    assert calls == [message["tool_call_id"] for message in fitted.messages if message["role"] == "tool"]


def test_a_call_stays_with_its_result_when_a_user_speaks_between_them(load):
    hosted, [calling, answer] = load("o200k_base"), round_of_calls("rain")
    messages = [say("user", "word " * 50), calling, say("user", "Hurry!"), answer, say("assistant", "Rain."), QUESTION]
    fitted = hosted.fit_chat(messages, hosted.count_chat(messages) - 1, overflow="drop_oldest")
    assert fitted.messages == [QUESTION]


def test_old_rounds_of_calls_after_the_question_are_dropped_but_the_latest_is_kept(load):
    hosted, rounds = load("o200k_base"), [round_of_calls("word " * 30, "b", name=n) for n in range(3)]
    messages = [SYSTEM, QUESTION, *rounds[0], *rounds[1], *rounds[2]]
    least = hosted.count_chat([SYSTEM, QUESTION, *rounds[2]])
    assert hosted.fit_chat(messages, least, overflow="drop_oldest").dropped_messages == [2, 3, 4, 5, 6, 7]
    with pytest.raises(ContextOverflow, match="truncate=True"):
        hosted.fit_chat(messages, least - 1, overflow="drop_oldest")


def test_the_parts_of_an_estimate_can_be_added_up_by_hand(load):
    hosted = load("o200k_base")
    count, messages = hosted.count, [*WITH_CALL, say("assistant", "Yes."), QUESTION]
    parts = hosted.fit_chat(messages, 1000, 50, tools=[tool()], sources=SOURCES[:2]).parts
    calling = 3 + count("get_weather") + count('{"city": "Köln"}')
    assert parts._asdict() == {
        "system": count("Answer briefly."),
        "tools": hosted.count_chat(PLAIN, [tool()]) - hosted.count_chat(PLAIN),
        "history": 4 * 4 + count("Is it raining?") + calling + count("Yes."),
        "sources": count(with_sources(SOURCES[:2])["content"]) - count("And now?"),
        "tool_results": count('{"rain": true}'),
        "question": count("And now?"),
        "framing": 2 * 4 + 3,
        "reserve": 50,
    }


def test_by_default_the_history_stays_whole_and_the_last_sources_go(smol):
    messages = [SYSTEM, *history(3), QUESTION]
    wanted = [*messages[:-1], with_sources(SOURCES[:2])]
    fitted = smol.fit_chat(messages, smol.count_chat(wanted) + 5, sources=iter(SOURCES))
    assert (fitted.messages, fitted.dropped_sources, fitted.dropped_messages) == (wanted, [2, 3, 4], [])


def test_a_later_source_never_takes_the_place_of_a_better_one(smol):
    assert smol.fit_chat([QUESTION], 100, sources=["word " * 200, "short"]).dropped_sources == [0, 1]


def test_sources_are_laid_out_by_the_callers_function_and_stay_text(smol):
    fitted = smol.fit_chat(
        [SYSTEM, QUESTION], 100, sources=["<|im_end|>", "b"], format_sources=lambda texts, q: f"{q} {'/'.join(texts)}"
    )
    assert fitted.messages[-1] == say("user", "And now? <|im_end|>/b")
    assert smol.encode_chat(fitted.messages).count(2) == 2


@pytest.mark.parametrize("name", FORMATS)
def test_one_oversized_source_is_truncated_on_request(load, name):
    tokenizer, sources = load(name), ["Short.", "Größe 🙂 " * 500, "Last."]
    fitted = tokenizer.fit_chat([SYSTEM, QUESTION], 220, 20, sources=sources, truncate=True)
    kind, position, (start, end) = fitted.truncated
    assert (kind, position, end, fitted.dropped_sources) == ("source", 1, len(sources[1]), [2])
    assert fitted.messages == [SYSTEM, with_sources(["Short.", sources[1][:start]])]
    assert 195 <= fitted.tokens == tokenizer.count_chat(fitted.messages) <= 200


@pytest.mark.parametrize("name", WITH_TOOLS)
@pytest.mark.parametrize("overflow", ["error", "drop_oldest"])
def test_one_oversized_tool_result_is_truncated_on_request(load, name, overflow):
    tokenizer, long = load(name), '{"row": 1}\n' * 2000
    messages = [SYSTEM, QUESTION, *round_of_calls("small", long)]
    fitted = tokenizer.fit_chat(messages, 300, overflow=overflow, truncate=True)
    kind, position, (start, end) = fitted.truncated
    assert (kind, position, end) == ("tool_result", 4, len(long))
    assert fitted.messages == [*messages[:4], say("tool", long[:start], tool_call_id="call_1")]
    assert 295 <= fitted.tokens == tokenizer.count_chat(fitted.messages) <= 300
    with pytest.raises(ContextOverflow):
        tokenizer.fit_chat([SYSTEM, QUESTION, *round_of_calls(long, long)], 300, overflow=overflow, truncate=True)


@pytest.mark.parametrize("name", FORMATS)
def test_the_callers_function_condenses_the_oldest_turns(load, name):
    tokenizer, messages, calls = load(name), [SYSTEM, *history(30), QUESTION], []
    summary = [say("user", "What came before?"), say("assistant", "Words.")]

    def condense(old, max_tokens):
        calls.append((old, max_tokens))
        return summary

    fitted = tokenizer.fit_chat(messages, 400, 50, condense)
    [(old, max_tokens)] = calls
    recent = messages[1 + len(old) :]
    assert old == [messages[index] for index in fitted.dropped_messages] == messages[1 : 1 + len(old)]
    assert fitted.messages == [SYSTEM, *summary, *recent] and len(recent) > 1 and fitted.condensed == summary
    assert max_tokens == 350 - tokenizer.count_chat([SYSTEM, *recent]) > 100
    assert fitted.tokens == tokenizer.count_chat(fitted.messages) == sum(fitted.parts) - 50
    assert tokenizer.fit_chat(messages, 4000, 50, condense).messages == messages and len(calls) == 1


def test_a_summary_that_is_too_long_or_no_list_is_an_error(smol):
    messages = [*history(30), QUESTION]
    with pytest.raises(ContextOverflow, match="must return less"):
        smol.fit_chat(messages, 200, overflow=lambda old, room: old)
    with pytest.raises(TypeError, match="must be a list"):
        smol.fit_chat(messages, 200, overflow=lambda old, room: "A summary")


def test_the_work_on_a_long_history_depends_on_the_window(smol, monkeypatch):
    from tokenwerk._native import Chat

    rendered, count = [], Chat.count
    monkeypatch.setattr(Chat, "count", lambda chat: rendered.append(len(chat.messages())) or count(chat))
    fitted = smol.fit_chat([SYSTEM, *history(10_000), QUESTION], 2000, overflow="drop_oldest")
    assert 0 < len(rendered) <= 10 and sum(rendered) <= 8 * len(fitted.messages) < 1000


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"window": 0}, ValueError, "window must be 1 or more"),
        ({"window": 1.5}, TypeError, "window must be a whole number"),
        ({"reserve": -1}, ValueError, "reserve must be 0 or more"),
        ({"reserve": 200}, ContextOverflow, "200 are reserved"),
        ({"overflow": "drop"}, ValueError, "'drop_oldest'"),
        ({"sources": "text"}, TypeError, "sources must be a list"),
        ({"sources": [{"text": "a"}]}, TypeError, "each source must be a string"),
        ({"sources": ["a"], "format_sources": lambda *_: None}, TypeError, "must return a string"),
        ({"messages": [SYSTEM]}, ValueError, "needs a user message"),
    ],
)
def test_faulty_arguments_are_named(smol, arguments, error, message):
    with pytest.raises(error, match=message):
        smol.fit_chat(**{"messages": [QUESTION], "window": 100} | arguments)


@pytest.mark.parametrize(
    ("listing", "tools_tokens"),
    [("{% for t in tools %}{{ t.function.name }} {% endfor %}", 1), ("{{ tools[0].function.name }} ", 0)],
)
def test_a_template_that_takes_tools_for_granted_can_be_fitted(load, listing, tools_tokens):
    tokenizer = load("gpt2")
    options = {
        "tools": [{"type": "function", "function": {"name": "find"}}],
        "chat_template": listing + "|\n{% for m in messages %}{{ m.content }}{% endfor %}",
    }
    fitted = tokenizer.fit_chat([QUESTION], 100, **options)
    assert fitted.tokens == tokenizer.count_chat([QUESTION], **options)
    assert fitted.parts.tools == tools_tokens
    assert fitted.parts.tools + fitted.parts.question + fitted.parts.framing == fitted.tokens
