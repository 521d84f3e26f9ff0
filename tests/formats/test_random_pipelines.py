"""Seeded random pipelines against `tokenizers`."""

import pickle
import random

import pytest
import tokenizers

import tokenwerk
from formats import random_documents
from formats.documents import first_difference, ours, plain, seeds, streamed, theirs

ROUND = 25


def cases(round_):
    """Documents, each with its texts."""
    for seed in range(round_ * ROUND, (round_ + 1) * ROUND):
        rng = random.Random(seed)
        document = random_documents.document(rng)
        contents = [token["content"] for token in document["added_tokens"]]
        yield seed, document, ["", *(random_documents.text(rng, contents) for _ in range(30))]


def reference_ids(reference, text):
    try:
        return reference.encode(text, add_special_tokens=False).ids
    except BaseException as error:  # it panics where stripping tokens overlap
        if type(error).__name__ != "PanicException":
            raise
        return None


@pytest.mark.parametrize("round_", seeds(8))
def test_ids_equal_the_references_on_the_fast_and_the_plain_path(round_):
    for seed, document, texts in cases(round_):
        fast, reference = ours(document), theirs(document)
        slow = plain(fast)
        for text in texts:
            if (expected := reference_ids(reference, text)) is None:
                continue
            assert not first_difference(fast.encode(text, allowed_special="all"), expected), (seed, text)
            assert not first_difference(slow.encode(text, allowed_special="all"), expected), (seed, text)


@pytest.mark.parametrize("round_", seeds(2))
def test_ordinary_text_gives_no_special_id_and_counts_as_it_encodes(round_):
    for seed, document, texts in cases(round_):
        fast = ours(document)
        slow, special = plain(fast), set(fast.special_tokens.values())
        # In a model of bytes, a single byte is always text, since nothing else could spell it.
        alphabet = set(tokenizers.pre_tokenizers.ByteLevel.alphabet())
        steps = str(document["pre_tokenizer"]).count("ByteLevel")
        if steps == 1 or (steps and alphabet <= set(dict(document["model"]["vocab"]))):
            special -= {id_ for name, id_ in fast.special_tokens.items() if name in alphabet}
        for text in texts:
            ids = fast.encode_ordinary(text)
            assert ids == slow.encode_ordinary(text), (seed, text)
            assert special.isdisjoint(ids), (seed, text)
            assert fast.count(text) == len(ids), (seed, text)


@pytest.mark.parametrize("round_", seeds(2))
def test_tokens_have_the_ids_of_encode_and_spans_in_order(round_):
    for seed, document, texts in cases(round_):
        tokenizer = ours(document)
        for text in texts:
            tokens = tokenizer.tokens(text, allowed_special="all")
            assert [token.id for token in tokens] == tokenizer.encode(text, allowed_special="all"), (seed, text)
            assert all(0 <= token.start <= token.end <= len(text) for token in tokens), (seed, text)
            assert [token.start for token in tokens] == sorted(token.start for token in tokens), (seed, text)


@pytest.mark.parametrize("round_", seeds(2))
def test_decoding_equals_the_references_and_a_stream_joins_to_it(round_):
    for seed, document, texts in cases(round_):
        tokenizer, reference = ours(document), theirs(document)
        # The reference garbles added tokens that are not ASCII under ByteLevel, and a whole run around a bad byte.
        garbled = {tokenizer.token_to_id(token["content"]) for token in document["added_tokens"]}
        garbled = {id_ for id_ in garbled if not reference.id_to_token(id_).isascii()}
        for text in texts:
            ids = tokenizer.encode(text, allowed_special="all")
            decoded, expected = tokenizer.decode(ids), reference.decode(ids, skip_special_tokens=False)
            assert streamed(tokenizer, ids) == decoded, (seed, text)
            if garbled.isdisjoint(ids) and ("\ufffd" not in expected or "ByteFallback" not in str(document["decoder"])):
                assert decoded == expected, (seed, text)


@pytest.mark.parametrize("round_", seeds(1))
def test_a_pickle_and_a_saved_file_give_the_same_ids_and_fingerprint(round_, tmp_path):
    for seed, document, texts in cases(round_):
        tokenizer = ours(document)
        tokenizer.save(tmp_path / "tokenizer.json")
        expected = tokenizer.encode_batch(texts, allowed_special="all")
        for copy in pickle.loads(pickle.dumps(tokenizer)), tokenwerk.get_tokenizer(tmp_path / "tokenizer.json"):
            assert copy.fingerprint == tokenizer.fingerprint, seed
            assert copy.encode_batch(texts, allowed_special="all") == expected, seed
        original, saved = theirs(document), tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        assert all(reference_ids(saved, text) == reference_ids(original, text) for text in texts), seed
