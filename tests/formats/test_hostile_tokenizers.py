"""Tokenizer files that would make a small text cost a great deal, each run under caps on memory and time."""

import json
import subprocess
import sys

import pytest

from interpreters import caps

pytestmark = pytest.mark.linux

PROGRAM = f"""
import sys, threading, tokenwerk
{caps("AS", megabytes=980, seconds=30)}
def main():
    try:
        tok = tokenwerk.get_tokenizer(sys.argv[1])
        print(eval(sys.argv[2]))
    except (ValueError, MemoryError) as error:
        print(type(error).__name__, error)

threading.stack_size(256 << 10)
threading.Thread(target=main).start()
"""

BPE = {"type": "BPE", "vocab": {"a": 0, "b": 1, "▁": 2}, "merges": []}
FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": False}


def added(*contents, **flags):
    return [{"id": 3 + index, "content": content, **FLAGS, **flags} for index, content in enumerate(contents)]


CASES = {
    "a huge subword prefix": (
        {"model": BPE | {"continuing_subword_prefix": "x" * 10**6, "byte_fallback": True}},
        "tok.count('a' * 10_000)",
        "prefix or suffix is over the limit",
    ),
    "added tokens that grow when they are normalized": (
        {
            "normalizer": {"type": "Prepend", "prepend": "x" * 60_000},
            "added_tokens": added(*map(str, range(30_000)), normalized=True),
        },
        "0",
        "the added tokens have",
    ),
    "growth that is spread over many parts": (
        {
            "normalizer": {"type": "Replace", "pattern": {"String": "a"}, "content": "b" * 10**6},
            "added_tokens": added("|"),
        },
        "tok.count('a|' * 50_000)",
        "over 64 times longer",
    ),
    "a long added token that nearly matches everywhere": (
        {"added_tokens": added("aa", "a" * 16_000 + "b")},
        "tok.count('a' * 10**6)",
        "over the limit of 1024 bytes",
    ),
    "a long Unigram piece that nearly matches everywhere": (
        {"model": {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0.0], ["a", -1.0], ["a" * 16_000 + "b", -1.0]]}},
        "tok.count('a' * 10**6)",
        "over the limit of 1024 bytes",
    ),
    "tokens that each reach to the end of the text": (
        {"added_tokens": added("\n", rstrip=True)},
        r"len(tok.tokens('\n' * 200_000))",
        "200000",
    ),
    "many added tokens beside many tokens that spell no bytes": (
        {
            "pre_tokenizer": {"type": "ByteLevel"},
            "model": BPE | {"vocab": {f" {number}": number for number in range(200_000)}},
            "added_tokens": [{"content": f" {number}"} for number in range(150_000, 250_000)],
        },
        "tok.token_to_id(' 150000'), tok.token_to_id(' 249999')",
        "(150000, 249999)",
    ),
    "a vocabulary that decodes to more than memory holds": (
        {
            "model": {"type": "WordLevel", "vocab": {f"{number}{'a' * 16_000}": number for number in range(1100)}},
            "decoder": {"type": "Replace", "pattern": {"String": "a" * 100}, "content": "b" * 6400},
        },
        "len(tok.decode([0]))",
        "MemoryError",
    ),
    "a long text that a stream would search for at each token": (
        {
            "decoder": {
                "type": "Sequence",
                "decoders": [{"type": "Fuse"}, {"type": "Replace", "pattern": {"String": "a" * 10**6}, "content": ""}],
            }
        },
        "tok.stream_decoder([0] * 10**6).finish()",
        "over the limit of 1024 bytes",
    ),
    "merge steps of a token that grows a character at a time": (
        {
            "model": BPE
            | {
                "vocab": {"a": 0} | {"b" + "a" * length: 1 + length for length in range(2000)},
                "merges": [["b" + "a" * length, "a"] for length in range(1999)],
            }
        },
        "len(tok.merge_steps(('b' + 'a' * 1999) * 500))",
        "over the limit of 256 times",
    ),
    "more edits than memory holds": (
        {"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}},
        "tok.count(' ' * 40_000_000)",
        "MemoryError",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_ends_in_a_result_or_a_clear_refusal(case, tmp_path):
    document, call, expected = CASES[case]
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"version": "1.0", "model": BPE, **document}))
    command = [sys.executable, "-X", "utf8", "-c", PROGRAM, path, call]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout, done.stderr
