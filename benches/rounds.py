"""Races libraries at a job, in turns, with a fresh process on one core for each measurement."""

import importlib.util
import json
import os
import statistics
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

# Rivals of transformers, which are raced where they are installed.
PEERS = ["fastokens", "basetenkenizer"]


def measure(prepare, *arguments):
    """The seconds of one pass, and a checksum of its results. The first input only warms the code."""
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    call, (first, *rest) = prepare(*arguments)
    call(first)
    seconds = checksum = 0
    for item in rest:
        start = time.perf_counter()
        result = call(item)
        seconds += time.perf_counter() - start
        checksum = zlib.crc32(json.dumps(result, default=lambda array: array.tolist()).encode(), checksum)
    return seconds, checksum


def race(prepare, job, model, rounds):
    """Prints each library's median in milliseconds, or why it has none. `prepare` gives a call and its inputs."""
    runs = {name: [] for name in ["transformers", *PEERS, "tokenwerk"] if importlib.util.find_spec(name)}
    cells = {}
    for _ in range(rounds):
        for name in [name for name in runs if name not in cells]:
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
                run = pool.submit(measure, prepare, job, name, model)
            if name in PEERS and run.exception():
                cells[name] = "refuses"
                continue
            seconds, checksum = run.result()
            runs[name].append((seconds, checksum))
            if checksum != runs["transformers"][0][1]:
                cells[name] = "differs"
    for name, each in runs.items():
        cells.setdefault(name, each and round(statistics.median(seconds for seconds, _ in each) * 1e3))
    print(f"{os.path.basename(model):20}{job:11}", "  ".join(f"{name} {cells[name]}" for name in runs), flush=True)
