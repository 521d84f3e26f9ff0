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


def cases(round_, tmp_path, adjust=lambda model, _: model):
    for seed in range(round_ * 25, (round_ + 1) * 25):
        rng = random.Random(seed)
        tokenizer, reference = load(adjust(random_model(rng), rng), tmp_path)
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


def savable(model, rng):
    """Takes away what a tokenizer.json cannot hold, which nearly every random model has some of."""
    model.trainer_spec.model_type, model.trainer_spec.treat_whitespace_as_suffix = TrainerSpec.BPE, False
    normalizer = model.normalizer_spec
    normalizer.precompiled_charsmap, normalizer.remove_extra_whitespaces, normalizer.escape_whitespaces = (
        b"",
        False,
        True,
    )
    for piece in model.pieces:
        if piece.type in (Piece.UNUSED, Piece.USER_DEFINED):
            piece.type = Piece.NORMAL
    normal = [piece.piece for piece in model.pieces if piece.type == Piece.NORMAL]
    for character in sorted(set("".join(normal)) - set(normal)):
        model.pieces.add(piece=character)
    for piece, score in zip(model.pieces, rng.sample(range(len(model.pieces)), len(model.pieces)), strict=True):
        piece.score = -score
    return model


def assert_saved_ids_are_equal(path, seed, reference, texts):
    saved = tokenizers.Tokenizer.from_file(str(path))
    for text in (text for text in texts if "<s>" not in text):
        assert saved.encode(text, add_special_tokens=False).ids == reference.encode(text), (seed, text)


@pytest.mark.parametrize("round_", seeds(1))
def test_saving_gives_a_file_with_the_same_ids(round_, tmp_path):
    for seed, tokenizer, reference, texts in cases(round_, tmp_path, savable):
        tokenizer.save(tmp_path / "tokenizer.json")
        assert_saved_ids_are_equal(tmp_path / "tokenizer.json", seed, reference, texts)


@pytest.mark.parametrize("round_", seeds(2))
def test_any_other_model_is_saved_exactly_or_refused_with_the_reason(round_, tmp_path):
    for seed, tokenizer, reference, texts in cases(round_, tmp_path):
        try:
            tokenizer.save(tmp_path / "tokenizer.json")
        except ValueError as error:
            assert "cannot hold this tokenizer exactly: " in str(error), seed
        else:
            assert_saved_ids_are_equal(tmp_path / "tokenizer.json", seed, reference, texts)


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
