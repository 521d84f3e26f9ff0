"""`encode_single_token` undoes `decode_single_token_bytes`."""

import random

import pytest

from formats import random_documents
from formats.documents import ours

MODELS = ["cl100k_base", "bert", "t5", "smollm2", "llama2/tokenizer.model", "mistral-v1", "clip", "xlnet/spiece.model"]


def ids_that_come_back_with_other_bytes(tokenizer):
    bytes_of = tokenizer.decode_single_token_bytes
    ids = tokenizer.get_vocab().values()
    return [id_ for id_ in ids if bytes_of(tokenizer.encode_single_token(bytes_of(id_))) != bytes_of(id_)]


@pytest.mark.parametrize("name", MODELS)
def test_every_token_of_a_published_model_is_found_by_its_bytes(load, name):
    assert ids_that_come_back_with_other_bytes(load(name)) == []


def test_every_token_of_a_random_pipeline_is_found_by_its_bytes():
    for seed in range(100):
        assert ids_that_come_back_with_other_bytes(ours(random_documents.document(random.Random(seed)))) == [], seed


def test_the_start_of_a_word_and_its_continuation_are_told_apart(load):
    bert = load("bert")
    assert [bert.encode_single_token(token) for token in (b"ing", " ing")] == [2075, 13749]
    with pytest.raises(KeyError):
        bert.encode_single_token("##ing")


def test_an_added_token_is_also_found_by_its_spelling(load):
    assert [load("bert").encode_single_token(token) for token in ("[SEP]", " [SEP]")] == [102, 102]


def test_a_byte_token_counts_only_where_no_piece_has_its_byte(load):
    llama = load("llama2/tokenizer.model")
    found = [llama.id_to_token(llama.encode_single_token(token)) for token in (" ", "a", "\n", b"\xff")]
    assert found == ["▁", "a", "<0x0A>", "<0xFF>"]
