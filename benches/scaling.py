"""How encoding scales: with cores, with the length of one run, and within the caches' limits.

    python benches/scaling.py CORPUS_FOLDER

Each timing uses a tokenizer with empty caches, and is the median of five.
"""

import argparse
import json
import random
import statistics
import time
from pathlib import Path

import tokenwerk

MIB = 2**20
ROUNDS = 5


def fresh(name):
    """A newly compiled tokenizer, whose caches have seen nothing."""
    tokenwerk.registry.ENCODINGS.pop(name, None)
    return tokenwerk.get_encoding(name)


def seconds(name, *calls):
    """The median time of each call. The calls take turns, so that a slow moment falls on all alike."""

    def once(call):
        tokenizer = fresh(name)
        start = time.perf_counter()
        call(tokenizer)
        return time.perf_counter() - start

    rounds = [list(map(once, calls)) for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def cores(name, label, texts):
    one, two = (fresh(name).encode_flat(texts, num_threads=threads)[0] for threads in (1, 2))
    assert (one == two).all()
    one, two = seconds(name, *(lambda tok, n=n: tok.encode_flat(texts, num_threads=n) for n in (1, 2)))
    size = sum(len(text.encode()) for text in texts) / 1e6
    print(f"  {label:16}{size / one:6.0f} MB/s on one core, {size / two:4.0f} on two: {one / two:.2f}x", flush=True)


def runs(name):
    rng = random.Random(1)
    for label, alphabet in {
        "one letter": "a",
        "spaces": " ",
        "a to z": "abcdefghijklmnopqrstuvwxyz",
        "Han": "的一是不了人我在",
    }.items():
        long = "".join(rng.choices(alphabet, k=10**7 // len(alphabet[0].encode())))
        texts = (long[: len(long) // 10], long)
        short, tenfold = seconds(name, *(lambda tok, text=text: tok.encode(text) for text in texts))
        print(
            f"  {label:16}{short * 1e3:6.0f} ms for 1 MB, {tenfold * 1e3:4.0f} for 10: {tenfold / short:.1f}x",
            flush=True,
        )


def caches(name, texts):
    # A cache that ends with its call could not be measured after it.
    tokenwerk.set_cache_limits(across_calls=True)
    for per_thread in (32 * MIB, 4 * MIB, 0):
        tokenwerk.set_cache_limits(per_thread=per_thread)
        tokenizer = fresh(name)
        start = time.perf_counter()
        tokenizer.count_batch(texts, num_threads=1)
        speed = sum(len(text.encode()) for text in texts) / (time.perf_counter() - start) / 1e6
        used = tokenwerk.cache_usage().used
        assert used <= per_thread
        print(
            f"  limit {per_thread // MIB:2} MiB: {used / MIB:4.1f} MiB in use, counting at {speed:.0f} MB/s", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help='holds JSON Lines files with a field "text"')
    parser.add_argument("--encoding", default="o200k_base")
    options = parser.parse_args()
    corpora = {}
    for path in sorted(options.folder.glob("*.jsonl")):
        with path.open(encoding="utf-8") as lines:
            corpora[path.stem] = [text for line in lines if "<|" not in (text := json.loads(line)["text"])]
    everything = [text for texts in corpora.values() for text in texts]

    print("encode_flat")
    for label, texts in corpora.items():
        cores(options.encoding, label, texts)
    one_text = "".join(everything).encode()[: 50 * 10**6].decode(errors="ignore")
    cores(options.encoding, "one 50 MB text", [one_text])
    print("One run")
    runs(options.encoding)
    print("Caches")
    caches(options.encoding, everything)


if __name__ == "__main__":
    main()
