"""Tokenizers of tokenizers and transformers, as they stand in memory."""

import pytest
import tokenizers
import transformers

import tokenwerk
from formats.documents import bytes_document, theirs
from formats.folders import AWKWARD, assert_as_transformers, auto, ids
from tokenwerk import get_tokenizer

SMOLLM2, BERT = "HuggingFaceTB/SmolLM2-135M-Instruct", "google-bert/bert-base-uncased"


@pytest.mark.parametrize("repository", [SMOLLM2, BERT, "google-t5/t5-small"])
def test_an_object_of_transformers_gives_its_own_ids_with_all_its_changes(repository):
    reference = auto(repository)
    reference.add_tokens(["12345", "WORLD"])
    reference.add_special_tokens({"pad_token": "<new>"})
    reference.padding_side, reference.model_max_length = "left", 7
    ours = assert_as_transformers(reference, reference=reference)
    assert (ours.name, ours.max_length, ours.chat_template) == (repository, 7, reference.chat_template)

    fingerprint = ours.fingerprint
    reference.add_tokens(["later"])
    assert ours.fingerprint == fingerprint != get_tokenizer(reference).fingerprint


def test_a_class_does_not_undo_what_was_changed_after_it_loaded():
    reference = auto(BERT)
    reference.backend_tokenizer.normalizer = tokenizers.normalizers.NFC()
    reference.backend_tokenizer.post_processor = tokenizers.processors.TemplateProcessing("$A", "$A $B")
    reference.split_special_tokens = True
    for text in *AWKWARD, "Hello [SEP]":
        assert ids(get_tokenizer(reference), text) == reference(text)["input_ids"]


def test_a_chat_renders_as_the_object_renders_it():
    reference, chat = auto(SMOLLM2), [{"role": "user", "content": "It is 2024"}]
    expected = reference.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    assert get_tokenizer(reference).encode_chat(chat, add_generation_prompt=True) == expected


def test_an_object_of_tokenizers_gives_its_own_ids():
    reference = tokenizers.Tokenizer.from_pretrained(BERT)
    reference.add_tokens(["12345"])
    ours = get_tokenizer(reference, special_tokens={"<mine>": 40000})
    for text in *AWKWARD, "[MASK]":
        assert ids(ours, text) == reference.encode(text).ids
    assert (ours.pad_id, ours.special_tokens["<mine>"]) == (0, 40000)


def test_an_object_that_works_in_python_is_refused():
    with pytest.raises(tokenwerk.UnsupportedError, match="ByT5Tokenizer tokenizes in Python"):
        get_tokenizer(transformers.ByT5Tokenizer())
    custom = theirs(bytes_document())
    custom.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(object())
    with pytest.raises(tokenwerk.UnsupportedError, match="step written in Python"):
        get_tokenizer(custom)


@pytest.mark.parametrize("option", ["pattern", "revision", "subfolder", "filename"])
def test_an_option_for_files_is_refused(option):
    with pytest.raises(tokenwerk.ArgumentError, match=f"{option}= is for"):
        get_tokenizer(theirs(bytes_document()), **{option: "x"})
