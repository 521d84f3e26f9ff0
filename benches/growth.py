"""How much longer ten times the text takes, for each budget function on long runs. Ten times as long is in proportion.

    python benches/growth.py o200k_base google-bert/bert-base-uncased path/to/tokenizer.model

Each figure is a ratio of CPU times, of which the shorter is the best of three.
"""

import argparse
import time

import tokenwerk


def count_in_blocks(tok, text):
    counter = tok.counter()
    for start in range(0, len(text), 1 << 16):
        counter.feed(text[start : start + (1 << 16)])
    return counter.finish()


JOBS = {
    "encode": lambda tok, text: tok.encode(text, allowed_special="all"),
    "count": lambda tok, text: tok.count(text),
    "counter": count_in_blocks,
    "truncate": lambda tok, text: tok.truncate(text, 512, "both"),
    "chunks": lambda tok, text: tok.chunks(text, 512, overlap=32),
    "prepare": lambda tok, text: tok.prepare(text, max_length=512, truncation=True, allowed_special="all"),
}


def seconds(job, tok, text):
    start = time.process_time()
    job(tok, text)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tokenizers", nargs="+")
    parser.add_argument("--bytes", type=int, default=10**6, help="the size of the shorter text")
    options = parser.parse_args()
    for source in options.tokenizers:
        tok = tokenwerk.get_tokenizer(source)
        print(f"{source}\n{'':18}" + "".join(f"{name:>16}" for name in JOBS))
        special = min(tok.special_tokens_set)
        for name, unit in {"letter": "a", "space": " ", "combining mark": "\u0301", "special token": special}.items():
            text, cells = unit * (options.bytes // len(unit.encode())), []
            for job in JOBS.values():
                short, tenfold = min(seconds(job, tok, text) for _ in range(3)), seconds(job, tok, text * 10)
                cells.append(f"{tenfold / short:7.1f}x {tenfold:5.2f} s")
            print(f"  {name:16}" + "".join(cells), flush=True)


if __name__ == "__main__":
    main()
