"""Small inputs of the kinds that have broken other tokenizers, and the corners of tokenizer.json."""

import itertools

import pytest

import tokenwerk
from formats.documents import (
    FALLBACK_DECODERS,
    FALLBACK_TOKENS,
    SPELLINGS,
    added,
    bpe,
    byte_level,
    bytes_document,
    hub_document,
    hub_file,
    metaspace,
    ours,
    replace,
    sequence,
    split,
    streamed,
    theirs,
)

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"


def patched(repository, *tokens, **sections):
    document = {**hub_document(repository), **sections}
    return ours({**document, "added_tokens": [*document["added_tokens"], *tokens]})


def test_lstrip_swallows_a_whole_run_of_unicode_whitespace():
    assert patched(GPT2, added("<gap>", 50257, lstrip=True)).encode("one \xa0<gap> two") == [505, 50257, 734]


def test_single_word_needs_a_boundary_of_word_characters():
    tokenizer = patched(GPT2, added("zed", 50257, single_word=True))
    assert tokenizer.encode("zed, amazed zed_1 (zed)") == [8863, 11, 24562, 1976, 276, 62, 16, 357, 8863, 8]


def test_a_normalized_added_token_is_itself_normalized():
    tokenizer = patched(BERT, added("Zorblat", 30522, normalized=True), added("Quuxo", 30523))
    assert tokenizer.encode("ZORBLAT quuxo Quuxo") == [30522, 24209, 5602, 2080, 30523]


def test_an_added_token_that_normalizes_to_nothing_never_matches():
    assert patched(BERT, added("\u200d", 30522, normalized=True)).encode("¥ five") == [1071, 2274]


def test_an_added_token_is_not_decoded_as_a_spelling_of_bytes():
    assert patched(GPT2, added("čaj", 50257)).decode([50257]) == "čaj"


@pytest.mark.parametrize(("scheme", "ids"), [("always", [281, 1, 30]), ("first", [281, 1, 106])])
def test_the_prepend_scheme_decides_whether_a_marker_follows_an_added_token(scheme, ids):
    assert patched(T5, pre_tokenizer=metaspace(scheme)).encode("go</s>on", allowed_special="all") == ids


def test_a_byte_that_the_vocabulary_lacks_is_dropped_before_merging(load):
    assert load("smollm2").encode("th\U00050000e\x04n") == [373, 234, 218, 218, 85, 94]
    assert load("smollm2").encode("!\x04!") == [10095]


@pytest.mark.parametrize(("ignore_merges", "ids"), [(True, [257]), (False, [256, 89])])
def test_a_whole_piece_is_looked_up_only_with_ignore_merges(ignore_merges, ids):
    model = bpe([*SPELLINGS, "xy", "xyz"], [("x", "y")], ignore_merges=ignore_merges)
    assert ours(bytes_document(model=model)).encode("xyz") == ids


def test_byte_fallback_spells_a_missing_character_and_streams_as_utf8():
    model = bpe(["<unk>", "a", *FALLBACK_TOKENS], unk_token="<unk>", byte_fallback=True)
    tokenizer = ours({"model": model, "decoder": sequence("decoders", *FALLBACK_DECODERS)})
    assert tokenizer.encode("añ") == [1, 197, 179]
    assert list(map(tokenizer.stream_decoder().push, [197, 179, 257, 1])) == ["", "ñ", "\ufffd", "a"]


def test_a_plus_after_an_interval_repeats_it_as_in_oniguruma():
    stages = sequence("pretokenizers", split(r"\p{N}{1,3}+|\D+"), byte_level())
    assert patched(GPT2, pre_tokenizer=stages).encode("20001999") == [2167, 486, 17032]


