"""Chunking beside counting, and beside semantic-text-splitter where that is installed.

Each case loads its own tokenizer and makes one pass, so no cache has seen the timed text.
"""

import pytest

import tokenwerk

BUDGETS = [128, 512, 2048]


@pytest.fixture
def tok():
    tokenwerk.registry.ENCODINGS.pop("o200k_base", None)
    tok = tokenwerk.get_encoding("o200k_base")
    tok.count("Tables that are made on first use are not timed.")
    return tok


def time_one_pass(benchmark, call, texts):
    results = benchmark.pedantic(lambda: [call(text) for text in texts], rounds=1)
    if benchmark.stats:
        megabytes = sum(len(text.encode()) for text in texts) / 1e6
        benchmark.extra_info["MB/s"] = round(megabytes / benchmark.stats["mean"], 1)
    return results


@pytest.mark.parametrize("budget", [None, *BUDGETS])
def test_chunking_beside_counting(benchmark, tok, corpus, texts, budget):
    benchmark.group, benchmark.name = f"chunks, {corpus}", f"chunks of {budget}" if budget else "count"
    text = "\n\n".join(texts)
    if budget is None:
        # In parts, since `count` gives a text of over a megabyte to all cores.
        time_one_pass(benchmark, tok.count, [text[at : at + 500_000] for at in range(0, len(text), 500_000)])
        return
    [chunks] = time_one_pass(benchmark, lambda text: tok.chunks(text, budget), [text])
    assert "".join(chunk.text for chunk in chunks) == text
    assert max(tok.count_batch([chunk.text for chunk in chunks])) <= budget


@pytest.mark.parametrize("budget", BUDGETS)
def test_the_number_of_chunks_beside_semantic_text_splitter(benchmark, tok, corpus, texts, budget):
    splitter = pytest.importorskip("semantic_text_splitter").TextSplitter.from_tiktoken_model("gpt-4o", budget)
    sample = texts[:: max(1, sum(map(len, texts)) // 1_000_000)]
    benchmark.group, benchmark.name = f"semantic-text-splitter, {corpus}", f"chunks of {budget}"
    theirs = sum(map(len, time_one_pass(benchmark, splitter.chunks, sample)))
    ours = sum(len(tok.chunks(text, budget)) for text in sample)
    benchmark.extra_info["tokenwerk's chunks for each of theirs"] = round(ours / theirs, 3)
    assert ours <= 1.05 * theirs
