"""Seeded random SentencePiece models against `sentencepiece`."""

import pickle
import random

import pytest
import sentencepiece
import tokenizers
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

import tokenwerk
from formats import random_documents
from formats.documents import first_difference, plain, seeds, streamed
from formats.random_models import USER_DEFINED, Piece, charsmap, random_model


def load(model, tmp_path):
    (tmp_path / "any name").write_bytes(model.SerializeToString())
    reference = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
    return tokenwerk.get_tokenizer(tmp_path / "any name"), reference


def cases(round_, tmp_path):
    for seed in range(round_ * 25, (round_ + 1) * 25):
        rng = random.Random(seed)
        tokenizer, reference = load(random_model(rng), tmp_path)
        yield seed, tokenizer, reference, ["", *(random_documents.text(rng, [*USER_DEFINED, "<s>"]) for _ in range(30))]


@pytest.mark.parametrize("round_", seeds(5))
def test_ids_equal_sentencepieces_on_the_fast_and_the_plain_path(round_, tmp_path):
    for seed, fast, reference, texts in cases(round_, tmp_path):
        for tokenizer in fast, plain(fast), pickle.loads(pickle.dumps(fast)):
            for text in texts:
                assert not first_difference(tokenizer.encode_ordinary(text), reference.encode(text)), (seed, text)
        for text in texts:
            tokens = fast.tokens(text, disallowed_special=())
            assert [token.id for token in tokens] == reference.encode(text), (seed, text)
            assert all(0 <= token.start <= token.end <= len(text) for token in tokens), (seed, text)


@pytest.mark.parametrize("round_", seeds(2))
def test_decoding_equals_sentencepieces_and_a_stream_joins_to_it(round_, tmp_path):
    for seed, tokenizer, reference, texts in cases(round_, tmp_path):
        for ids in reference.encode(texts):
            assert tokenizer.decode(ids) == streamed(tokenizer, ids) == reference.decode(ids), (seed, ids)


@pytest.mark.parametrize("round_", seeds(2))
def test_saving_gives_a_file_with_the_same_ids_or_says_why_not(round_, tmp_path):
    for seed, tokenizer, reference, texts in cases(round_, tmp_path):
        try:
            tokenizer.save(tmp_path / "tokenizer.json")
        except ValueError as error:
            assert "cannot hold this tokenizer exactly: " in str(error), seed
            continue
        saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        for text in (text for text in texts if "<s>" not in text):
            assert saved.encode(text, add_special_tokens=False).ids == reference.encode(text), (seed, text)


def change(model, name):
    if name == "word":
        model.trainer_spec.model_type = TrainerSpec.WORD
    elif name == "denormalizer":
        model.denormalizer_spec.precompiled_charsmap = charsmap()
    else:
        model.trainer_spec.model_type = TrainerSpec.BPE
        model.pieces.add(piece="xy", type=Piece.UNUSED)


@pytest.mark.parametrize("name", ["word", "denormalizer", "unused"])
def test_what_cannot_be_honoured_is_refused_by_name(name, tmp_path):
    model = ModelProto(pieces=[Piece(piece="<unk>", type=Piece.UNKNOWN), Piece(piece="x"), Piece(piece="y")])
    model.trainer_spec.vocab_size, model.normalizer_spec.name = 3, "identity"
    change(model, name)
    with pytest.raises(ValueError, match=f"{name}.* is not supported"):
        load(model, tmp_path)
