"""Encoding, counting and decoding, beside tiktoken and the faster peers that are installed.

Each case loads its own tokenizer, checks it on some documents, and times one pass over the others. So no cache has
seen the timed text. The groups' times compare directly, and `extra_info` gives MB/s.
"""

from importlib.util import find_spec

import pytest

from libraries import LOADERS

RACED = ["tokenwerk", "tiktoken", "fastokens", "gigatoken"]
CHECKED_SHARE = 10  # every tenth document


def inputs_of(job, texts, oracle):
    if job == "batch":
        return [texts[start : start + 1000] for start in range(0, len(texts), 1000)]
    return oracle["batch"](texts) if job == "decode" else texts


@pytest.mark.parametrize("library", [library for library in RACED if find_spec(library)])
@pytest.mark.parametrize("workload", ["encode", "encode lines", "count", "batch", "decode"])
@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base"])
def test_one_pass_over_unseen_text(benchmark, corpus, texts, name, workload, library):
    job = workload.split()[0]
    if workload == "encode lines":
        texts = list(dict.fromkeys(line for text in texts for line in text.splitlines() if 20 <= len(line) <= 200))
    checked, timed = texts[::CHECKED_SHARE], [text for i, text in enumerate(texts) if i % CHECKED_SHARE]
    oracle = LOADERS["tiktoken"](name)
    call = LOADERS[library](name)[job]
    for item in inputs_of(job, checked, oracle):
        if call(item) != oracle[job](item):
            pytest.fail(f"{library} differs from tiktoken on {item!r:.200}")

    inputs = inputs_of(job, timed, oracle)
    megabytes = sum(len(text.encode()) for text in timed) / 1e6

    def one_pass():
        for item in inputs:
            call(item)

    benchmark.group = f"{workload}, {name}, {corpus} ({megabytes:.1f} MB)"
    benchmark.name = library
    benchmark.pedantic(one_pass, rounds=1)
    if benchmark.stats:
        benchmark.extra_info["MB/s"] = round(megabytes / benchmark.stats["mean"], 1)
