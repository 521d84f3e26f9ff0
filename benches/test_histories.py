"""Long histories, and a stream of a reply. Run with `python scripts/bench.py -k histories`."""

import pytest

import tokenwerk

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 8192


@pytest.fixture(scope="module")
def tok():
    return tokenwerk.get_tokenizer(MODEL)


def chat(messages, words=20):
    texts = (" ".join(f"word{(turn * words + n) % 9973}" for n in range(words)) for turn in range(messages))
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


@pytest.mark.parametrize("messages", [1001, 10_001])
@pytest.mark.parametrize("method", ["count_chat", "prepare_chat"])
def test_whole(benchmark, tok, method, messages):
    benchmark.group = f"{messages} messages"
    benchmark(getattr(tok, method), chat(messages))


def test_conversation_usage(benchmark, tok):
    benchmark.group = "1001 messages"
    benchmark(tok.conversation_usage, chat(1001))


@pytest.mark.parametrize("messages", [1001, 10_001])
@pytest.mark.parametrize("overflow", ["drop_oldest", "trim"])
def test_fit_chat(benchmark, tok, overflow, messages):
    benchmark.group = f"{messages} messages"
    fitted = benchmark(tok.fit_chat, chat(messages), WINDOW, overflow=overflow)
    assert fitted.dropped_messages and fitted.tokens <= WINDOW


@pytest.mark.parametrize("stop", [[], ["\n\n", "word!", "Observation:"]], ids=["plain", "stop strings"])
def test_stream(benchmark, tok, stop):
    benchmark.group = "100,000 tokens, pushed one by one"
    ids = tok.encode(chat(1, 100_000)[0]["content"])[:100_000]

    def read():
        stream = tok.stream_decoder(stop=stop)
        return "".join([stream.push(id_) for id_ in ids]) + stream.finish()

    assert benchmark(read) == tok.decode(ids)
