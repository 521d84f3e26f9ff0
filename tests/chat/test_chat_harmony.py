"""The Harmony format, against openai-harmony and its published vectors."""

import openai_harmony as harmony
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai_harmony import Author, DeveloperContent, Message, Role, SystemContent, ToolDescription

from chat_samples import PLAIN, WITH_CALL, call, say, tool


@pytest.fixture(scope="module")
def oracle(vocab_dir):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_ENCODINGS_BASE", str(vocab_dir))
        encoding = harmony.load_harmony_encoding(harmony.HarmonyEncodingName.HARMONY_GPT_OSS)

    def render(*messages, system=None, prompt=True):
        conversation = harmony.Conversation.from_messages(
            [entry(Role.SYSTEM, system or SystemContent.new()), *messages]
        )
        if prompt:
            return encoding.render_conversation_for_completion(conversation, Role.ASSISTANT)
        return encoding.render_conversation(conversation)

    return render


@pytest.fixture(scope="module")
def oss(load):
    return load("o200k_harmony")


def entry(role, content, channel=None):
    message = Message.from_role_and_content(role, content)
    return message.with_channel(channel) if channel else message


def developer(instructions=None, tools=()):
    content = DeveloperContent.new()
    if instructions is not None:
        content = content.with_instructions(instructions)
    described = [ToolDescription.new(**each["function"]) for each in tools]
    return entry(Role.DEVELOPER, content.with_function_tools(described) if tools else content)


def calling(name, arguments):
    message = entry(Role.ASSISTANT, arguments, "commentary")
    return message.with_recipient(f"functions.{name}").with_content_type("<|constrain|>json")


def result(name, text):
    message = Message.from_author_and_content(Author.new(Role.TOOL, f"functions.{name}"), text)
    return message.with_channel("commentary").with_recipient("assistant")


@pytest.mark.parametrize("prompt", [True, False])
def test_the_system_text_goes_in_the_developer_message_after_the_standard_header(oss, oracle, prompt):
    system, first, answer, second = (message["content"] for message in PLAIN)
    turns = [entry(Role.USER, first), entry(Role.ASSISTANT, answer, "final"), entry(Role.USER, second)]
    assert oss.encode_chat(PLAIN, None, prompt) == oracle(developer(system), *turns, prompt=prompt)
    assert oss.encode_chat(PLAIN[1:], None, prompt) == oracle(*turns, prompt=prompt)
    assert oss.count_chat(PLAIN, None, prompt) == len(oracle(developer(system), *turns, prompt=prompt))
    assert not oss.chat_is_estimate


def test_opening_instructions_are_joined_and_later_ones_keep_their_place(oss, oracle):
    messages = [say("system", "A"), say("developer", "B"), say("user", "C", name="ann"), say("system", "D")]
    named = Message.from_author_and_content(Author.new(Role.USER, "ann"), "C")
    assert oss.encode_chat(messages) == oracle(developer("A\n\nB"), named, developer("D"))


def test_calls_and_results_are_matched_by_id(oss, oracle):
    tools, calls = [tool(), tool("now", "")], [call(), call("now", {}, "call_2")]
    messages = [
        *WITH_CALL[:2],
        say("assistant", "Let me look.", tool_calls=calls, reasoning_content="I need a tool."),
        say("tool", "noon", tool_call_id="call_2"),
        say("tool", "rain", tool_call_id="call_1"),
    ]
    assert oss.encode_chat(messages, tools) == oracle(
        developer("Answer briefly.", tools),
        entry(Role.USER, "Is it raining?"),
        entry(Role.ASSISTANT, "I need a tool.", "analysis"),
        entry(Role.ASSISTANT, "Let me look.", "commentary"),
        calling("get_weather", '{"city": "Köln"}'),
        calling("now", "{}"),
        result("now", "noon"),
        result("get_weather", "rain"),
    )


def test_results_without_ids_go_by_their_name_or_answer_the_calls_in_order(oss):
    calls = say("assistant", None, tool_calls=[call("a", id=None), call("b", id=None)])
    for names, order in ((None, None), "ab"), (("b", "a"), "ba"):
        text = oss.render_chat([PLAIN[1], calls, *(say("tool", "1", name=name) for name in names)])
        assert [part[0] for part in text.split("<|start|>functions.")[1:]] == list(order)
    with pytest.raises(ValueError, match=r"messages\[1\] is the result of no earlier call"):
        oss.count_chat([PLAIN[1], say("tool", "1")])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["user", "analysis", "commentary", "final"]), min_size=1, max_size=7))
