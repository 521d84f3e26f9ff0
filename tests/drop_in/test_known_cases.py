"""Small inputs with known results, many of which broke other tokenizers."""

import pytest

from tokenwerk import Encoding, get_encoding

BYTES = {bytes([byte]): byte for byte in range(256)}


def toy(ranks=BYTES, pattern=r"[\s\S]+", special_tokens=None, **options):
    return Encoding("toy", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens or {}, **options)


def test_german_words_split_as_published():
    encoding = get_encoding("o200k_base")
    assert encoding.count(" und") == 1
    assert encoding.decode_tokens_bytes(encoding.encode("bitte")) == [b"bit", b"te"]
    assert encoding.count("Lieferverzögerung") == 6
    assert encoding.count("2026") == 2


def test_gpt2_has_its_published_size_and_end_token():
    encoding = get_encoding("gpt2")
    assert encoding.n_vocab == 50_257
    assert encoding.encode("<|endoftext|>", allowed_special="all") == [50256]
    assert len(encoding.encode_ordinary("<|endoftext|>")) == 7


def test_harmony_knows_its_message_markers():
    ids = get_encoding("o200k_harmony").encode("<|start|><|message|><|end|>", allowed_special="all")
    assert ids == [200006, 200008, 200007]


def test_two_of_harmonys_names_share_an_id():
    encoding = get_encoding("o200k_harmony")
    assert encoding.encode("<|reserved_200018|><|endofprompt|>", allowed_special="all") == [200018, 200018]
    assert encoding.decode([200018]) == "<|endofprompt|>"


def test_a_million_spaces_before_a_letter_encode():
    assert get_encoding("o200k_base").encode(" " * 1_000_000 + "x") == [72056] * 7812 + [30319, 1215]


def test_a_million_of_one_letter_encode():
    assert get_encoding("o200k_base").encode("q" * 1_000_000) == [8127] * 500_000


@pytest.mark.parametrize(
    "name, text, ids",
    [
        pytest.param("cl100k_base", "ok\udc80!", [564, 5809, 0], id="lone surrogate"),
        pytest.param("cl100k_base", "\ud83e\udd8a", [9468, 99, 232], id="surrogate pair"),
        pytest.param("o200k_base", "\U00010d50_id", [172, 238, 113, 238, 1537], id="letter of Unicode 16"),
        pytest.param("o200k_base", "it'\u017f'very", [278, 6, 70067, 6, 1437], id="long s in a contraction"),
        pytest.param("cl100k_base", "row.name", [654, 2710], id="not the pattern of GPT-2"),
    ],
)
def test_every_method_gives_the_known_ids(name, text, ids):
    encoding = get_encoding(name)
    assert encoding.encode(text) == encoding.encode_ordinary(text) == encoding.encode_to_numpy(text).tolist() == ids
    assert encoding.encode_batch([text]) == encoding.encode_ordinary_batch([text]) == [ids]
    assert encoding.encode_flat([text])[0].tolist() == [token.id for token in encoding.tokens(text)] == ids
    assert [encoding.count(text)] == encoding.count_batch([text]) == [len(ids)]


def test_a_longer_text_can_have_fewer_tokens():
    assert get_encoding("cl100k_base").count_batch([" unbelievabl", " unbelievable"]) == [3, 1]


@pytest.mark.parametrize("id_, error", [(100270, KeyError), (-100, OverflowError), (2**32, OverflowError)])
def test_an_id_without_a_token_is_refused(id_, error):
    with pytest.raises(error):
        get_encoding("cl100k_base").decode([id_])


def test_a_special_tokens_spelling_is_refused_or_text_or_its_id():
    encoding, text = get_encoding("cl100k_base"), "log: <|endoftext|> seen"
    with pytest.raises(ValueError, match=r"disallowed special token '<\|endoftext\|>'"):
        encoding.encode(text)
    assert encoding.encode_ordinary(text) == [848, 25, 83739, 8862, 728, 428, 91, 29, 3970]
    assert encoding.encode(text, allowed_special="all") == [848, 25, 220, 100257, 3970]


def test_the_longest_allowed_special_token_wins():
    encoding = toy(special_tokens={"<a>": 300, "<a>x": 301})
    assert encoding.encode("<a>x", allowed_special="all") == [301]
    assert encoding.encode("<a>x", allowed_special={"<a>"}, disallowed_special=()) == [300, 120]


def test_a_token_that_no_merge_reaches_matches_only_a_whole_piece():
    assert toy(BYTES | {b"xyz": 256}).encode_batch(["xyz", "xyzx"]) == [[256], [120, 121, 122, 120]]


def test_the_highest_rank_is_usable():
    encoding = toy(BYTES | {b"ab": 2**32 - 1})
    assert encoding.encode("ab") == [2**32 - 1]
    assert encoding.decode([2**32 - 1]) == "ab"


def test_two_tokens_with_one_rank_are_refused():
    with pytest.raises(ValueError, match=r"\b5\b"):
        toy(BYTES | {b"ab": 5})


def test_a_byte_without_a_token_is_refused():
    with pytest.raises(ValueError, match="byte"):
        toy({b"a": 0}).encode("ab")


def test_an_empty_match_is_refused():
    with pytest.raises(ValueError, match="empty"):
        toy(pattern="a*").encode("b")


def test_a_broken_pattern_is_refused():
    with pytest.raises(ValueError, match="pattern"):
        toy(pattern="(")


def test_explicit_n_vocab_must_be_both_the_size_and_the_end_of_the_ids():
    assert toy(special_tokens={"<s>": 256}, explicit_n_vocab=257).n_vocab == 257
    for size in (257, 301):
        with pytest.raises(AssertionError, match="explicit_n_vocab"):
            toy(special_tokens={"<s>": 300}, explicit_n_vocab=size)


def test_a_stream_does_not_wait_for_a_character_that_never_ends():
    stream = get_encoding("o200k_base").stream_decoder()
    assert [stream.push(id_) for id_ in (158, 8975, 2163)] == ["", "\ufffd fine", " day"]


def test_a_stream_finishes_the_character_that_its_prompt_began():
    assert get_encoding("gpt2").stream_decoder([25515, 12520, 99]).push(232) == "🦊"
