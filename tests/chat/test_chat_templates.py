"""Open models' own templates, against transformers."""

import dataclasses
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import tokenwerk
from chat_samples import PLAIN, WITH_CALL, call, say, tool
from tokenwerk.chat import TemplateError

MODELS = ["llama3", "qwen3", "deepseek-v3", "smollm2"]
CONTENTS = "{% for m in messages %}{{ m.content }}{% endfor %}"


def expected(reference, messages, tools=None, add_generation_prompt=True, **options):
    return reference.apply_chat_template(
        messages, tools=tools, add_generation_prompt=add_generation_prompt, return_dict=False, **options
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("prompt", [True, False])
def test_ordinary_messages_have_the_ids_of_transformers(load, reference, model, prompt):
    for messages in PLAIN, PLAIN[1:], PLAIN[:3], [say("user", "")], [say("user", " \n")]:
        ids = expected(reference(model), messages, None, prompt)
        assert load(model).encode_chat(messages, None, prompt) == ids
        assert load(model).count_chat(messages, None, prompt) == len(ids)
        assert load(model).render_chat(messages, None, prompt) == expected(
            reference(model), messages, None, prompt, tokenize=False
        )
    assert not load(model).chat_is_estimate


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(texts=st.lists(st.text(max_size=12) | st.text(" \n\ta<|>e\u0301\u0338", max_size=8), min_size=1, max_size=5))
def test_any_text_has_the_ids_of_transformers(load, reference, model, texts):
    messages = [say(("user", "assistant")[index % 2], text) for index, text in enumerate(texts)]
    assert load(model).encode_chat(messages) == expected(reference(model), messages)


@pytest.mark.parametrize("model", MODELS)
def test_documents_as_messages_have_the_ids_of_transformers(load, reference, documents, model):
    texts = [text[:2000] for corpus in ("english", "code", "cjk", "multilingual") for text in documents(corpus, 4)]
    messages = [say(("user", "assistant")[index % 2], text) for index, text in enumerate(texts)]
    assert load(model).encode_chat(messages) == expected(reference(model), messages)


@pytest.mark.parametrize("arguments", ['{"city":"Köln"}', {"city": "Köln <b>"}, "not json", "{}"])
def test_qwen_shows_tools_and_calls_as_transformers_does(load, reference, arguments):
    def chat(content):
        return [*WITH_CALL[:2], say("assistant", content, tool_calls=[call(arguments=arguments)]), WITH_CALL[3]]

    tools = [tool(), tool("other")]
    ids = expected(reference("qwen3"), chat(""), tools)
    assert load("qwen3").encode_chat(chat(None), tools) == load("qwen3").encode_chat(chat(""), tools) == ids


@pytest.mark.parametrize("content", [None, ""])
@pytest.mark.parametrize("arguments", ['{"city": "Köln"}', {"city": "Köln"}])
def test_deepseek_gets_the_null_content_and_string_arguments_that_it_needs(load, reference, content, arguments):
    from transformers.utils.chat_template_utils import render_jinja_template

    model = reference("deepseek-v3")
    # apply_chat_template removes null content, and then this template fails.
    [text], _ = render_jinja_template(
        [WITH_CALL], chat_template=model.chat_template, add_generation_prompt=True, **model.special_tokens_map
    )
    messages = [*WITH_CALL[:2], say("assistant", content, tool_calls=[call(arguments=arguments)]), WITH_CALL[3]]
    assert load("deepseek-v3").encode_chat(messages) == model.encode(text, add_special_tokens=False)


@pytest.mark.parametrize(
    "show",
    [
        "{{ c.function.arguments | tojson }}",
        "{{ {'a': c.function.arguments} | tojson | replace('\"a\": ', '') }}",
        '{% for k, v in c.function.arguments.items() %}{"{{ k }}": "{{ v }}"}{% endfor %}',
        "{% if c.function.arguments is mapping %}{{ c.function.arguments | tojson }}{% endif %}",
    ],
)
def test_a_template_that_needs_arguments_as_an_object_gets_them_so(smol, show):
    template = CONTENTS + "{% for c in messages[2].tool_calls %}{{ c.function.name }}" + show + "{% endfor %}"
    assert '{"city": "Köln"}' in smol.render_chat(WITH_CALL, chat_template=template)


def test_extra_keywords_reach_the_template(load, reference):
    ids = load("qwen3").encode_chat(PLAIN, enable_thinking=False)
    assert ids == expected(reference("qwen3"), PLAIN, enable_thinking=False) != load("qwen3").encode_chat(PLAIN)


@pytest.mark.parametrize(
    "answer",
    [
        say("assistant", "<think>\nHmm.\n</think>\n\n4"),
        say("assistant", "<think>Only a thought.</think>"),
        say("assistant", "4", reasoning_content="Hmm."),
        pytest.param(
            say("assistant", "4", reasoning="Hmm."),
            marks=pytest.mark.skipif(sys.version_info < (3, 11), reason="transformers for 3.10 ignores this key"),
        ),
    ],
)
def test_qwen_keeps_and_strips_reasoning_as_in_transformers(load, reference, answer):
    for messages in [PLAIN[1], answer], [PLAIN[1], answer, PLAIN[3]]:
        assert load("qwen3").encode_chat(messages) == expected(reference("qwen3"), messages)


@pytest.mark.parametrize("model", MODELS)
def test_text_parts_are_joined_and_the_developer_is_the_system(load, model):
    parts = [{"type": "text", "text": "Hel"}, {"type": "text", "text": "lo"}]
    spelled = [say("developer", parts), say("user", parts), say("assistant", None, refusal="No."), say("user", [])]
    plain = [say("system", "Hello"), say("user", "Hello"), say("assistant", "No."), say("user", "")]
    assert load(model).encode_chat(spelled) == load(model).encode_chat(plain)


def test_an_option_of_transformers_is_refused_rather_than_ignored(smol):
    with pytest.raises(TypeError, match="tokenize is an option of transformers"):
        smol.encode_chat(PLAIN[:3], tokenize=False)


def test_a_template_that_knows_the_developer_role_sees_it(smol):
    template = "{% for m in messages %}{{ m.role == 'developer' }}{{ m.content }}{% endfor %}"
    assert smol.render_chat([say("developer", "!")], chat_template=template) == "True!"


def test_a_template_that_needs_parts_gets_them(smol):
    template = "{% for m in messages %}{% for part in m.content %}{{ part.text }}{% endfor %}{% endfor %}"
    assert smol.render_chat([say("user", "Hello")], chat_template=template) == "Hello"
    quoted = str([{"type": "text", "text": "Hello"}])
    assert smol.render_chat([say("user", quoted)], chat_template=template) == quoted


def test_a_template_that_would_print_parts_as_a_list_is_refused(smol):
    template = "{% for m in messages %}{% if m.content is not string %}{{ m.content }}{% endif %}{% endfor %}"
    with pytest.raises(TemplateError, match="drop or garble"):
        smol.render_chat([say("user", "Hello")], chat_template=template)


def test_messages_can_be_objects_such_as_an_sdk_returns(smol):
    class Reply(BaseModel):
        role: str = "assistant"
        content: str | None = "4"
        tool_calls: list | None = None
        audio: None = None
        annotations: list = []

    question = dataclasses.make_dataclass("Question", ["role", "content"])("user", "2 + 2?")
    assert smol.encode_chat(iter([question, Reply()])) == smol.encode_chat(
        [say("user", "2 + 2?"), say("assistant", "4")]
    )


@pytest.mark.parametrize(
    ("model", "messages", "tools", "lost"),
    [
        ("llama3", PLAIN, [tool()], "the tool 'get_weather'"),
        ("deepseek-v3", PLAIN, [tool()], "the tool 'get_weather'"),
        ("smollm2", PLAIN, [tool()], "the tool 'get_weather'"),
        ("llama3", WITH_CALL, None, r"the call of 'get_weather' in messages\[2\]"),
        ("smollm2", WITH_CALL, None, r"the call of 'get_weather' in messages\[2\]"),
        ("deepseek-v3", [PLAIN[1], say("assistant", "Let me look.", tool_calls=[call()])], None, "the call of"),
    ],
)
def test_what_a_models_template_would_drop_is_an_error(load, model, messages, tools, lost):
    with pytest.raises(TemplateError, match=f"silently drop.*{lost}"):
        load(model).count_chat(messages, tools)


@pytest.mark.parametrize(
    ("role", "content"),
    [("system", "Be brief."), ("system", "same"), *product(["assistant", "tool"], ["Be brief.", "", "same"])],
)
def test_a_dropped_message_is_noticed_even_if_it_is_empty_or_repeats_another(smol, role, content):
    template = "{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}"
    with pytest.raises(TemplateError, match=rf"the {role} message messages\[0\]"):
        smol.count_chat([say(role, content), say("user", "same")], chat_template=template)


def test_a_dropped_second_tool_or_call_or_its_arguments_is_noticed(smol):
    template = CONTENTS + "{{ tools[0] | tojson }}{{ messages[1].tool_calls[0].function.name }}"
    messages = [PLAIN[1], say("assistant", None, tool_calls=[call(), call("second")])]
    with pytest.raises(TemplateError, match=r"tool 'b', the arguments of the call of 'get_weather'.*call of 'second'"):
        smol.count_chat(messages, [tool("a"), tool("b")], chat_template=template)


def test_templates_have_the_settings_and_helpers_of_transformers(smol, reference):
    template = """
    {% for m in messages %}
        {% if loop.index == 9 %}{% break %}{% elif loop.index == 8 %}{% continue %}{% endif %}
        {% generation %}{{ m.content }}{% set inner = 1 %}{% endgeneration %}{{ inner }}
    {% endfor %}
    {{ tools | tojson }} {{ tools | tojson(indent=2, sort_keys=true) }}
    {{ tools | tojson(true, separators=(',', ':')) }}
    {{ documents }} {{ bos_token }}{{ eos_token }}{{ pad_token }} {{ dict(a=1) }} {{ dict.fromkeys('ab', 0) }}
"""
    assert smol.encode_chat(PLAIN, [tool()], chat_template=template) == expected(
        reference("smollm2"), PLAIN, [tool()], chat_template=template
    )
    before = datetime.now().year
    year = smol.render_chat([say("user", "")], chat_template=CONTENTS + "{{ strftime_now('%Y') }}")
    assert before <= int(year) <= datetime.now().year


def test_a_templates_own_refusal_and_its_faults_are_reported(smol):
    for template, message in [
        ("{{ raise_exception('Roles must alternate') }}", "refuses this chat: Roles must alternate"),
        ("{{ 1 / 0 }}", "fails on this chat: division by zero"),
        ("\n{% if %}", "error in line 2"),
        ("{{ 1 | nonsense }}", "No filter named 'nonsense'"),
        ("{% break %}", "cannot be compiled"),
    ]:
        with pytest.raises(TemplateError, match=message):
            smol.count_chat(PLAIN, chat_template=template)


def test_a_model_with_several_templates_uses_the_one_for_tools_or_the_one_named(smol, tmp_path):
    from huggingface_hub import hf_hub_download

    with open(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json"), "rb") as file:
        (tmp_path / "tokenizer.json").write_bytes(file.read())
    sources = {"default": "D" + CONTENTS, "tool_use": "T{{ tools[0].function.name }}" + CONTENTS, "rag": "R" + CONTENTS}
    config = {"chat_template": [{"name": name, "template": source} for name, source in sources.items()]}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    tokenizer, messages = tokenwerk.get_tokenizer(tmp_path), [say("user", "!")]
    assert tokenizer.render_chat(messages) == tokenizer.render_chat(messages, []) == "D!"
    assert tokenizer.render_chat(messages, [tool("f")]) == "Tf!"
    assert tokenizer.render_chat(messages, chat_template="rag") == "R!"
    with pytest.raises(ValueError, match="no chat template named 'rga'"):
        tokenizer.render_chat(messages, chat_template="rga")


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_a_tokenizer_without_a_format_says_so(load, name):
    with pytest.raises(ValueError, match="has no chat template"):
        load(name).count_chat(PLAIN)


def test_threads_and_pickles_give_the_same_ids(smol):
    chats = [[say("user", f"{number}<|im_end|>" * number)] for number in range(64)]
    before = pickle.dumps(smol)
    alone = list(map(smol.encode_chat, chats))
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(smol.encode_chat, chats)) == alone
    assert pickle.dumps(smol) == before
    assert pickle.loads(before).encode_chat(chats[3]) == alone[3]


def test_a_template_needs_no_jinja2():
    code = (
        "import sys, tokenwerk;"
        "tokenwerk.get_encoding('gpt2').fit_chat([{'role': 'user', 'content': 'a'}], 99,"
        "chat_template='{{ messages }}');"
        "assert 'jinja2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
