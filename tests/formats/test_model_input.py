"""`prepare`, the vocabulary and `check_model`."""

import functools
import itertools
import json

import numpy as np
import pytest
import tokenizers
import transformers

from formats.documents import bytes_document, hub_file, ours
from tokenwerk import get_tokenizer

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"
TEXTS = ["Hello, world!", "", "A much longer text, with [MASK] and </s> in it, 中文 and 😀 too.", "one two three"]
PAIRS = ["The second text is the longer one here, by a good way.", "b", "short", "four five six"]


@functools.cache
def reference(path, pad_token):
    return transformers.PreTrainedTokenizerFast(tokenizer_file=str(path), pad_token=pad_token)


@pytest.mark.parametrize("name", [BERT, T5, GPT2, "mistral-v1"])
def test_prepare_gives_the_arrays_of_transformers(name, load, request):
    tokenizer = load(name)
    path = (
        hub_file(name, "tokenizer.json")
        if "/" in name
        else request.getfixturevalue("shared") / "tokenizers" / name / "tokenizer.json"
    )
    pad_id = tokenizer.eos_id if tokenizer.pad_id is None else tokenizer.pad_id
    theirs = reference(path, tokenizer.id_to_token(pad_id))
    lengths = [
        {"padding": True},
        {"padding": True, "pad_to_multiple_of": 8},
        {"padding": True, "add_special_tokens": False},
        {"padding": True, "max_length": 9, "truncation": True},
        {"padding": "longest", "max_length": 12, "truncation": "longest_first"},
        {"padding": "max_length", "max_length": 64, "truncation": True},
    ]
    sides = ["left", "right"]
    for pairs, options, padding_side, cut in itertools.product([None, PAIRS], lengths, sides, sides):
        options = {**options, "padding_side": padding_side, "return_token_type_ids": True}
        theirs.truncation_side = cut
        expected = theirs(TEXTS, pairs, return_tensors="np", **options)
        arrays = tokenizer.prepare(TEXTS, pairs, truncation_side=cut, pad_id=pad_id, allowed_special="all", **options)
        assert arrays.keys() == expected.keys()
        for key, array in arrays.items():
            np.testing.assert_array_equal(array, expected[key], strict=True, err_msg=f"{key} {options} {cut}")


@pytest.mark.parametrize("truncation", ["only_first", "only_second"])
def test_one_side_of_a_pair_can_be_kept_whole(truncation, load):
    pair = "one two three four five six", "seven eight nine ten eleven twelve"
    theirs = reference(hub_file(BERT, "tokenizer.json"), "[PAD]")
    expected = theirs(*pair, max_length=11, truncation=truncation)["input_ids"]
    assert load(BERT).prepare(*pair, max_length=11, truncation=truncation)["input_ids"].tolist() == [expected]


@pytest.mark.parametrize("kind", ["BertProcessing", "RobertaProcessing"])
def test_the_older_post_processors_frame_pairs_as_the_reference_does(kind):
    frame = {"type": kind, "cls": ["!", 0], "sep": ["#", 2]}
    if kind == "RobertaProcessing":
        frame |= {"trim_offsets": True, "add_prefix_space": False}
    document = bytes_document(post_processor=frame)
    expected = tokenizers.Tokenizer.from_str(json.dumps(document)).encode("ab", "c")
    arrays = ours(document).prepare("ab", "c", return_token_type_ids=True)
    assert (arrays["input_ids"].tolist(), arrays["token_type_ids"].tolist()) == ([expected.ids], [expected.type_ids])


def test_max_length_alone_truncates_and_the_models_own_is_used_on_request(load):
    text = "word " * 600
    assert load(BERT).prepare([text], max_length=8)["input_ids"].shape == (1, 8)
    assert load(BERT).prepare([text])["input_ids"].shape == (1, 602)
    assert load(BERT).prepare([text], truncation=True)["input_ids"].shape == (1, 512)
    assert load(BERT).prepare(["a"], padding="max_length")["input_ids"].shape == (1, 512)


def test_a_sentencepiece_model_is_framed_by_its_start_piece_or_else_its_end_piece(load):
    assert load("llama2").prepare("Hello")["input_ids"].tolist() == [[1, 15043]]
    assert get_tokenizer(hub_file(T5, "spiece.model")).prepare("go")["input_ids"].tolist() == [[281, 1]]


@pytest.mark.parametrize(("name", "token"), [(BERT, "[SEP]"), ("smollm2", "<|im_end|>"), (T5, "</s>")])
def test_a_special_tokens_spelling_is_refused_in_a_text_and_in_its_pair(name, token, load):
    for texts in [f"a {token} b"], ["a", f"a {token} b"]:
        with pytest.raises(ValueError, match="disallowed special token"):
            load(name).prepare(*texts)


def test_special_tokens_can_be_allowed_or_kept_as_text(load):
    for allowed in "all", {"[MASK]"}:
        assert load(BERT).prepare("[MASK]", allowed_special=allowed)["input_ids"].tolist() == [[101, 103, 102]]
    for options in {"allowed_special": set()}, {"disallowed_special": ()}:
        assert load(BERT).prepare("[MASK]", **options)["input_ids"].tolist() == [[101, 1031, 7308, 1033, 102]]
    for options in {"allowed_special": {"[MASK]"}}, {"allowed_special": set(), "disallowed_special": "all"}:
        with pytest.raises(ValueError, match=r"disallowed special token '\[SEP\]'"):
            load(BERT).prepare("[SEP]", **options)


