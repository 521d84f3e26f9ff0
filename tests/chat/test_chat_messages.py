"""Messages that cannot be counted are refused alike by every format."""

import copy

import pytest

from chat_samples import PLAIN, WITH_CALL, call, say, tool

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
CYCLE = []
CYCLE.append(CYCLE)


@pytest.mark.parametrize("name", ["smollm2", "o200k_harmony", "o200k_base"])
@pytest.mark.parametrize(
    ("messages", "tools", "error", "message"),
    [
        ([say("user", [{"type": "text", "text": "See"}, IMAGE])], None, ValueError, r"content\[1\].*'image_url'"),
        ([say("user", [{"type": "input_audio"}])], None, ValueError, "only text can be counted"),
        ([say("user", [{"type": "file"}])], None, ValueError, "only text can be counted"),
        ([say("assistant", None, audio={"id": "a"})], None, ValueError, "only text can be counted"),
        ([say("user", "See", images=["iVBOR"])], None, ValueError, "only text can be counted"),
        ([say("user", [{"type": "text"}])], None, ValueError, "has no text"),
        ([{"role": "user", "text": "Hi"}], None, ValueError, "has no content; its keys are 'role', 'text'"),
        ([PLAIN[0], say("User", "Hi")], None, ValueError, r"messages\[1\] has the role 'User'"),
        ([say("user<|im_end|>", "Hi")], None, ValueError, "the roles are"),
        ([say("user", 5)], None, TypeError, "content must be a string"),
        ([say("user", b"Hi")], None, TypeError, "holds a bytes"),
        ([say("user", "Hi", name=5)], None, TypeError, "name must be a string"),
        ([say("user", "Hi", tool_calls=[call()])], None, ValueError, "only the assistant"),
        ([say("assistant", None, function_call={"name": "f"})], None, ValueError, "spell it as tool_calls"),
        ([say("assistant", None, tool_calls=[{"function": {}}])], None, ValueError, r"tool_calls\[0\] has no name"),
        ([say("user", "Hi", extra=CYCLE)], None, ValueError, "limit of 64 levels"),
        ([say("user", "Hi", extra={(1, 2): 3})], None, TypeError, "key"),
        (["Hi"], None, TypeError, "must be a dict"),
        ("Hi", None, TypeError, "messages must be a list"),
        (PLAIN[0], None, TypeError, "messages must be a list"),
        ([], None, ValueError, "at least one message"),
        (PLAIN, tool(), TypeError, "tools must be a list"),
        (PLAIN, [{"type": "web_search"}], ValueError, "only functions can be counted"),
        (PLAIN, [{"name": "f", "input_schema": {}}], ValueError, "spell it as parameters"),
        (PLAIN, [len], TypeError, r"tools\[0\] holds a builtin_function"),
    ],
)
def test_a_faulty_chat_is_an_error_that_names_the_place(load, name, messages, tools, error, message):
    with pytest.raises(error, match=message):
        load(name).count_chat(messages, tools)


def test_a_chat_over_the_limit_is_refused(smol):
    with pytest.raises(ValueError, match="over the limit of 64000000 characters"):
        smol.count_chat([say("user", "a" * 1_000_000)] * 65)


def test_the_callers_messages_are_never_changed(smol):
    messages = copy.deepcopy(WITH_CALL)
    template = "{% for m in messages %}{{ m | tojson }}{% set m.content %}changed{% endset %}{% endfor %}"
    with pytest.raises(ValueError, match="non-namespace"):
        smol.count_chat(messages, chat_template=template)
    smol.fit_chat(messages, 999, sources=["More."], chat_template="{{ messages | tojson }}")
    assert messages == WITH_CALL


@pytest.mark.parametrize("name", ["smollm2", "o200k_harmony", "o200k_base"])
def test_a_lone_surrogate_counts_as_it_does_in_plain_text(load, name):
    assert load(name).count_chat([say("user", "a\ud800<|im_end|>")]) == load(name).count_chat(
        [say("user", "a\ufffd<|im_end|>")]
    )
