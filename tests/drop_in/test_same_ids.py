"""The IDs of OpenAI's encodings are tiktoken's."""

import functools
import json
import random
import re
import unicodedata

import numpy as np
import pytest
import tiktoken

import tokenwerk
from tokenwerk import _native

# Encodings in one group differ only in their special tokens, so the slow oracle runs once for each group.
GROUPS = [["r50k_base", "gpt2"], ["p50k_base", "p50k_edit"], ["cl100k_base"], ["o200k_base", "o200k_harmony"]]
ONE_FOR_EACH_PATTERN = ["r50k_base", "cl100k_base", "o200k_base"]

sample_or_all = pytest.mark.parametrize(
    "whole", [pytest.param(False, id="sample"), pytest.param(True, id="all", marks=pytest.mark.exhaustive)]
)


def on_each_path(encoding):
    paths = ["plain", *_native.vector_levels()]
    return [tokenwerk.Tokenizer(f"{encoding.name} on {path}", encoding._engine.forced(path)) for path in paths]


def assert_same_ids(oracle, tokenizers, texts):
    for text in texts:
        expected = oracle.encode_to_numpy(text, disallowed_special=())
        for tokenizer in tokenizers:
            ids = tokenizer.encode_to_numpy(text, disallowed_special=())
            if not np.array_equal(ids, expected):
                at = next((i for i, pair in enumerate(zip(ids, expected, strict=False)) if pair[0] != pair[1]), -1)
                near = oracle.decode(expected[max(0, at - 8) :][:16].tolist())
                pytest.fail(f"{tokenizer.name} differs from tiktoken at token {at}, near {near!a}")


@functools.cache
def sampled_code_points():
    """Latin-1, both ends of each run of one general category, and every 251st of the rest."""
    categories = list(map(unicodedata.category, map(chr, range(0x20000))))
    starts = [point for point in range(1, 0x20000) if categories[point] != categories[point - 1]]
    return sorted({*range(256), *starts, *(start - 1 for start in starts), *range(0, 0x110000, 251)})


def in_context(template, planes, whole):
    """Texts that put the characters of these Unicode planes, or a sample, at each @ of the template."""
    parts = template.split("@")
    for points in [range(plane << 16, (plane + 1) << 16) for plane in planes] if whole else [sampled_code_points()]:
        yield "".join(chr(point).join(parts) for point in points if not 0xD800 <= point < 0xE000)


@pytest.mark.parametrize("first, second", [group for group in GROUPS if len(group) == 2])
def test_encodings_of_one_group_have_the_same_ranks_and_pattern_in_tiktoken(first, second):
    first, second = tiktoken.get_encoding(first), tiktoken.get_encoding(second)
    assert first._pat_str == second._pat_str
    assert first._mergeable_ranks == second._mergeable_ranks


@pytest.mark.parametrize("corpus", ["english", "code", "german", "cjk", "multilingual"])
@pytest.mark.parametrize("group", GROUPS, ids="+".join)
@sample_or_all
def test_the_corpus_gives_tiktokens_ids(group, corpus, documents, whole):
    texts = documents(corpus, None if whole else 40)
    assert_same_ids(tiktoken.get_encoding(group[0]), list(map(tokenwerk.get_encoding, group)), texts)


@pytest.mark.parametrize("group", GROUPS, ids="+".join)
@sample_or_all
def test_code_points_give_tiktokens_ids(group, whole):
    texts = in_context("e@s @1@\n", range(17), whole)
    assert_same_ids(tiktoken.get_encoding(group[0]), list(map(tokenwerk.get_encoding, group)), texts)


@pytest.mark.parametrize("name", ONE_FOR_EACH_PATTERN)
@sample_or_all
def test_every_path_splits_around_each_character_as_tiktoken_does(name, whole):
    # A real vocabulary seldom joins a rare character to its neighbour, which hides a wrong split.
    # This one joins any ASCII byte to any other byte beside it, unless a split lies between them.
    pairs = [bytes([low, high]) for low in range(128) for high in range(128, 256)]
    tokens = [bytes([byte]) for byte in range(256)] + pairs + [pair[::-1] for pair in pairs]
    arguments = {
        "pat_str": tiktoken.get_encoding(name)._pat_str,
        "mergeable_ranks": {token: rank for rank, token in enumerate(tokens)},
        "special_tokens": {},
    }
    texts = in_context("a@Aa!!@1 1@\n\n a'@ ", (0, 1, 2, 3, 14), whole)  # the other planes are all of one class
    assert_same_ids(tiktoken.Encoding(name, **arguments), on_each_path(tokenwerk.Encoding(name, **arguments)), texts)