@pytest.mark.parametrize("name", [BERT, T5, "smollm2", "llama2"])
def test_no_plain_text_becomes_a_special_token_even_by_normalization(name, load):
    tokenizer = load(name)
    controls = {token: id_ for token, id_ in tokenizer.special_tokens.items() if "unk" not in token.lower()}
    wide = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    spelled = " ".join(controls)
    disguised = f"{spelled.translate(wide)} {spelled.swapcase()}"
    for ids in (
        tokenizer.prepare(disguised, add_special_tokens=False)["input_ids"][0].tolist(),
        tokenizer.prepare(spelled, add_special_tokens=False, disallowed_special=())["input_ids"][0].tolist(),
    ):
        assert ids and set(ids).isdisjoint(controls.values())


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({}, "pad_id"),
        ({"padding": False, "pad_id": 0}, "padding"),
        ({"padding": "left"}, "padding is 'left'"),
        ({"padding": "max_length", "pad_id": 0}, "max_length="),
        ({"pad_id": -1}, "pad_id is -1"),
        ({"max_length": -1}, "max_length is -1"),
        ({"pairs": ["x"], "pad_id": 0}, "pair"),
    ],
)
def test_a_batch_that_cannot_be_made_says_what_to_pass(options, advice, load):
    with pytest.raises(ValueError, match=advice):
        load("gpt2").prepare(["a", "a b"], **options)


@pytest.mark.parametrize("repository", [GPT2, BERT, T5])
def test_the_vocabulary_is_the_references_in_both_directions(repository, load):
    tokenizer, vocab = (
        load(repository),
        tokenizers.Tokenizer.from_file(str(hub_file(repository, "tokenizer.json"))).get_vocab(),
    )
    assert tokenizer.get_vocab() == vocab
    assert all(
        tokenizer.token_to_id(token) == id_ and tokenizer.id_to_token(id_) == token for token, id_ in vocab.items()
    )
    assert tokenizer.token_to_id("no such token") is tokenizer.id_to_token(10**6) is tokenizer.id_to_token(-1) is None


def test_a_model_with_an_entry_for_every_id_passes(load):
    path = hub_file(T5, "config.json")
    for config in path, str(path), path.parent, {"text_config": {"vocab_size": 32100}}, transformers.T5Config():
        assert load(T5).check_model(config) is None


def test_a_model_that_lacks_an_id_fails_with_both_numbers(load):
    with pytest.raises(ValueError, match=r"up to 50256 \('<\|endoftext\|>'\).* vocab_size of 50256"):
        load(GPT2).check_model({"vocab_size": 50256})
    with pytest.raises(ValueError, match="30522"):
        load(GPT2).check_model(hub_file(BERT, "config.json"))


@pytest.mark.parametrize("content", ["{}", '{"vocab_size": "many"}', "[]", "<html>", "[" * 100_000], ids=range(5))
def test_a_config_without_a_size_is_named(content, tmp_path, load):
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(ValueError, match=r"config\.json (has no vocab_size|is not a valid)"):
        load(GPT2).check_model(tmp_path)


@pytest.mark.parametrize("name", [BERT, T5, "FacebookAI/roberta-base"])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("are_words", [False, True])
def test_windows_offsets_and_words_are_those_of_transformers(name, side, are_words):
    tokenizer = get_tokenizer(name)
    theirs = reference(hub_file(name, "tokenizer.json"), tokenizer.id_to_token(tokenizer.pad_id))
    theirs.truncation_side = side
    texts, pairs = ([text.split() for text in each] if are_words else each for each in (TEXTS, PAIRS))
    flags = ["return_overflowing_tokens", "return_offsets_mapping", "return_special_tokens_mask", "truncation"]
    options = {"max_length": 14, "stride": 2, "padding": "max_length", "is_split_into_words": are_words}
    options |= dict.fromkeys(flags, True) | {"return_token_type_ids": False}
    for second in None, pairs:
        expected = theirs(texts, second, **options)
        rows = range(len(expected["input_ids"]))
        assert len(rows) > len(texts)
        for key in "word_ids", "sequence_ids":
            expected[key] = [[-1 if it is None else it for it in getattr(expected, key)(row)] for row in rows]
        arrays = tokenizer.prepare(
            texts, second, truncation_side=side, return_word_ids=True, allowed_special="all", **options
        )
        assert {key: array.tolist() for key, array in arrays.items()} == {
            key: np.array(value).tolist() for key, value in expected.items()
        }


def test_windows_refuse_a_stride_that_cannot_advance_and_words_that_are_no_list(load):
    with pytest.raises(ValueError, match="stride must be less than the 3 tokens"):
        load(BERT).prepare(PAIRS, max_length=5, stride=3, return_overflowing_tokens=True)
    with pytest.raises(ValueError, match="no room for text"):
        load(BERT).prepare(PAIRS, max_length=2, return_overflowing_tokens=True)
    with pytest.raises(ValueError, match="return_overflowing_tokens"):
        load(BERT).prepare(PAIRS, max_length=5, stride=1)
    with pytest.raises(TypeError, match="pass a list of words for each text"):
        load(BERT).prepare(PAIRS, is_split_into_words=True)
