"""Every published template against jinja2, with transformers' settings."""

import os

import pytest

import published_templates as published
from chat_samples import say
from published_templates import TOKENS, each_template, jinja
from tokenwerk import TemplateError

RANDOM_CHATS = int(os.environ.get("TOKENWERK_RANDOM_CHATS", 40))
# One model's template can render nothing without these.
FIREFUNCTION = {"functions": "[]", "datetime": "1 May 2025"}
# The chat comes in as plain variables, so that the template gets exactly what jinja2 gets, however faulty that is.
PRELUDE = "{% set messages, tools, add_generation_prompt = given %}"


def ours(tokenizer, source, messages, tools, add_generation_prompt, **others):
    variables = {"given": [messages, tools, add_generation_prompt], **others}
    try:
        return tokenizer.render_chat(
            [say("system", "")], chat_template=PRELUDE + source, chat_template_kwargs=variables
        )
    except TemplateError:
        return None


@each_template
def test_a_template_gives_the_text_of_jinja2_and_fails_where_that_fails(load, name):
    source, rendered = published.source(name), 0
    for variables in published.all_variables(name, RANDOM_CHATS):
        variables = {"documents": None, **FIREFUNCTION, **TOKENS, **variables}
        expected = jinja("{# like the prelude #}" + source, **variables)
        if (found := ours(load("gpt2"), source, **variables)) != expected:
            # The clock may have moved on between the two.
            assert found == jinja("{# like the prelude #}" + source, **variables), variables
        rendered += expected is not None
    assert rendered >= 3


@each_template
def test_an_ordinary_chat_is_rendered_as_by_transformers_unless_that_loses_a_text(load, name):
    source = published.source(name)
    for messages, tools in published.ORDINARY:
        expected = jinja(source, messages=messages, tools=tools, documents=None, add_generation_prompt=True, **TOKENS)
        texts = [message["content"] or "Köln" for message in messages] + ["Such as Köln"] * bool(tools)
        # The call's argument must show apart from the description of the tool.
        shows_calls = (expected or "").count("Köln") > (expected or "").count("Such as Köln")
        if (
            expected
            and all(text in expected for text in texts)
            and (shows_calls or published.calling() not in messages)
        ):
            assert load("gpt2").render_chat(messages, tools, chat_template=source, **TOKENS) == expected


def test_both_collections_are_there(shared):
    if not published.TRL.is_dir():
        pytest.skip("needs trl, which scripts/test.py installs")
    assert len(published.sources()) > 250
