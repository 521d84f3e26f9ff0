"""What tokenwerk adds to tiktoken's encoding and decoding."""

import sys

import numpy as np
import pytest
import tiktoken

import tokenwerk
from tokenwerk import Token, _special

END = "<|endoftext|>"
TEXTS = ["Die Kündigungsfrist fehlt.", "", "東京 🦊\r\n", "def f():\n    return 1234\n" * 4000, "x"]


@pytest.fixture
def encoding():
    return tokenwerk.get_encoding("o200k_base")


@pytest.fixture
def oracle():
    return tiktoken.get_encoding("o200k_base")


def test_counts_take_special_tokens_as_text(encoding, oracle):
    texts = [*TEXTS, f"a{END}"]
    expected = [len(oracle.encode_ordinary(text)) for text in texts]
    assert list(map(encoding.count, texts)) == encoding.count_batch(iter(texts)) == expected


@pytest.mark.parametrize("name, frame", [("o200k_base", 0), ("t5", 1), ("bert", 2)])
def test_a_count_can_include_the_start_and_end_tokens(load, name, frame):
    tokenizer = load(name)
    assert tokenizer.count("one two", add_special_tokens=True) == 2 + frame
    assert tokenizer.count_batch(["one two", ""], add_special_tokens=True) == [2 + frame, frame]


@pytest.mark.parametrize("texts", [TEXTS, [], [""]], ids=["several", "none", "empty"])
@pytest.mark.parametrize("threads", [None, 1, 3])
def test_flat_arrays_hold_each_texts_ids(encoding, oracle, texts, threads):
    ids, offsets = encoding.encode_flat(texts, num_threads=threads)
    assert (ids.dtype, offsets.dtype) == (np.uint32, np.int64)
    assert (offsets[0], offsets[-1], len(offsets)) == (0, len(ids), len(texts) + 1)
    assert [ids[offsets[i] : offsets[i + 1]].tolist() for i in range(len(texts))] == oracle.encode_batch(texts)


@pytest.mark.parametrize("method", ["encode_flat", "count_batch"])
def test_one_string_is_not_taken_for_a_batch_of_characters(encoding, method):
    with pytest.raises(TypeError, match="several texts"):
        getattr(encoding, method)("one text")


def test_flat_arrays_and_tokens_follow_the_rules_for_special_tokens(encoding, oracle):
    def flat(**options):
        return encoding.encode_flat([END], **options)[0].tolist()

    def tokens(**options):
        return [token.id for token in encoding.tokens(END, **options)]

    for ids in (flat, tokens):
        with pytest.raises(ValueError, match="disallowed special token"):
            ids()
        assert ids(allowed_special={END}) == [199999]
        assert ids(disallowed_special=()) == oracle.encode_ordinary(END)


def test_tokens_point_into_the_callers_string():
    gpt2 = tokenwerk.get_encoding("gpt2")
    assert gpt2.tokens("Fox 🦊!") == [
        Token(19399, b"Fox", 0, 3),
        Token(12520, b" \xf0\x9f", 3, 5),
        Token(99, b"\xa6", 4, 5),
        Token(232, b"\x8a", 4, 5),
        Token(0, b"!", 5, 6),
    ]
    assert gpt2.tokens("\ud83e\udd8a\udc80 Fox")[-1] == Token(5426, b" Fox", 3, 7)


def test_decoding_can_skip_special_tokens_and_unassigned_ids(encoding):
    ids = [64, 199999, 200010, 65]
    assert encoding.decode(ids, skip_unassigned=True) == f"a{END}b"
    assert encoding.decode_batch([ids], skip_special=True, skip_unassigned=True) == ["ab"]
    assert encoding.decode_bytes(ids, skip_special=True, skip_unassigned=True) == b"ab"
    assert encoding.decode_bytes_batch([ids], skip_unassigned=True) == [f"a{END}b".encode()]
    assert "".join(map(encoding.stream_decoder(skip_unassigned=True).push, ids)) == f"a{END}b"
    with pytest.raises(KeyError):
        encoding.decode(ids, skip_special=True)


def test_a_set_of_allowed_tokens_may_change_between_calls(encoding):
    allowed = {END}
    assert encoding.encode(END, allowed_special=allowed) == [199999]
    allowed.clear()
    with pytest.raises(ValueError, match="disallowed"):
        encoding.encode(END, allowed_special=allowed)


def test_only_so_many_policies_are_kept(encoding):
    for n in range(500):
        with pytest.raises(ValueError, match=f"<{n}>"):
            encoding.encode(f"<{n}>", disallowed_special=[f"<{n}>"])
    assert len(encoding._policies._kept) <= _special._KEPT_POLICIES


def test_encoding_attaches_no_copy_to_the_string(encoding):
    text = "Grüße aus 東京 " * 100
    size = sys.getsizeof(text)
    encoding.encode(text), encoding.count(text), encoding.encode_batch([text]), encoding.tokens(text)
    assert sys.getsizeof(text) == size


def test_returned_lists_share_their_ints(encoding):
    assert encoding.encode(" Kündigung")[0] is encoding.encode_batch([" Kündigung"])[0][0]
