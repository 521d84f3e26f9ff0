"""Text that a split pattern does not match is an error, except in tiktoken's own class."""

import pickle

import pytest
import tiktoken

import tokenwerk

RANKS = {bytes([byte]): byte for byte in range(256)}
WORDS = r"\p{L}+|\p{N}+"


@pytest.fixture
def rank_file(tmp_path):
    tokenwerk.load.dump_tiktoken_bpe(RANKS, tmp_path / "bytes.tiktoken")
    return tmp_path / "bytes.tiktoken"


def count_in_blocks(tok, text):
    counter = tok.counter()
    counter.feed(text)
    return counter.finish()


@pytest.mark.parametrize("text", [" pay", "pay 100", "pay "])
@pytest.mark.parametrize(
    "call",
    [
        tokenwerk.Tokenizer.encode,
        tokenwerk.Tokenizer.count,
        tokenwerk.Tokenizer.tokens,
        tokenwerk.Tokenizer.prepare,
        lambda tok, text: tok.encode_batch([text]),
        lambda tok, text: tok.truncate(text, 50),
        lambda tok, text: tok.chunks(text, 50),
        count_in_blocks,
    ],
    ids=["encode", "count", "tokens", "prepare", "encode_batch", "truncate", "chunks", "counter"],
)
def test_every_call_refuses_text_that_the_pattern_skips(rank_file, call, text):
    with pytest.raises(ValueError, match="the pattern skips ' '"):
        call(tokenwerk.get_tokenizer(rank_file, pattern=WORDS), text)


def test_a_line_end_that_was_read_with_the_pattern_is_named(rank_file):
    pattern = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+" + "\n"
    with pytest.raises(ValueError, match="remove the line end"):
        tokenwerk.get_tokenizer(rank_file, pattern=pattern).encode("pay 100 EUR")


def test_a_stored_copy_refuses_it_too(rank_file, tmp_path):
    tok = tokenwerk.get_tokenizer(rank_file, pattern=WORDS)
    tok.save(tmp_path / "saved")
    for copy in [pickle.loads(pickle.dumps(tok)), tokenwerk.get_tokenizer(tmp_path / "saved")]:
        assert copy.encode("pay100") == list(b"pay100")
        with pytest.raises(ValueError, match="the pattern skips"):
            copy.encode("pay 100")


def test_an_encoding_drops_it_as_tiktoken_does():
    arguments = {"pat_str": WORDS, "mergeable_ranks": RANKS, "special_tokens": {}}
    ours, theirs = tokenwerk.Encoding("own", **arguments), tiktoken.Encoding("own", **arguments)
    assert ours.encode("pay 100") == pickle.loads(pickle.dumps(ours)).encode("pay 100") == theirs.encode("pay 100")
