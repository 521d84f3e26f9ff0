"""How much faster two Python threads encode than one, when they share a tokenizer.

Run it with and without free threading. Each figure is the median of fresh processes, which pass over the text once.
"""

import argparse
import json
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import tokenwerk


def measure(options, unit, threads):
    """MB/s."""
    with open(options.corpus, encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    if unit == "lines":
        texts = [line[:200] for text in texts for line in text.splitlines() if len(line) >= 20]
    tokenizer = tokenwerk.get_tokenizer(options.tokenizer)
    tokenizer.encode_ordinary("Whatever is built on first use is not timed.")

    def work(share):
        for text in share:
            tokenizer.encode_ordinary(text)

    shares = [texts[start::threads] for start in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(work, shares))
        seconds = time.perf_counter() - start
    return sum(len(text.encode()) for text in texts) / seconds / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help='JSON Lines, with each document under "text"')
    parser.add_argument("-t", "--tokenizer", default="o200k_base")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    print(f"Python {sys.version.split()[0]}, GIL {'on' if gil else 'off'}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        for unit in ("documents", "lines"):
            rounds = [[fresh.apply(measure, (options, unit, n)) for n in (1, 2)] for _ in range(options.rounds)]
            one, two = map(statistics.median, zip(*rounds, strict=True))
            print(f"{unit:10} one thread {one:6.1f} MB/s   two threads {two:6.1f} MB/s   {two / one:.2f}x")


if __name__ == "__main__":
    main()
