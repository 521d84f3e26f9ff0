"""Tokenizers built like those of Gemma 3, gpt-oss, OLMo 2 and Llama 4, whose own files are gated or not at hand."""

import json
import random

import pytest
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import tokenwerk
from formats import random_documents
from formats.documents import (
    FALLBACK_DECODERS,
    added,
    byte_level,
    first_difference,
    hub_document,
    ours,
    replace,
    seeds,
    sequence,
    split,
    theirs,
)
from formats.random_documents import O200K, OLMO

GEMMA_PIECES = ["<mask>", "<start_of_turn>", "<end_of_turn>", "<table>", "</b>", *(f"<unused{n}>" for n in range(6000))]
GEMMA_PIECES += [blank * length for blank in "\n\t▁" for length in range(2, 32)]


@pytest.fixture(scope="module")
def texts(documents):
    corpora = ["english", "code", "cjk", "multilingual"]
    return [text[:3000] for corpus in corpora for text in documents(corpus, 4)]


def with_tokens(texts, tokens):
    rng = random.Random(0)
    return texts + [random_documents.text(rng, tokens) for _ in seeds(100)]


def assert_equal_to_tokenizers(document, texts):
    tokenizer, reference = ours(document), theirs(document)
    for text in with_tokens(texts, [token["content"] for token in document["added_tokens"][:8]]):
        ids = tokenizer.encode(text, allowed_special="all")
        assert not first_difference(ids, reference.encode(text, add_special_tokens=False).ids), ascii(text[:200])
        assert not first_difference(tokenizer.decode(ids), reference.decode(ids, skip_special_tokens=False))


def byte_level_document(stage, tokens, ignore_merges):
    document = hub_document("openai-community/gpt2")
    document["model"] |= {"type": "BPE", "ignore_merges": ignore_merges}
    return {**document, "pre_tokenizer": sequence("pretokenizers", stage, byte_level()), "added_tokens": tokens}


def test_a_file_like_gpt_osss_gives_the_references_ids(texts):
    names = ["<|startoftext|>", "<|endoftext|>", "<|return|>", "<|channel|>", "<|start|>", "<|end|>", "<|message|>"]
    assert_equal_to_tokenizers(byte_level_document(split(O200K), [added(n, special=True) for n in names], True), texts)


def test_a_file_like_llama_4s_gives_the_references_ids(texts):
    names = ["<|header_start|>", "<|eot|>", *(f"<|vision_reserved_special_token_{n}|>" for n in range(1100))]
    assert_equal_to_tokenizers(byte_level_document(split(O200K), [added(n, special=True) for n in names], True), texts)


def test_a_file_like_olmo_2s_gives_the_references_ids(texts):
    tokens = [added("|||PHONE_NUMBER|||", normalized=True), added("<|extra_id_0|>"), added("<|pad|>", special=True)]
    assert_equal_to_tokenizers(byte_level_document(split(OLMO, "Removed", invert=True), tokens, False), texts)


def test_a_file_like_gemma_3s_gives_the_references_ids(shared, texts):
    document = json.loads((shared / "tokenizers" / "mistral-v1" / "tokenizer.json").read_bytes())
    vocab = document["model"]["vocab"]
    for piece in [*GEMMA_PIECES, ">▁</", "▁</"]:
        vocab.setdefault(piece, len(vocab))
    # Gemma has a token that spans a space, so text cannot simply be cut before each one.
    document["model"]["merges"] = ["> ▁</", "▁ </", *document["model"]["merges"]]
    document["added_tokens"] += [added(piece, vocab[piece], special="turn" in piece) for piece in GEMMA_PIECES]
    document["added_tokens"].append(added("<image_soft_token>", len(vocab), special=True))
    document["normalizer"] = replace(" ", "▁")
    document["pre_tokenizer"] = {**split(" ", "MergedWithPrevious"), "pattern": {"String": " "}}
    document["decoder"] = sequence("decoders", replace("▁", " "), *FALLBACK_DECODERS)
    assert_equal_to_tokenizers(document, [*texts, "<p> </p> <b> </b>\n\n\n\t\t   x"])


def test_a_model_like_gemma_3s_gives_sentencepieces_ids(shared, texts, tmp_path):
    model = ModelProto.FromString((shared / "tokenizers" / "mistral-v1" / "tokenizer.model").read_bytes())
    model.normalizer_spec.add_dummy_prefix = False
    pieces = {piece.piece: piece for piece in model.pieces}
    for name in GEMMA_PIECES:
        (pieces.get(name) or model.pieces.add(piece=name)).type = ModelProto.SentencePiece.USER_DEFINED
    (tmp_path / "tokenizer.model").write_bytes(model.SerializeToString())
    tokenizer = tokenwerk.get_tokenizer(tmp_path)
    reference = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
    for text in with_tokens(texts, GEMMA_PIECES[:8]):
        ids = tokenizer.encode_ordinary(text)
        assert not first_difference(ids, reference.encode(text)), ascii(text[:200])
        assert not first_difference(tokenizer.decode(ids), reference.decode(ids))
