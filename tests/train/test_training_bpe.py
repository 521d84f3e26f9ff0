"""Byte-level BPE learns what a naive trainer learns."""

import warnings
from collections import Counter
from itertools import pairwise

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

import tokenwerk

PATTERNS = {
    "gpt2": r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s",
    "cl100k": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++\Z|\s*[\r\n]|\s+(?!\S)|\s",
    "o200k": r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
}


def naive_merges(texts, pattern, merges, min_frequency=1, longest=1000):
    """Counts every pair anew for each merge. Of equal pairs, the one with the lowest IDs wins."""
    pieces = (piece for text in texts for piece in regex.findall(PATTERNS.get(pattern, pattern), text))
    words = [(list(piece.encode()), count) for piece, count in Counter(pieces).items()]
    tokens, learned = [bytes([byte]) for byte in range(256)], []
    for _ in range(merges):
        pairs = Counter()
        for word, count in words:
            for left, right in pairwise(word):
                pairs[left, right] += count * (len(tokens[left] + tokens[right]) <= longest)
        best = min(pairs, key=lambda pair: (-pairs[pair], pair), default=None)
        if pairs[best] < max(1, min_frequency):
            break
        for word, _ in words:
            for at in range(len(word)):
                if tuple(word[at : at + 2]) == best:
                    word[at : at + 2] = [len(tokens)]
        learned.append((tokens[best[0]], tokens[best[1]]))
        tokens.append(b"".join(learned[-1]))
    return learned


def learned_tokens(tokenizer):
    return [tokenizer.decode_bytes([token]) for token in range(256, tokenizer.n_vocab)]


def train_quietly(*args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tokenwerk.TrainingWarning)
        return tokenwerk.train(*args, **options)


words = st.sampled_from(["a", "aa", "ab", "b", "Ab", " ", "  ", "\n", "1", "'s", "!", "é", "日本", "🙂"])
corpora = st.lists(st.tuples(st.lists(words, min_size=1, max_size=30).map("".join), st.integers(1, 40)), min_size=1)


@settings(deadline=None, derandomize=True, max_examples=80)
@given(
    corpora,
    st.sampled_from([*PATTERNS, r"\S+|\s+", r"[\s\S]+"]),
    st.integers(0, 60),
    st.integers(0, 4),
    st.none() | st.integers(1, 8),
)
def test_merges_are_those_of_a_naive_trainer(corpus, pattern, merges, min_frequency, longest):
    texts = [text for text, count in corpus for _ in range(count)]
    trained = train_quietly(
        texts, pattern=pattern, merges=merges, min_frequency=min_frequency, max_token_length=longest
    )
    expected = naive_merges(texts, pattern, merges, min_frequency, longest or 1000)
    assert learned_tokens(trained) == [left + right for left, right in expected]
    for piece in trained.merge_steps(texts[0]):
        assert [(merge.left, merge.right) for merge in piece.merges] == [expected[m.id - 256] for m in piece.merges]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_merges_on_real_text_are_those_of_a_naive_trainer(documents, pattern):
    texts = [text[:300] for corpus in ("code", "german", "cjk", "multilingual") for text in documents(corpus, 3)]
    expected = [left + right for left, right in naive_merges(texts, pattern, 100)]
    assert learned_tokens(tokenwerk.train(texts, 356, pattern=pattern)) == expected


def test_it_learns_the_stem_of_lernen():
    trained = tokenwerk.train(["lernen lernt gelernt"], 259)
    assert learned_tokens(trained) == [b"er", b"ler", b"lern"]


def test_ties_go_to_the_lowest_left_id_and_then_the_lowest_right_id():
    assert learned_tokens(tokenwerk.train(["zy", "bz", "bc", "ca"], merges=4)) == [b"bc", b"bz", b"ca", b"zy"]


def test_the_smaller_of_a_size_and_a_number_of_merges_counts():
    texts = ["lernen lernt gelernt"]
    assert tokenwerk.train(texts, 258, merges=5).n_vocab == 258
    assert tokenwerk.train(texts, 300, merges=5).n_vocab == 261


def test_special_tokens_take_the_last_ids_and_nothing_is_learned_from_them():
    trained = tokenwerk.train(["ab<|end|>" * 50 + "cd"], 260, special_tokens=["<|end|>", "<|x|>"])
    assert learned_tokens(trained) == [b"ab", b"cd", b"<|end|>", b"<|x|>"]
    assert trained.encode("ab<|end|>", allowed_special="all") == [256, 258]


def test_no_token_is_spelled_in_a_file_as_a_special_token_is():
    assert learned_tokens(tokenwerk.train([" a a a bc"], 258, special_tokens=["Ġa"])) == [b" b", "Ġa".encode()]


@pytest.mark.parametrize(("text", "skipped"), [("one, two!", ","), ("¿two", "¿"), ("one two!", "!"), ("ONE\t", r"\\t")])
@pytest.mark.parametrize("lowercase", [False, True])
def test_text_that_the_pattern_skips_is_an_error(text, skipped, lowercase):
    with pytest.raises(ValueError, match=f"the pattern skips '{skipped}'"):
        tokenwerk.train(["one two", text], 257, pattern=r"\w+| ", lowercase=lowercase)


def test_a_long_text_counts_as_its_lines_do_though_it_is_cut():
    lines = [f" word{'x' * (number % 7)} 日本{'語' * (number % 5)}" for number in range(60_000)]
    assert train_quietly(["".join(lines)], 400).fingerprint == train_quietly(lines, 400).fingerprint


def test_a_long_run_of_one_character_stops_at_the_longest_token():
    trained = train_quietly(["a" * 3_000_000], 400)
    assert [len(token) for token in learned_tokens(trained)][:14] == [2**power for power in range(1, 15)]
    assert max(map(len, learned_tokens(trained))) == 16_384
