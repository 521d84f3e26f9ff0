"""transformers' calls with and without `accelerate`, beside the other libraries that patch it.

    python benches/under_transformers.py [--rounds 3] [MODEL ...]

The texts are the corpus in TOKENWERK_TEST_DATA. Each measurement has a fresh process on one core, which has made one
call on other text. Results are compared with transformers' own. It needs Linux and transformers, and races fastokens
and basetenkenizer if they are installed.
"""

import argparse
import importlib
import json
import os
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path

from rounds import PEERS, race

DATA = Path(os.environ["TOKENWERK_TEST_DATA"])
PADDED = {"padding": True, "truncation": True, "max_length": 256, "return_tensors": "np"}
WINDOWS = {"truncation": "only_second", "max_length": 384, "stride": 128, "padding": "max_length"}
WINDOWS |= {"return_overflowing_tokens": True, "return_offsets_mapping": True, "return_tensors": "np"}


def documents():
    """About 600,000 characters of each corpus."""
    for path in sorted(DATA.glob("corpus/*.jsonl")):
        texts = [json.loads(line)["text"] for line in path.read_bytes().splitlines()]
        yield from texts[: 1 + len(list(takewhile(lambda size: size < 600_000, accumulate(map(len, texts)))))]


def in_batches(texts, size):
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def paragraphs():
    return in_batches([text[at : at + 200 + at % 700] for text in documents() for at in range(0, len(text), 900)], 32)


def lines():
    return [line for text in documents() for line in text.splitlines() if 0 < len(line) < 200][::2][:20_000]


def words(tok, texts):
    batch = tok(texts, truncation=True, max_length=256)
    return [batch.word_ids(row) for row in range(len(texts))]


# Each job has its call, and what makes its inputs.
JOBS = {
    "documents": (lambda tok, text: tok(text).data, lambda tok: list(documents())),
    "lines": (lambda tok, text: tok(text).data, lambda tok: lines()),
    "padded": (lambda tok, texts: tok(texts, **PADDED).data, lambda tok: paragraphs()),
    "windows": (
        lambda tok, texts: tok(["Who wrote this?"] * len(texts), texts, **WINDOWS).data,
        lambda tok: in_batches([text[:6000] for text in documents()], 8),
    ),
    "word_ids": (words, lambda tok: paragraphs()),
    "decode": (
        lambda tok, rows: tok.batch_decode(rows, skip_special_tokens=True),
        lambda tok: [tok(texts)["input_ids"] for texts in paragraphs()],
    ),
}


def prepare(job, library, model):
    if library in PEERS:
        importlib.import_module(library).patch_transformers()
    elif library == "tokenwerk":
        importlib.import_module(library).install(tiktoken=False, transformers=True)
    tok = importlib.import_module("transformers").AutoTokenizer.from_pretrained(model)
    tok.pad_token = tok.pad_token or tok.eos_token
    call, inputs = JOBS[job]
    return partial(call, tok), inputs(tok)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=[str(DATA / "tokenizers/qwen3"), "google-bert/bert-base-uncased"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for model in options.models:
        for job in JOBS:
            race(prepare, job, model, options.rounds)


if __name__ == "__main__":
    main()
