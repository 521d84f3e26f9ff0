"""What each model learns, and how it compares with its reference trainer."""

import io
import json
import math
import pickle

import pytest
import sentencepiece
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import tokenwerk

MARKED = ["sentencepiece-bpe", "unigram"]
MODELS = ["bpe", *MARKED, "wordpiece"]
STEMS = ["walk", "talk", "jump", "play", "work", "look", "call", "help"]
VERBS = [" ".join(stem + ending for stem in STEMS) for ending in ("", "s", "ed", "ing", "er")] * 10


def saved_model(tokenizer, tmp_path):
    tokenizer.save(tmp_path / "tokenizer.json")
    return json.loads((tmp_path / "tokenizer.json").read_text(encoding="utf-8"))["model"]


def spellings(tokenizer, text):
    return [token.bytes.decode() for token in tokenizer.tokens(text)]


@pytest.fixture(scope="module", params=MARKED)
def marked(request):
    return tokenwerk.train(VERBS, 300, request.param)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=5) | st.sampled_from([" ", "\n", "walk", "<unk>", "<0x41>"])).map("".join))
def test_no_text_is_unknown_to_a_model_with_a_space_marker(marked, text):
    ids = marked.encode_ordinary(text)
    assert 0 not in ids
    assert marked.decode(ids) == text.replace("▁", " ")


@pytest.mark.parametrize("extra", ["", "<unk <0x123456789ABCDEF>"])
def test_unigram_keeps_the_spellings_of_its_byte_and_unknown_tokens_as_text(extra):
    trained = tokenwerk.train([*VERBS, extra], 320, "unigram", character_coverage=1)
    for text in ["<0x41>", "<unk>", "a<0xFF><unk>é"]:
        assert trained.decode(trained.encode_ordinary(text)) == text


def test_unigram_finds_stems_and_endings():
    trained = tokenwerk.train(VERBS, 257 + len(set("".join(VERBS))) + 11, "unigram")
    assert spellings(trained, "walk jumping played")[1:] == [" jump", "ing", " play", "ed"]


def test_unigram_probabilities_are_a_fixed_point_of_em(tmp_path):
    scores = dict(saved_model(tokenwerk.train(VERBS, 290, "unigram"), tmp_path)["vocab"][257:])

    def paths(word):
        heads = [word[:end] for end in range(1, len(word) + 1) if word[:end] in scores]
        return [[head, *rest] for head in heads for rest in paths(word[len(head) :])] if word else [[]]

    expected = dict.fromkeys(scores, 0.0)
    for word in " ".join(VERBS).split():
        weighted = [(path, math.exp(sum(map(scores.get, path)))) for path in paths("▁" + word)]
        for path, weight in weighted:
            for piece in path:
                expected[piece] += weight / sum(weight for _, weight in weighted)
    shares = {piece: count / sum(expected.values()) for piece, count in expected.items()}
    assert {piece: math.exp(score) for piece, score in scores.items()} == pytest.approx(shares, abs=2e-3)


@pytest.mark.parametrize("model", MARKED)
def test_text_without_spaces_needs_no_splitting(model):
    trained = tokenwerk.train(["東京都に住む。京都に住む。東京に住む。"] * 20, 270, model)
    assert "に住む" in "|".join(spellings(trained, "京に住む"))


@pytest.mark.parametrize("model", MARKED)
def test_the_rarest_characters_fall_back_on_bytes(model):
    texts = ["ab " * 1000 + "é"]
    assert tokenwerk.train(texts, 261, model, character_coverage=0.99).encode("é")[-2:] == [1 + 0xC3, 1 + 0xA9]
    assert tokenwerk.train(texts, 261, model, character_coverage=1).encode("é") == [257, 260]
    assert tokenwerk.train(texts, 260, model, character_coverage=1).count("é") == 3


@pytest.mark.parametrize("model", MARKED)
def test_indentation_and_punctuation_stay_apart_from_words(model):
    with pytest.warns(tokenwerk.TrainingWarning):
        trained = tokenwerk.train(["if:\n        return;"] * 20, 1000, model)
    assert "return" in [token.strip(" ") for token in spellings(trained, "if:\n        return;")]
    assert not any(token.startswith("  ") and token.strip() for token in spellings(trained, "if:\n        return;"))


