"""Chats beside transformers, and fitting a long history. Run with `pytest benches/test_chat.py`."""

import pytest
from transformers import AutoTokenizer

import tokenwerk

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def chat(messages, words):
    texts = (" ".join(f"word{(turn * words + n) % 9973}" for n in range(words)) for turn in range(messages))
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


@pytest.mark.parametrize(("messages", "words"), [(3, 10), (101, 100), (1001, 5)])
@pytest.mark.parametrize("library", ["tokenwerk", "transformers"])
def test_encode_chat(benchmark, library, messages, words):
    benchmark.group = f"{messages} messages of {words} words"
    given, ours, theirs = chat(messages, words), tokenwerk.get_tokenizer(MODEL), AutoTokenizer.from_pretrained(MODEL)

    def reference(given):
        return theirs.apply_chat_template(given, add_generation_prompt=True, return_dict=False)

    assert benchmark(ours.encode_chat if library == "tokenwerk" else reference, given) == reference(given)


@pytest.mark.parametrize("messages", [1001, 10_001, 100_001])
def test_fit_chat(benchmark, messages):
    benchmark.group = "fit_chat into 8192 tokens"
    fitted = benchmark(tokenwerk.get_tokenizer(MODEL).fit_chat, chat(messages, 20), 8192, overflow="drop_oldest")
    assert fitted.dropped_messages and fitted.tokens <= 8192
