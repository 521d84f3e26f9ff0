"""Races tokenwerk's trainers against their peers, each run in a fresh process. It needs Linux, for peak memory.

    python benches/train.py CORPUS [--part speed|tokens] [--model bpe ...] [--trainer tokenwerk ...]

CORPUS is a folder of JSON Lines files. "speed" trains on all of it. "tokens" trains on every tenth document, and counts
the tokens of another tenth. Every trainer gets the text already in memory, but gigabpe, which reads only files.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

# The only pattern that gigabpe has.
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
PEERS = {
    "bpe": ["gigabpe", "rustbpe", "tokenizers"],
    "unigram": ["sentencepiece"],
    "sentencepiece-bpe": ["sentencepiece"],
    "wordpiece": ["tokenizers"],
}
PARTS = {"speed": ["bpe", "unigram"], "tokens": list(PEERS)}


class Job(NamedTuple):
    model: str
    size: int
    threads: int
    texts: list[str]
    file: Path


Count = Callable[[list[str]], int]


def with_tokenwerk(tokenwerk: Any, job: Job) -> Count:
    options = {"pattern": "gpt2"} if job.model == "bpe" else {}
    trained = tokenwerk.train(job.texts, job.size, job.model, threads=job.threads, progress=False, **options)
    return lambda texts: sum(trained.count_batch(texts))


def with_gigabpe(gigabpe: Any, job: Job) -> Count:
    saved = str(job.file.with_suffix(".json"))
    gigabpe.train_tokenizer([str(job.file)], job.size, saved, pretokenizer="bytelevel", threads=job.threads)
    return lambda texts: count_with(import_module("tokenizers").Tokenizer.from_file(saved), texts)


def with_rustbpe(rustbpe: Any, job: Job) -> Count:
    trained = rustbpe.Tokenizer()
    trained.train_from_iterator(iter(job.texts), job.size, pattern=GPT2)
    return lambda texts: sum(map(len, trained.batch_encode(texts)))


def with_tokenizers(hf: Any, job: Job) -> Count:
    common = {"vocab_size": job.size, "show_progress": False}
    if job.model == "bpe":
        trained = hf.Tokenizer(hf.models.BPE())
        trained.pre_tokenizer = hf.pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = hf.trainers.BpeTrainer(initial_alphabet=hf.pre_tokenizers.ByteLevel.alphabet(), **common)
    else:
        trained = hf.Tokenizer(hf.models.WordPiece(unk_token="[UNK]"))
        trained.normalizer = hf.normalizers.BertNormalizer(lowercase=False, strip_accents=False)
        trained.pre_tokenizer = hf.pre_tokenizers.BertPreTokenizer()
        trainer = hf.trainers.WordPieceTrainer(special_tokens=["[UNK]"], **common)
    trained.train_from_iterator(job.texts, trainer)
    return lambda texts: count_with(trained, texts)


def count_with(tokenizer: Any, texts: list[str]) -> int:
    return sum(map(len, tokenizer.encode_batch_fast(texts)))


def with_sentencepiece(sentencepiece: Any, job: Job) -> Count:
    """With tokenwerk's settings: every character counts, and none is unknown."""
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(job.texts),
        model_prefix=job.file.with_suffix(""),
        model_type=job.model.removeprefix("sentencepiece-"),
        vocab_size=job.size,
        num_threads=job.threads,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        max_sentence_length=1 << 20,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    model = str(job.file.with_suffix(".model"))
    return lambda texts: sum(map(len, sentencepiece.SentencePieceProcessor(model_file=model).encode(texts)))


TRAINERS = {
    "tokenwerk": with_tokenwerk,
    "gigabpe": with_gigabpe,
    "rustbpe": with_rustbpe,
    "tokenizers": with_tokenizers,
    "sentencepiece": with_sentencepiece,
}


def read(corpus: Path, model: str, documents: slice) -> list[str]:
    """Documents, or their lines for the models that sentencepiece trains, since it takes sentences."""
    texts = []
    for path in sorted(corpus.glob("*.jsonl")):
        with path.open(encoding="utf-8") as file:
            texts += [json.loads(line)["text"] for line in file][documents]
    return [line for text in texts for line in text.split("\n") if line] if "sentencepiece" in PEERS[model] else texts


def mebibytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(args: argparse.Namespace, part: str, model: str, trainer: str, folder: str) -> dict[str, float]:
    texts = read(args.corpus, model, slice(None) if part == "speed" else slice(0, None, args.every))
    library = import_module(trainer)
    job = Job(model, args.size, args.threads, texts, Path(folder, "corpus.txt"))
    if trainer == "gigabpe":
        job.file.write_text("\n".join(texts), encoding="utf-8")
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    memory, cpu, start = mebibytes("VmRSS"), time.process_time(), time.perf_counter()
    signal.alarm(args.limit)
    count = TRAINERS[trainer](library, job)
    signal.alarm(0)
    result = {"seconds": time.perf_counter() - start, "CPU seconds": time.process_time() - cpu}
    result["added MiB"] = mebibytes("VmHWM") - memory
    if part == "tokens":
        result["held-out tokens"] = count(read(args.corpus, model, slice(1, None, args.every)))
    return result


def race(args: argparse.Namespace, part: str, model: str) -> None:
    """Prints a table. Brackets hold a peer's figure as a multiple of tokenwerk's."""
    print(f"\n{part}: {model}, {args.size:,} entries, {args.threads} threads\n")
    environment, ours = os.environ | {"RAYON_NUM_THREADS": str(args.threads)}, None
    columns = ["seconds", "CPU seconds", "added MiB", *(["held-out tokens"] if part == "tokens" else [])]
    print("| trainer |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for trainer in (name for name in ["tokenwerk", *PEERS[model]] if name in args.trainer):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, *sys.argv, "--run", part, model, trainer, folder]
            run = subprocess.run(command, env=environment, stdout=subprocess.PIPE)
        if run.returncode == -signal.SIGALRM:
            print(f"| {trainer} | stopped at {args.limit} |" + " |" * (len(columns) - 1), flush=True)
            continue
        run.check_returncode()
        result = json.loads(run.stdout.splitlines()[-1])
        cells = []
        for name, value in result.items():
            ratio = f" ({value / ours[name]:.{3 if name == 'held-out tokens' else 1}f}x)" if ours else ""
            cells.append(f"{value:,.{2 if 'seconds' in name else 0}f}{ratio}")
        print(f"| {trainer} |", " | ".join(cells), "|", flush=True)
        ours = result if trainer == "tokenwerk" else ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--part", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--model", nargs="+", choices=PEERS, help="by default bpe and unigram, and for tokens all")
    parser.add_argument("--trainer", nargs="+", choices=TRAINERS, default=list(TRAINERS))
    parser.add_argument("--size", type=int, default=32768)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--every", type=int, default=10, help="tokens trains on one document in this many")
    parser.add_argument("--limit", type=int, default=75, help="seconds after which a trainer is stopped; 0 for never")
    parser.add_argument("--run", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.every < 2 or not any(args.corpus.glob("*.jsonl")):
        parser.error("the corpus must be a folder of .jsonl files, and --every at least 2")
    if args.run:
        print(json.dumps(measure(args, *args.run)))
        return
    for part in args.part:
        for model in args.model or PARTS[part]:
            race(args, part, model)


if __name__ == "__main__":
    main()
