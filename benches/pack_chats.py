"""Packing chats, beside `datasets.map` with `apply_chat_template`, on two cores.

    python benches/pack_chats.py [--rounds 1] [--megabytes 60] [--corpus DIR] [FOLDER ...]

The chats are cut from the corpus in TOKENWERK_TEST_DATA, and no text is used twice. Each measurement has a fresh
process, in which the tokenizer is loaded before the clock starts. Both are timed from the JSON Lines file until the
result is written, and both hash their tokenizer meanwhile. Only `pack` makes masks, and waits for the disk. `map` runs
in batches, in one process and in two, and the faster counts. All IDs are compared.

It needs Linux, transformers and datasets.
"""

import argparse
import json
import os
import random
import resource
import statistics
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np

DATA = Path(os.environ["TOKENWERK_TEST_DATA"])
MAPS = {
    "map, batched": {"batched": True},
    "map, batched, 2 processes": {"batched": True, "num_proc": 2},
}


def pieces(corpus, pick):
    """Stretches of 50 to 1,500 characters. Texts that may spell a token are left out: transformers would match it."""
    lines = [line for path in sorted(corpus.glob("*.jsonl")) for line in path.read_bytes().splitlines()]
    pick.shuffle(lines)
    for text in (json.loads(line)["text"] for line in lines):
        at = 0 if not any(mark in text for mark in ("<|", "<｜", "think>", "<tool_", "</tool_")) else len(text)
        while at < len(text):
            piece = text[at : at + pick.randint(50, 1500)]
            at += len(piece)
            if piece.strip():
                yield piece


def write_chats(path, corpus, size):
    """Chats of one to four questions and answers. Gives their number."""
    pick, count = random.Random(0), 0
    texts = pieces(corpus, pick)
    with open(path, "wb") as file:
        while file.tell() < size:
            roles = ["system"] * (pick.random() < 0.3) + ["user", "assistant"] * pick.randint(1, 4)
            if len(contents := list(islice(texts, len(roles)))) < len(roles):
                break
            messages = [{"role": role, "content": content} for role, content in zip(roles, contents, strict=True)]
            file.write(json.dumps({"messages": messages}, ensure_ascii=False).encode() + b"\n")
            count += 1
    return count


def packer(path, folder, out):
    import tokenwerk.corpus

    tokenizer = tokenwerk.get_tokenizer(folder)
    return lambda: tokenwerk.corpus.pack(path, out, tokenizer, chat=True)


def mapper(path, folder, out, options):
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    import datasets
    import transformers

    datasets.disable_progress_bars()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def tokenize(messages):
        return {"input_ids": tokenizer.apply_chat_template(messages, return_dict=False)}

    settings = {"input_columns": "messages", "remove_columns": "messages", **options}
    return lambda: datasets.Dataset.from_json(str(path), cache_dir=out).map(tokenize, **settings)


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def measure(name, path, folder):
    """Seconds, seconds of CPU, and a checksum of each chat's IDs."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(dir=path.parent) as out:
        work = packer(path, folder, out) if name == "pack" else mapper(path, folder, out, MAPS[name])
        start, cpu_start = time.perf_counter(), cpu_seconds()
        chats = work()
        seconds, cpu = time.perf_counter() - start, cpu_seconds() - cpu_start
        if name != "pack":
            chats = chats.with_format("numpy")["input_ids"]
        return seconds, cpu, [zlib.crc32(np.array(ids, np.int64)) for ids in chats]


def race(path, folder, rounds):
    runs = {name: [] for name in ["pack", *MAPS]}
    for _ in range(rounds):
        # A run of pack is short, so a moment's noise weighs more in it.
        for name in ["pack", *(each for peer in MAPS for each in (peer, "pack"))]:
            own = runs[name]
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
                own.append(pool.submit(measure, name, path, folder).result())
            if own[-1][2] != runs["pack"][0][2]:
                raise SystemExit(f"the IDs of {name} differ from those of pack")
    seconds = {name: statistics.median(run[0] for run in own) for name, own in runs.items()}
    print(os.path.basename(folder))
    for name, own in runs.items():
        cpu, speed = statistics.median(run[1] for run in own), path.stat().st_size / seconds[name] / 1e6
        print(f"  {name:27}{speed:6.1f} MB/s{seconds[name]:7.2f} s{cpu:7.2f} s of CPU")
    print(f"  pack is {min(seconds[name] for name in MAPS) / seconds['pack']:.1f} times as fast as the best map")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", default=[str(DATA / "tokenizers/qwen3")])
    parser.add_argument("--corpus", type=Path, default=DATA / "corpus", help="a folder of JSON Lines with text")
    parser.add_argument("--megabytes", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=1, help="the median is reported")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        path = Path(home, "chats.jsonl")
        count = write_chats(path, options.corpus, options.megabytes * 1e6)
        print(f"{count:,} chats in {path.stat().st_size / 1e6:.1f} MB of JSON Lines")
        for folder in options.folders:
            race(path, folder, options.rounds)


if __name__ == "__main__":
    main()