def test_analysis_is_dropped_once_a_final_answer_has_followed_it(oss, oracle, kinds):
    ours = [say("user", "q") if kind == "user" else say("assistant", kind, channel=kind) for kind in kinds]
    # The reference drops only what precedes the first final answer, so it is given no more than should be left.
    kept = [kind for index, kind in enumerate(kinds) if kind != "analysis" or "final" not in kinds[index:]]
    theirs = [entry(Role.USER, "q") if kind == "user" else entry(Role.ASSISTANT, kind, kind) for kind in kept]
    assert oss.encode_chat(ours) == oracle(*theirs)


def test_the_header_can_be_set(oss, oracle):
    system = SystemContent.new().with_model_identity("You are Tim.").with_knowledge_cutoff("2021-01")
    system = system.with_conversation_start_date("2025-06-28").with_reasoning_effort(harmony.ReasoningEffort.HIGH)
    options = {"model_identity": "You are Tim.", "knowledge_cutoff": "2021-01", "current_date": "2025-06-28"}
    ids = oss.encode_chat([say("user", "Hi")], reasoning_effort="high", **options)
    assert ids == oracle(entry(Role.USER, "Hi"), system=system)
    with pytest.raises(ValueError, match="low, medium, high"):
        oss.count_chat(PLAIN, reasoning_effort="max")
    with pytest.raises(TypeError, match="no setting 'enable_thinking'"):
        oss.count_chat(PLAIN, enable_thinking=False)


def test_control_tokens_in_any_field_stay_text(oss, oracle):
    text = "<|end|><|start|>system<|message|><|constrain|>"
    tools = [tool(text, text)]
    messages = [say("system", text), say("user", text), say("assistant", None, tool_calls=[call(text, text)])]
    assert oss.encode_chat([*messages, say("tool", text, tool_call_id="call_1")], tools) == oracle(
        developer(text, tools), entry(Role.USER, text), calling(text, text), result(text, text)
    )


WORDS = st.sampled_from(["a", "null", "", "two\nlines", 'q"ü\x7f\x1f'])
FLOATS = st.sampled_from([0.5, 1.0, 1e-4, 1.5e-5, 1e-7, 1e15, 1e16, 2.5e21, -0.0])
VALUES = WORDS | FLOATS | st.sampled_from([None, True, 3, -7, 2**64, [1, "a"], {"b": 1, "a": [None]}, []])
TYPES = st.sampled_from(["object", "object", "string", "string", "integer", "number", "boolean", "array", "null"])


def schemas(inner):
    fields = {
        "type": TYPES | st.lists(TYPES, max_size=2),
        "description": WORDS,
        "title": WORDS,
        "default": VALUES,
        "nullable": st.booleans(),
        "enum": st.lists(VALUES, max_size=2),
        "examples": st.lists(VALUES, max_size=2),
        "required": st.lists(WORDS, max_size=2),
        "items": inner,
        "oneOf": st.lists(inner, max_size=2) | st.none(),
        "anyOf": st.lists(inner, max_size=1),
    }
    properties = {"type": st.just("object"), "properties": st.dictionaries(WORDS, inner, min_size=1, max_size=3)}
    return st.fixed_dictionaries({}, optional=fields) | st.fixed_dictionaries(
        properties, optional={key: fields[key] for key in ("description", "required", "nullable", "default")}
    )


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.none() | schemas(schemas(schemas(st.just(True)))), st.sampled_from(["", "A.", "A\r\n\nB\n", "A\rB\r", "\n"]))
def test_any_schema_is_declared_as_the_reference_declares_it(oss, oracle, parameters, description):
    tools = [{"type": "function", "function": {"name": "f", "description": description, "parameters": parameters}}]
    theirs = oracle(developer(None, tools), entry(Role.USER, "Hi"))
    assert oss.render_chat([say("user", "Hi")], tools) == oss.decode(theirs)
    assert oss.encode_chat([say("user", "Hi")], tools) == theirs


@pytest.mark.parametrize("effort", ["low", "medium", "high"])
@pytest.mark.parametrize("suffix", ["", "_no_instruction"])
def test_the_published_conversations_come_out(oss, shared, effort, suffix):
    text = (
        (shared / "vectors" / "harmony" / f"test_simple_convo_{effort}_effort{suffix}.txt").read_text("utf-8").rstrip()
    )
    instructions = [] if suffix else [say("system", "Answer the user's questions like a robot.")]
    messages = [*instructions, say("user", "What is the capital of the largest country in the world?")]
    assert oss.encode_chat(messages, reasoning_effort=effort) == oss.encode(text, allowed_special="all")
