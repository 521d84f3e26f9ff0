"""conversation_usage shares work between requests, and must still count each as if it stood alone."""

import random

import pytest

import published_templates as published
from chat_samples import say, tool
from published_templates import TOKENS, calling, result

TEXTS = [
    "<|fim_prefix|>",
    "<|im_end|>",
    "<tool_call>",
    "</think>",
    " ",
    "\n\n",
    "四🙂",
    "e\u0301",
    "word " * 150,
    "9" * 700,
]


def conversation(rng, with_tools):
    def text():
        return "Text" + "".join(rng.choices(TEXTS, k=rng.randrange(5))) + "."

    messages = [say("system", text())]
    for number in range(12):
        messages.append(say("user", text()))
        if with_tools and rng.random() < 0.5:
            messages += [calling(id=f"call{number:05}", reasoning_content=text()), result(text(), f"call{number:05}")]
        messages.append(say("assistant", text(), reasoning_content=text()))
    return messages


@pytest.mark.parametrize(
    ("model", "template", "with_tools"),
    [
        ("qwen3", None, True),
        ("deepseek-v3", None, False),
        ("o200k_harmony", None, True),
        ("o200k_base", None, True),
        # This one moves the tools and the system text to the last question.
        ("mistral-v1", "ik_llama.cpp/mistralai-Mistral-Nemo-Instruct-2407", True),
        ("qwen3", "ik_llama.cpp/google-gemma-4-31B-it", True),
        ("xlm-roberta", "trl/qwen2_5", True),
        ("llama2/tokenizer.model", "chujiezheng/llama-2-chat", False),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_each_request_has_the_count_of_its_own_chat(load, model, template, with_tools, seed):
    messages, tools = conversation(random.Random(seed), with_tools), [tool()] if with_tools else None
    options = {"chat_template": published.source(template), "allow_loss": True, **TOKENS} if template else {}
    answers = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    usage = load(model).conversation_usage(messages, tools, **options)
    assert [each.input_tokens for each in usage] == [
        load(model).count_chat(messages[:n], tools, **options) for n in answers
    ]


def test_a_token_that_the_template_builds_only_later_changes_the_count_of_earlier_text(load):
    template = "{% for m in messages %}{{ m.content }} {% endfor %}{{ '<|fim_' ~ 'prefix|>' if messages | length > 2 }}"
    messages = [say("user", "<|fim_prefix|>" + " word" * 500), say("assistant", "a"), say("user", "b")]
    usage = load("qwen3").conversation_usage(messages, chat_template=template)
    counts = [load("qwen3").count_chat(messages[:n], chat_template=template) for n in (1, 3)]
    assert [each.input_tokens for each in usage] == counts
