"""`encode_with_offsets`: IDs and their places, as arrays."""

import random

import numpy as np
import pytest
import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download

PARTS = [
    "the",
    " fox",
    "es",
    " unbelievably",
    " ",
    " " * 200,
    "\n",
    ".",
    " 2026",
    "é",
    " Größe",
    "中文",
    "🦊",
    "𠀀",
    " ñ",
]


def texts(parts):
    rng = random.Random(0)
    return ["".join(rng.choices(parts, k=size)) for size in [*range(30), 5000]]


@pytest.mark.parametrize("widest", [9, 11, 12, len(PARTS)], ids=["ascii", "latin-1", "two bytes", "four bytes"])
def test_each_token_spans_the_characters_that_hold_its_bytes(load, widest):
    tok, reference = load("o200k_base"), tiktoken.get_encoding("o200k_base")
    for text in texts(PARTS[:widest]):
        owners, expected, start = [index for index, char in enumerate(text) for _ in char.encode()], [], 0
        for token in reference.decode_tokens_bytes(reference.encode(text)):
            expected.append([owners[start], owners[start + len(token) - 1] + 1])
            start += len(token)
        ids, offsets = tok.encode_with_offsets(text)
        assert (ids.tolist(), offsets.tolist()) == (reference.encode(text), expected)
        assert (ids.dtype, offsets.dtype, offsets.shape) == (np.uint32, np.int64, (len(ids), 2))


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_offsets_are_those_of_tokenizers(load, name):
    reference = tokenizers.Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    for text in texts(["the", " fox", " unbelievably", " Größe", " 2026", "."]):
        # A marker that is a token by itself comes from no character, and the two libraries place it differently.
        expected, (ids, offsets) = (
            reference.encode(text, add_special_tokens=False),
            load(name).encode_with_offsets(text),
        )
        kept = [index for index, token in enumerate(expected.tokens) if token != "▁"]
        assert ids.tolist() == expected.ids
        assert [tuple(offsets[index]) for index in kept] == [expected.offsets[index] for index in kept]


def test_surrogates_keep_their_places(load):
    ids, offsets = load("o200k_base").encode_with_offsets("a\ud83e\udd8a b\ud800")
    assert ids.tolist() == load("o200k_base").encode("a🦊 b\ufffd")
    assert sorted(set(map(tuple, offsets.tolist()))) == [(0, 1), (1, 3), (3, 5), (5, 6)]


def test_special_tokens_are_refused_until_they_are_allowed(load):
    with pytest.raises(ValueError, match="disallowed special token"):
        load("gpt2").encode_with_offsets("é<|endoftext|>")
    ids, offsets = load("gpt2").encode_with_offsets("é<|endoftext|>", allowed_special="all")
    assert (ids[-1], offsets[-1].tolist()) == (50256, [1, 14])


@pytest.mark.parametrize("text", ["cafe\u0301 ole\u0301\u0323.", "a\x01\u0301 b\u0301\x01c\u200d"])
def test_a_character_that_is_removed_after_a_token_is_not_in_its_span(load, text):
    name = "google-bert/bert-base-uncased"
    expected = tokenizers.Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).encode(
        text, add_special_tokens=False
    )
    assert list(map(tuple, load(name).encode_with_offsets(text)[1].tolist())) == expected.offsets
