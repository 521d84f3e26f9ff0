"""Encoding, counting and decoding, beside tiktoken and the faster peers that are installed.

Each case loads its own tokenizer, checks it on some documents, and times one pass over the others. So no cache has
seen the timed text. The groups' times compare directly, and `extra_info` gives MB/s.
"""

from importlib.util import find_spec

import pytest
import tiktoken

import tokenwerk

CHECKED_SHARE = 10  # every tenth document


def load_tokenwerk(name, rank_file):
    tokenwerk.registry.ENCODINGS.pop(name, None)
    ours = tokenwerk.get_encoding(name)
    return {"encode": ours.encode, "count": ours.count, "batch": ours.encode_batch, "decode": ours.decode}


def load_tiktoken(name, rank_file):
    peer = tiktoken.get_encoding(name)  # it keeps no cache
    return {
        "encode": peer.encode,
        "count": lambda text: len(peer.encode_ordinary(text)),
        "batch": peer.encode_batch,
        "decode": peer.decode,
    }


def load_fastokens(name, rank_file):
    import fastokens

    peer = fastokens.Tokenizer.from_tiktoken(str(rank_file), encoding=name)
    return {
        "encode": lambda text: peer.encode(text, add_special_tokens=False).ids,
        "count": lambda text: len(peer.encode(text, add_special_tokens=False)),
        "batch": lambda texts: [row.ids for row in peer.encode_batch(texts, add_special_tokens=False)],
        "decode": peer.decode,
    }


def load_gigatoken(name, rank_file):
    import gigatoken

    peer = gigatoken.Tokenizer.from_tiktoken(rank_file)
    return {
        "encode": lambda text: peer.encode(text).tolist(),
        "count": lambda text: len(peer.encode(text)),
        "batch": peer.encode_batch_list,
        "decode": lambda ids: peer.decode(ids).decode(),
    }


LOADERS = {
    "tokenwerk": load_tokenwerk,
    "tiktoken": load_tiktoken,
    "fastokens": load_fastokens,
    "gigatoken": load_gigatoken,
}


def inputs_of(job, texts, oracle):
    if job == "batch":
        return [texts[start : start + 1000] for start in range(0, len(texts), 1000)]
    return oracle["batch"](texts) if job == "decode" else texts


@pytest.mark.parametrize("library", [library for library in LOADERS if find_spec(library)])
@pytest.mark.parametrize("workload", ["encode", "encode lines", "count", "batch", "decode"])
@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base"])
def test_one_pass_over_unseen_text(benchmark, vocab_dir, corpus, texts, name, workload, library):
    job = workload.split()[0]
    if workload == "encode lines":
        texts = list(dict.fromkeys(line for text in texts for line in text.splitlines() if 20 <= len(line) <= 200))
    checked, timed = texts[::CHECKED_SHARE], [text for i, text in enumerate(texts) if i % CHECKED_SHARE]
    oracle = load_tiktoken(name, None)
    call = LOADERS[library](name, vocab_dir / f"{name}.tiktoken")[job]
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
