"""Races tokenwerk, in both settings of its cache, against the peers that are installed. Prints Markdown tables.

    python benches/race.py CORPUS_FOLDER encode count
    python benches/race.py CORPUS_FOLDER encode --tokenizer path/to/tokenizer.json

Each timing is a fresh process that loads the tokenizer and passes over each corpus once. The libraries take turns, and
a figure is the median of the rounds, in MB/s. One whose results differ from the reference's is marked with "!".
The job "again" times a second pass, which shows who remembers text from call to call.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
import zlib
from importlib.util import find_spec
from pathlib import Path

import numpy

from libraries import LOADERS

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
import vocabularies

REMEMBERING = "across calls"
JOBS = ["encode", "again", "lines", "array", "count", "batch", "offsets", "decode", "load"]
# The libraries disagree on what these mean in a text.
SPECIAL = ("<|", "<s>", "</s>", "<unk>", "<pad>", "<mask>", "[CLS]", "[SEP]", "[MASK]", "[UNK]", "[PAD]")


def read_corpus(path, megabytes):
    with open(path, encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file.readlines(int(megabytes * 1e6))]
    return [text for text in texts if not any(spelling in text for spelling in SPECIAL)]


def checksum(job, results):
    total = 0
    for result in results:
        for row in result if job == "batch" else [result[0] if job == "offsets" else result]:
            total = zlib.crc32(row.encode() if job == "decode" else numpy.array(row, "u4").tobytes() + b"\n", total)
    return total


def one_pass(calls, job, texts, is_checked):
    if job == "lines":
        lines = (line[:200] for text in texts for line in text.splitlines() if len(line) >= 20)
        job, texts = "encode", list(dict.fromkeys(lines))[:100_000]
    if job == "again":
        job = "encode"
        for text in texts:
            calls[job](text)
    size = sum(len(text.encode()) for text in texts)
    if job == "batch":
        texts = [texts[start : start + 1000] for start in range(0, len(texts), 1000)]
    call, inputs = calls[job], list(map(calls["encode"], texts)) if job == "decode" else texts
    start = time.perf_counter()
    for item in inputs:
        call(item)
    speed = size / 1e6 / (time.perf_counter() - start)
    return speed, checksum(job, map(call, inputs)) if is_checked else None


def measure(library, source, job, corpora, is_checked):
    """For each corpus, the figure and a checksum of the results. Nothing if the library cannot do the job."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2 if job in ("batch", "load") else -1 :])
    os.environ["TOKENWERK_CACHE_ACROSS_CALLS"] = str(int(library == REMEMBERING))
    start = time.perf_counter()
    try:
        calls = LOADERS["tokenwerk" if library == REMEMBERING else library](source)
    except Exception as error:
        if library in ("tokenwerk", REMEMBERING):
            raise
        print(f"{library} cannot load it: {error!s:.100}", file=sys.stderr)
        return {}
    if ("encode" if job in ("again", "lines", "load") else job) not in calls:
        return {}
    if job == "load":
        ids = [calls["encode"](texts[0][:20_000]) for texts in corpora.values()]
        return {"ms": ((time.perf_counter() - start) * 1e3, checksum("encode", ids))}
    calls["encode"]("What is built on first use is not timed.")
    return {name: one_pass(calls, job, texts, is_checked) for name, texts in corpora.items()}


def race(job, corpora, options):
    libraries = [name for name in LOADERS if find_spec(name)] + ([] if job in ("load", "decode") else [REMEMBERING])
    rounds = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        texts = {name: texts[:1] for name, texts in corpora.items()} if job == "load" else corpora
        for number in range(options.rounds):
            results = {
                name: fresh.apply(measure, (name, options.tokenizer, job, texts, not number)) for name in libraries
            }
            libraries = [name for name in libraries if results[name]]
            rounds.append(results)
    first, reference = rounds[0], libraries[0]
    print(f"\n| {job} | {' | '.join(libraries)} |\n|---|{'--:|' * len(libraries)}")
    differing = set()
    for row in first[reference]:
        wrong = {name for name in libraries if first[name][row][1] != first[reference][row][1]}
        figures = {name: statistics.median(results[name][row][0] for results in rounds) for name in libraries}
        cells = [f"{value:.{0 if value >= 20 else 1}f}{'!' * (name in wrong)}" for name, value in figures.items()]
        print(f"| {row} | {' | '.join(cells)} |", flush=True)
        differing |= wrong
    if differing & {"tokenwerk", REMEMBERING}:
        sys.exit(f"tokenwerk's results differ from those of {reference}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help='holds JSON Lines files with a field "text"')
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--tokenizer", default="o200k_base", help="an encoding, a tokenizer.json or a .model")
    parser.add_argument("--megabytes", type=float, default=100, help="how much of each corpus to take")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    corpora = {path.stem: read_corpus(path, options.megabytes) for path in sorted(options.folder.glob("*.jsonl"))}
    with tempfile.TemporaryDirectory() as scratch:
        vocabularies.provide(Path(scratch))
        for job in options.jobs:
            race(job, corpora, options)


if __name__ == "__main__":
    main()
