"""transformers' calls with and without `accelerate`, beside the other libraries that patch it.

    python benches/under_transformers.py [--rounds 3] [MODEL ...]

The texts are the corpus in TOKENWERK_TEST_DATA. Each measurement has a fresh process on one core, which has made one
call on other text. Results are compared with transformers' own. It needs Linux and transformers, and races fastokens
and basetenkenizer if they are installed.
"""

import argparse
import importlib.util
import json
import os
import statistics
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate, takewhile
from multiprocessing import get_context
from pathlib import Path

DATA = Path(os.environ["TOKENWERK_TEST_DATA"])
PEERS = ["fastokens", "basetenkenizer"]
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


def measure(job, library, model):
    """The seconds of one pass, and a checksum of its results."""
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    if library in PEERS:
        importlib.import_module(library).patch_transformers()
    elif library == "tokenwerk":
        importlib.import_module(library).install(tiktoken=False, transformers=True)
    tok = importlib.import_module("transformers").AutoTokenizer.from_pretrained(model)
    tok.pad_token = tok.pad_token or tok.eos_token
    call, inputs = JOBS[job]
    first, *rest = inputs(tok)
    call(tok, first)
    seconds = checksum = 0
    for item in rest:
        start = time.perf_counter()
        result = call(tok, item)
        seconds += time.perf_counter() - start
        checksum = zlib.crc32(json.dumps(result, default=lambda array: array.tolist()).encode(), checksum)
    return seconds, checksum


def race(job, model, rounds):
    """Each library's median in milliseconds, or why it has none."""
    runs = {name: [] for name in ["transformers", *PEERS, "tokenwerk"] if importlib.util.find_spec(name)}
    cells = {}
    for _ in range(rounds):
        for name in [name for name in runs if name not in cells]:
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
                run = pool.submit(measure, job, name, model)
            if name in PEERS and run.exception():
                cells[name] = "refuses"
                continue
            seconds, checksum = run.result()
            runs[name].append((seconds, checksum))
            if checksum != runs["transformers"][0][1]:
                cells[name] = "differs"
    return {
        name: cells.get(name) or round(statistics.median(seconds for seconds, _ in each) * 1e3)
        for name, each in runs.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=[str(DATA / "tokenizers/qwen3"), "google-bert/bert-base-uncased"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for model in options.models:
        for job in JOBS:
            cells = race(job, model, options.rounds)
            print(
                f"{Path(model).name:20}{job:11}",
                "  ".join(f"{name} {cell}" for name, cell in cells.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