def test_stored_truncation_and_padding_change_no_count():
    truncation = {"direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 20}, "direction": "Left", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    assert patched(BERT, truncation=truncation, padding=padding).count("one two three four five six seven") == 7


def test_sentencepiece_breaks_a_tie_by_the_text_before_it():
    tokenizer = tokenwerk.get_tokenizer(hub_file(T5, "spiece.model"))
    for _ in range(2):
        assert tokenizer.encode("77777") == [3, 4013, 26225]
        assert tokenizer.encode("go 77777") == [281, 3, 26225, 4013]


def test_a_token_that_merging_cannot_reach_is_given_only_for_a_whole_piece(load):
    expected = [[100769], [3355, 26298, 66, 16325], [3355, 26298, 26929]]
    assert load("llama3/tokenizer.model").encode_batch([" việc", " việc中", " việcx"]) == expected


def test_ordinary_text_never_gives_a_special_id_that_the_model_itself_holds(load):
    assert 1 not in load("t5").encode_ordinary("a </s> b</s>")
    with pytest.raises(ValueError, match="disallowed special token"):
        load("t5").encode("a </s>")


def test_other_added_tokens_match_in_ordinary_text(load):
    assert load("gpt-neox").encode_ordinary("a    b") == [66, 50274, 67]


def test_added_tokens_get_the_references_ids_whatever_the_file_states():
    tokens = [added("<a>", 900), added("", 1), added("x", 5), added("<b>", 7), added("<a>", 3, lstrip=True)]
    document = bytes_document(added_tokens=tokens)
    assert ours(document).encode("x <a><b>") == theirs(document).encode("x <a><b>").ids == [87, 256, 257]


OLD_METASPACE = {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": True}
VOCAB = {"?": 0, "a": 1, "b": 2, "ab": 3, "▁": 4, "##b": 5}


@pytest.mark.parametrize(
    "document",
    [
        {"model": {"vocab": VOCAB, "merges": ["#version: 0.2", "a b"]}, "pre_tokenizer": OLD_METASPACE},
        {"model": {"vocab": VOCAB, "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9}},
        {"model": {"vocab": VOCAB, "unk_token": "?"}, "pre_tokenizer": {"type": "Punctuation"}},
        {"model": {"vocab": [["?", 0], ["a", -1], ["b", -2], ["a", -3]], "unk_id": 0}},
        bytes_document(normalizer={"normalizers": [{"strip_left": True, "strip_right": False}, {"prepend": "b"}]}),
        bytes_document(pre_tokenizer={"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}),
    ],
)
def test_older_spellings_mean_what_they_mean_to_the_reference(document):
    for text in ["ab", "abb", " Ab,ab a"]:
        assert ours(document).encode(text) == theirs(document).encode(text).ids


def test_metaspace_without_a_prefix_space_in_its_older_spelling_prepends_nothing():
    stage = {**OLD_METASPACE, "add_prefix_space": False}
    assert ours({"model": {"vocab": VOCAB, "merges": []}, "pre_tokenizer": stage}).encode("a b") == [1, 4, 2]


BERT_FRAME = {"type": "BertProcessing", "cls": ["!", 0], "sep": ["!", 0]}


@pytest.mark.parametrize(
    ("sections", "name"),
    [
        ({"normalizer": sequence("normalizers", {"type": "NFC"}, {"type": "Rot13"})}, 'normalizer "Rot13"'),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, 'pre-tokenizer "UnicodeScripts"'),
        ({"post_processor": {"type": "Novel"}}, 'post-processor "Novel"'),
        ({"post_processor": sequence("processors", BERT_FRAME, BERT_FRAME)}, "more than one post-processor"),
        ({"decoder": {"type": "CTC", "pad_token": "<pad>"}}, 'decoder "CTC"'),
        ({"model": {"type": "Morfessor", "vocab": {"a": 0}}}, 'model "Morfessor"'),
        ({"model": {"type": "Morfessor"}}, 'model "Morfessor"'),
        ({"model": bpe(SPELLINGS, dropout=0.1)}, "dropout"),
        ({"version": "3.0"}, 'version "3.0"'),
        ({"pre_tokenizer": split("[[:alpha:]]+")}, "POSIX class"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(sections, name):
    with pytest.raises(ValueError, match=f"{name}.* is not supported"):
        ours(bytes_document(**sections))


@pytest.mark.parametrize("earlier", [[], [replace("b", "▁")]])
def test_metaspace_after_byte_fallback_takes_a_run_of_bytes_for_one_token(earlier):
    tokens = ["▁a▁", "b", *FALLBACK_TOKENS]
    decoder = sequence("decoders", {"type": "ByteFallback"}, *earlier, metaspace())
    document = {"model": bpe(tokens), "decoder": decoder, "added_tokens": [added("<s>", special=True)]}
    tokenizer, reference = ours(document), theirs(document)
    parts = [[0], [1], [len(tokens)], *([2 + byte for byte in c.encode()] for c in "▁bé")]
    for chosen in itertools.product(parts, repeat=4):
        ids = [id_ for part in chosen for id_ in part]
        assert tokenizer.decode(ids) == streamed(tokenizer, ids) == reference.decode(ids, False), ids
        assert tokenizer.decode(ids, skip_special=True) == reference.decode(ids, True), ids


def test_a_token_of_chatglm3_has_its_space_among_its_bytes(load):
    tokenizer = load("chatglm3")
    assert tokenizer.decode_single_token_bytes(tokenizer.token_to_id("▁the")) == b" the"
