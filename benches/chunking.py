"""Races `chunks` against semantic-text-splitter on Markdown and on code, at one budget and with one vocabulary.

    python benches/chunking.py path/to/pages.jsonl

The pages are JSON Lines with a "text" each, and the code is the top level of Python's standard library. Each
measurement is one pass in a fresh process on one core, so no cache has seen the text. The libraries take turns, and the
figures are medians. They cut in other places, so what is checked is that every chunk is
within the budget.
"""

import argparse
import json
import statistics
import sysconfig
import tokenize
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import tokenwerk
from rounds import measure

MODEL = "gpt-4o"
OURS, PEER = "tokenwerk", "semantic-text-splitter"
WARM_UP = "# Tables that are made on first use are not timed. Größe。\n" * 300


def read(format, pages):
    if format == "markdown":
        with open(pages, encoding="utf-8") as lines:
            return [json.loads(line)["text"] for line in lines]
    texts = []
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        with tokenize.open(path) as file:
            texts.append(file.read())
    return texts


def prepare(library, format, budget, pages):
    """A function from a text to the texts of its chunks, and its inputs."""
    texts = [WARM_UP, *read(format, pages)]
    if library == OURS:
        tok = tokenwerk.get_tokenizer(MODEL)
        return lambda text: [chunk.text for chunk in tok.chunks(text, budget, format=format)], texts
    import semantic_text_splitter as peer

    if format == "markdown":
        return peer.MarkdownSplitter.from_tiktoken_model(MODEL, budget).chunks, texts
    import tree_sitter_python

    return peer.CodeSplitter.from_tiktoken_model(tree_sitter_python.language(), MODEL, budget).chunks, texts


def checked_chunks(library, format, budget, pages):
    call, (_, *texts) = prepare(library, format, budget, pages)
    chunks = [chunk for text in texts for chunk in call(text)]
    assert max(tokenwerk.get_tokenizer(MODEL).count_batch(chunks)) <= budget, library
    return len(chunks)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages")
    parser.add_argument("--budget", type=int, default=512)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for format in "markdown", "code":
        job, runs = (format, options.budget, options.pages), {OURS: [], PEER: []}
        for _ in range(options.rounds):
            for library, seconds in runs.items():
                with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
                    seconds.append(pool.submit(measure, prepare, library, *job).result()[0])
        megabytes = sum(len(text.encode()) for text in read(format, options.pages)) / 1e6
        speeds = {library: megabytes / statistics.median(seconds) for library, seconds in runs.items()}
        print(f"{format}, {megabytes:.1f} MB: {speeds[OURS] / speeds[PEER]:.1f} times as fast")
        for library, speed in speeds.items():
            print(f"  {library:24}{speed:7.1f} MB/s {checked_chunks(library, *job):6} chunks", flush=True)


if __name__ == "__main__":
    main()
