"""How often the time of one call tells whether the same text was sent before. Chance is 50%.

    python benches/guessing.py [CORPUS.jsonl]

Other callers send half of many texts. A guesser then times one `count` of each. It works inside the process, with no
network to blur the clock, and knows how long each text takes on a tokenizer of its own. It chooses a threshold on
half of the texts, where it is told the truth, and is scored on the rest. It tries in three cases:

- "default": other work has run in between, so only what the library keeps can show. Over 55% gives the status 1.
- "at once": nothing has, so the processor's caches still hold the lines of the vocabulary that the texts have read.
- "across calls": as the first, with the setting that remembers. This shows that the guesser can win.
"""

import argparse
import json
import random
import statistics
import string
import sys
import time
from itertools import accumulate

import numpy
from huggingface_hub import hf_hub_download

import tokenwerk

MOST_RIGHT = 0.55
# Whether caches last across calls, and the bytes that other work writes before the guesser's turn.
CASES = {"default": (False, 256 << 20), "at once": (False, 0), "across calls": (True, 256 << 20)}


def seconds(tokenizer, text):
    start = time.perf_counter()
    tokenizer.count(text)
    return time.perf_counter() - start


def right_guesses(source, texts, across_calls, other_work, rng):
    tokenwerk.set_cache_limits(across_calls=False)
    own = tokenwerk.get_tokenizer(source)
    usual = [
        statistics.median(times) for times in zip(*([seconds(own, t) for t in texts] for _ in range(3)), strict=True)
    ]

    tokenwerk.set_cache_limits(across_calls=across_calls)
    server, was_sent = tokenwerk.get_tokenizer(source), [rng.random() < 0.5 for _ in texts]
    for index in rng.sample(range(len(texts)), len(texts)):
        if was_sent[index]:
            server.count(texts[index])
    numpy.ones(other_work, numpy.uint8).sum()
    trials = [(seconds(server, text) / usual[index], was_sent[index]) for index, text in enumerate(texts)]

    # "Sent" is the guess for every ratio up to the threshold.
    told, scored = sorted(trials[::2]), trials[1::2]
    gains = accumulate(1 if sent else -1 for _, sent in told)
    _, (threshold, _) = max(zip(gains, told, strict=True))
    return statistics.fmean((ratio <= threshold) == sent for ratio, sent in scored)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="?", help='JSON Lines, with each document under "text"')
    parser.add_argument("--texts", type=int, default=8000)
    options, rng = parser.parse_args(), random.Random(0)
    kinds = {
        f"{size} letters": ["".join(rng.choices(string.ascii_lowercase, k=size)) for _ in range(options.texts)]
        for size in (12, 40)
    }
    if options.corpus:
        with open(options.corpus, encoding="utf-8") as lines:
            text = "\n".join(json.loads(line)["text"] for line in lines)
        kinds["2 KB of text"] = [text[start : start + 2000] for start in range(0, len(text), 2000)][: options.texts]
    sources = {
        "BPE (RoBERTa)": "FacebookAI/roberta-base",
        "WordPiece (BERT)": "google-bert/bert-base-uncased",
        "Unigram (T5)": "google-t5/t5-small",
        "Unigram (T5's .model)": hf_hub_download("google-t5/t5-small", "spiece.model"),
    }
    print(f"| {', '.join(CASES)} | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}")
    worst = 0
    for name, source in sources.items():
        cells = [[right_guesses(source, texts, *case, rng) for case in CASES.values()] for texts in kinds.values()]
        print(f"| {name} | {' | '.join(', '.join(f'{share:.0%}' for share in cell) for cell in cells)} |", flush=True)
        worst = max(worst, *(default for default, *_ in cells))
    sys.exit(worst > MOST_RIGHT)


if __name__ == "__main__":
    main()
