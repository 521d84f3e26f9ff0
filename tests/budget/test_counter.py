"""Counting words, and counting a text in blocks."""

import random
import sys

import pytest

from tokenwerk._native import count_words

PARTS = [
    "the",
    " fox",
    "es",
    " ",
    "\n",
    "\r\n",
    "\x1c",
    "\u3000",
    ".",
    "é",
    "中",
    "🦊",
    "\ud83e",
    "\udd8a",
    "<s>",
    "'s",
]


def test_every_character_separates_words_as_in_python():
    for code in [*range(0x3100), 0xD800, 0xFEFF, sys.maxunicode]:
        text = f"a{chr(code)}b{chr(code)}"
        assert count_words(text) == len(text.split()), hex(code)


def test_words_are_counted_at_every_length():
    for size in range(600):
        for text in [("a " * size)[:size], (" é" * size)[:size], "中" * size]:
            assert count_words(text) == len(text.split())


@pytest.mark.parametrize("name", ["o200k_base", "gpt2", "bert", "t5", "mistral-v1", "llama2/tokenizer.model"])
def test_blocks_cut_anywhere_give_the_totals_of_the_whole_text(load, name):
    tok, rng = load(name), random.Random(4)
    counter = tok.counter()
    for _ in range(500):
        text = "".join(rng.choices(PARTS, k=rng.randrange(40)))
        at = 0
        while at < len(text):
            size = rng.randrange(9)
            counter.feed(text[at : at + size])
            at += size
        repaired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        assert counter.finish() == (tok.count(text), len(text.split()), len(repaired.encode())), text
