"""Packing's throughput beside `encode_flat` on the same text, and its peak memory.

    python benches/pack.py [--megabytes 1000] [--tokenizer o200k_base] [--folder DIR]

The input is one JSON Lines file made of repeats of the corpus in TOKENWERK_TEST_DATA. Each measurement has a fresh
process, and the input is in the page cache. Packing's time includes waiting until the shards are on disk, so the
time that this disk takes for as many bytes is given too. It needs Linux, and memory for all text and IDs at once.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import tokenwerk.corpus


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    result: int


def measured(work):
    start, cpu_start = time.perf_counter(), time.process_time()
    result = work()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return Run(seconds, cpu_seconds, int(peak.split()[1]) << 10, result)


def time_encode_flat(path, source, threads):
    tokenizer = tokenwerk.get_tokenizer(source)
    with open(path, "rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    return measured(lambda: len(tokenizer.encode_flat(texts, num_threads=threads, disallowed_special=())[0]))


def time_pack(path, source, threads):
    tokenizer, out = tokenwerk.get_tokenizer(source), path.with_name("out")
    shutil.rmtree(out, ignore_errors=True)
    os.sync()
    return measured(lambda: tokenwerk.corpus.pack(path, out, tokenizer, threads=threads).tokens)


def time_disk(path, size):
    block = os.urandom(1 << 20)
    with open(path, "wb") as file:
        return measured(lambda: [file.writelines([block] * (size >> 20)), file.flush(), os.fsync(file.fileno())])


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write_input(path, size):
    """Gives the bytes of text in the file, and how many times over it holds the corpus."""
    files = sorted(Path(os.environ["TOKENWERK_TEST_DATA"], "corpus").glob("*.jsonl"))
    corpus = b"".join(file.read_bytes() for file in files)
    repeats = max(1, round(size / len(corpus)))
    with open(path, "wb") as file:
        file.writelines([corpus] * repeats)
    return repeats * sum(len(json.loads(line)["text"].encode()) for line in corpus.splitlines()), repeats


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--tokenizer", default="o200k_base")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--rounds", type=int, default=3, help="the median is reported")
    parser.add_argument("--folder", help="where the input and the shards are written")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        path = Path(folder, "corpus.jsonl")
        text_bytes, repeats = write_input(path, options.megabytes * 10**6)
        print(f"{path.stat().st_size / 1e6:.0f} MB of JSON Lines, {text_bytes / 1e6:.0f} MB of text")
        print(f"made of {repeats} repeats of one corpus; {options.tokenizer}; {options.threads or 'all'} threads")
        arguments = path, options.tokenizer, options.threads
        rounds = [
            [in_fresh_process(timer, *arguments) for timer in (time_encode_flat, time_pack)]
            for _ in range(options.rounds)
        ]
        flat, packed = (sorted(runs)[len(runs) // 2] for runs in zip(*rounds, strict=True))
        if flat.result != packed.result:
            raise SystemExit(f"encode_flat gave {flat.result} tokens, and pack {packed.result}")
        for name, run in (("encode_flat", flat), ("pack", packed)):
            speed = text_bytes / run.seconds / 1e6
            print(f"{name:12}{speed:6.0f} MB/s{run.seconds:7.2f} s{run.cpu_seconds:7.2f} s of CPU")
        print(f"pack reaches {flat.seconds / packed.seconds:.0%} of encode_flat's speed")
        print(f"pack's peak memory is {max(run.peak_bytes for _, run in rounds) / 2**20:.0f} MiB")
        size = sum(file.stat().st_size for file in Path(folder, "out").iterdir())
        print(f"writing its {size / 1e6:.0f} MB alone takes {time_disk(Path(folder, 'disk'), size).seconds:.2f} s")


if __name__ == "__main__":
    main()