@pytest.mark.parametrize("name", ONE_FOR_EACH_PATTERN)
@sample_or_all
def test_every_path_gives_tiktokens_ids_for_awkward_text_at_every_alignment(name, whole):
    parts = [
        *"aZ19 \t\r\n/'.!_éÉßſǅʰ中あ한ก١½🦊\x00\x0b\x1c\x1f\x7f\x85\xa0\u0301\u200d\u2028\u3000\ufeff\U00010d50",
        *["'s", "'T", "'ll", "'RE", "'ve", "'ſ", "\r\n", " the", "HTTP", "camelCase", "2026", "<|endoftext|>"],
    ]
    rng = random.Random(name)

    def awkward():
        return "".join(part * rng.choice([1] * 12 + [2, 3, 4, 17, 70]) for part in rng.choices(parts, k=40))

    samples = [awkward() for _ in range(40 if whole else 8)]
    texts = [" x"[shift % 2] * shift + text for text in samples for shift in range(65)]
    assert_same_ids(tiktoken.get_encoding(name), on_each_path(tokenwerk.get_encoding(name)), texts)


@pytest.mark.parametrize("name", ONE_FOR_EACH_PATTERN)
@pytest.mark.parametrize("alphabet", ["a", "abcdefghij", "0123456789", "的一是不了", "\u0301", " \n", "=-", "🦊"])
def test_a_long_run_gives_tiktokens_ids(name, alphabet):
    text = "".join(random.Random(1).choices(alphabet, k=30_000))
    assert_same_ids(tiktoken.get_encoding(name), [tokenwerk.get_encoding(name)], [text, text + "x"])


def test_the_vectors_of_gpt_tokenizer_hold(shared):
    plans = (shared / "vectors/gpt-tokenizer/TestPlans.txt").read_bytes().decode()
    cases = re.findall(r"EncodingName: (\w+)\r?\nSample: (.*?)\r?\nEncoded: (.*)", plans)
    assert len(cases) == plans.count("EncodingName: ") > 300
    for name, text, ids in cases:
        encoding = tokenwerk.get_encoding(name)
        assert encoding.encode(text, allowed_special="all") == json.loads(ids), (name, text)
        assert encoding.decode(json.loads(ids)) == text


def test_the_vectors_of_llama_cpp_hold_for_gpt2(shared):
    folder = shared / "vectors/llama.cpp"
    texts = (folder / "ggml-vocab-gpt-2.gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    rows = (folder / "ggml-vocab-gpt-2.gguf.out").read_text().splitlines()
    assert len(rows) > 40
    assert tokenwerk.get_encoding("gpt2").encode_batch(texts) == [list(map(int, row.split())) for row in rows]


def test_harmonys_conversations_give_tiktokens_ids(shared):
    texts = [path.read_bytes().decode() for path in (shared / "vectors/harmony").glob("*.txt")]
    assert len(texts) > 20
    expected = tiktoken.get_encoding("o200k_harmony").encode_batch(texts, allowed_special="all")
    assert tokenwerk.get_encoding("o200k_harmony").encode_batch(texts, allowed_special="all") == expected


@pytest.mark.parametrize("head", ["a{1, 2}", "a{ 2}", "a{2 }", "a{1}{2}", "a{,2}b", "a{2}", "(?:a|b)+", r"[a\-]+"])
def test_a_custom_pattern_with_the_usual_ending_is_read_as_tiktoken_reads_it(head):
    text = "aa  a{1, 2} a{ 2} a{2 } a{2} ab a- \n"
    ranks = {bytes([byte]): byte for byte in range(256)}
    for piece in ["aa", "a{", "ab", "a-", "  "]:
        ranks[piece.encode()] = len(ranks)
    arguments = {"pat_str": head + r"|\S|\s+(?!\S)|\s+", "mergeable_ranks": ranks, "special_tokens": {}}
    assert tokenwerk.Encoding("own", **arguments).encode(text) == tiktoken.Encoding("own", **arguments).encode(text)