@pytest.mark.filterwarnings("ignore::tokenwerk.TrainingWarning")
@pytest.mark.parametrize("model", [*MARKED, "wordpiece"])
def test_the_longest_token_is_measured_in_characters(model):
    trained = tokenwerk.train(["äöüäöüäöü"] * 9, 1000, model, max_token_length=3)
    assert max(token.end - token.start for token in trained.tokens("äöüäöüäöü")) == 3


def test_wordpiece_has_continuations_and_an_unknown_token(tmp_path):
    trained = tokenwerk.train(VERBS, 70, "wordpiece", special_tokens=["[PAD]", "[UNK]"])
    vocab = saved_model(trained, tmp_path)["vocab"]
    assert trained.encode("walk ω") == [vocab["walk"], 1]
    assert "##ing" in vocab
    assert trained.decode(trained.encode("talking walkers")) == "talking walkers"


@pytest.mark.parametrize("model", MODELS)
def test_the_tokenizer_normalizes_as_training_did(model):
    size = 60 if model == "wordpiece" else 290
    trained = tokenwerk.train([text.upper() for text in VERBS], size, model, normalization="nfkc", lowercase=True)
    assert trained.encode("\uff37ALK Talk") == tokenwerk.train(VERBS, size, model).encode("walk talk")


def test_usual_spellings_take_their_roles_and_frame_model_input():
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trained = tokenwerk.train(VERBS, 70, "wordpiece", special_tokens=specials, frame=True)
    assert (trained.pad_id, trained.bos_id, trained.eos_id) == (0, None, None)
    walk, talk = trained.encode("walk"), trained.encode("talk")
    assert trained.prepare(["walk"], pairs=["talk"])["input_ids"].tolist() == [[2, *walk, 3, *talk, 3]]


def test_a_token_with_a_role_joins_the_special_tokens():
    trained = tokenwerk.train(VERBS, 270, special_tokens=["<|endoftext|>"], eos_token="<stop>")
    assert (trained.n_vocab, trained.bos_id, trained.eos_id) == (270, None, 269)
    assert trained.prepare(["walk"])["input_ids"].tolist() == [trained.encode("walk")]


@pytest.mark.parametrize("model", MODELS)
def test_a_trained_tokenizer_pickles(model):
    trained = tokenwerk.train(VERBS, 70 if model == "wordpiece" else 290, model)
    assert pickle.loads(pickle.dumps(trained)).encode(VERBS[3]) == trained.encode(VERBS[3])


def count_with_reference(model, texts, size, held_out):
    if model in MARKED:
        written = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=written,
            model_type=model.removeprefix("sentencepiece-"),
            vocab_size=size,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            allow_whitespace_only_pieces=True,
            minloglevel=2,
        )
        return sum(map(len, sentencepiece.SentencePieceProcessor(model_proto=written.getvalue()).encode(held_out)))
    if model == "bpe":
        reference = tokenizers.Tokenizer(tokenizers.models.BPE())
        reference.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = tokenizers.trainers.BpeTrainer(vocab_size=size, initial_alphabet=reference.pre_tokenizer.alphabet())
    else:
        reference = tokenizers.Tokenizer(tokenizers.models.WordPiece(unk_token="[UNK]"))
        reference.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=False, strip_accents=False)
        reference.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
        trainer = tokenizers.trainers.WordPieceTrainer(vocab_size=size, special_tokens=["[UNK]"])
    reference.train_from_iterator(texts, trainer)
    return sum(map(len, reference.encode_batch(held_out)))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("corpus", "size"), [("german", 2000), ("code", 1000), ("cjk", 5000)])
def test_held_out_text_needs_at_most_a_percent_more_tokens_than_with_the_reference(documents, model, corpus, size):
    lines = [line for text in documents(corpus, 100) for line in text[:3000].split("\n") if line]
    texts, held_out = lines[::2], lines[1::2]
    trained = tokenwerk.train(texts, size, model, **({"pattern": "gpt2"} if model == "bpe" else {}))
    assert trained.n_vocab == size
    assert sum(trained.count_batch(held_out)) <= 1.01 * count_with_reference(model, texts, size, held_out)
