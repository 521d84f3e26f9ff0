"""Random segmentations, and the record of BPE's merges."""

import math
from collections import Counter
from itertools import pairwise

import pytest
import tokenizers

import tokenwerk

BPE = ["gpt2", "o200k_base", "smollm2", "llama2/tokenizer.model", "llama3/tokenizer.model"]
UNIGRAM = ["t5", "xlm-roberta"]
TEXTS = [
    "",
    "The unbelievable tokenization of internationalization.",
    "   indented\n\n\tcode(); // 12345   ",
    "Grüße aus 東京 🙂‍↔️ 𓀀𓀁 e\u0301\x04 việc",
    "<|endoftext|></s><unk><0x41> <think>▁",
    "a\ud800b",
    "a" * 500,
]


def from_model(model, tmp_path):
    toy = tokenizers.Tokenizer(model)
    toy.decoder = tokenizers.decoders.Fuse()
    toy.save(str(tmp_path / "tokenizer.json"))
    return tokenwerk.get_tokenizer(tmp_path / "tokenizer.json")


@pytest.mark.parametrize("name", BPE + UNIGRAM)
def test_samples_vary_with_the_seed_and_decode_as_the_best_segmentation_does(load, name):
    tokenizer = load(name)
    for text in TEXTS[1:]:
        text += TEXTS[1]
        best = tokenizer.encode_ordinary(text)
        samples = [tokenizer.encode_sampled(text, seed=seed) for seed in range(20)]
        assert {tokenizer.decode(sample) for sample in samples} == {tokenizer.decode(best)}
        assert len(set(map(tuple, samples))) > 3
        assert tokenizer.encode_sampled(text, seed=7) == samples[7]
        assert tokenizer.encode_ordinary(text) == best


@pytest.mark.filterwarnings("ignore::tokenwerk.TrainingWarning")
@pytest.mark.parametrize(("model", "setting"), [("sentencepiece-bpe", {"dropout": 0.5}), ("unigram", {"alpha": 0})])
def test_samples_of_a_trained_tokenizer_never_take_text_for_a_byte_or_a_special_token(model, setting):
    trained = tokenwerk.train([TEXTS[1], "<unk <s <0x123456789ABCDEF>"] * 3, 400, model, special_tokens=["<s>"])
    text = TEXTS[1] + "<0x41><s><unk>ω"
    samples = [trained.encode_sampled(text, seed=seed, **setting) for seed in range(50)]
    assert {trained.decode(sample) for sample in samples} == {text}
    assert min(map(min, samples)) > 1
    assert trained.encode_ordinary(text) not in samples


@pytest.mark.parametrize("name", BPE)
def test_no_dropout_is_encode(load, name):
    for text in TEXTS:
        assert load(name).encode_sampled(text, seed=1, dropout=0) == load(name).encode_ordinary(text)


def test_full_dropout_is_one_token_for_each_byte(load):
    assert len(load("gpt2").encode_sampled(TEXTS[3], dropout=1)) == len(TEXTS[3].encode())


def test_without_a_seed_each_call_differs(load):
    assert load("gpt2").encode_sampled(TEXTS[1] * 50) != load("gpt2").encode_sampled(TEXTS[1] * 50)


def test_dropout_passes_over_each_merge_with_its_chance(tmp_path):
    vocab = {"a": 0, "b": 1, "c": 2, "ab": 3, "bc": 4, "abc": 5}
    toy = from_model(tokenizers.models.BPE(vocab, [("a", "b"), ("b", "c"), ("ab", "c")]), tmp_path)
    seen = Counter(tuple(toy.encode_sampled("abc", seed=seed, dropout=0.3)) for seed in range(10_000))
    expected = {(5,): 0.7 * 0.7, (3, 2): 0.7 * 0.3, (0, 4): 0.3 * 0.7, (0, 1, 2): 0.3 * 0.3}
    assert {ids: count / 10_000 for ids, count in seen.items()} == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_unigram_draws_each_segmentation_by_its_probability(alpha, tmp_path):
    scores = [("<unk>", 0), ("a", -1), ("b", -2), ("c", -1.5), ("ab", -2.5), ("bc", -4), ("abc", -3)]
    toy = from_model(tokenizers.models.Unigram(scores, 0), tmp_path)
    paths = [(1, 2, 3), (4, 3), (1, 5), (6,)]
    weights = {(0, *path): math.exp(alpha * sum(scores[token][1] for token in path)) for path in paths}
    seen = Counter(tuple(toy.encode_sampled("?!abc", seed=seed, alpha=alpha)) for seed in range(10_000))
    expected = {path: weight / sum(weights.values()) for path, weight in weights.items()}
    assert {ids: count / 10_000 for ids, count in seen.items()} == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("gpt2", {"alpha": 0.1}, "give dropout"),
        ("gpt2", {"dropout": 1.5}, "from 0 to 1"),
        ("gpt2", {"dropout": math.nan}, "from 0 to 1"),
        ("t5", {"dropout": 0.1}, "give alpha"),
        ("t5", {"alpha": -1}, "from 0 to 1000"),
        ("bert", {}, "only BPE and Unigram"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused(load, name, setting, message):
    with pytest.raises(ValueError, match=message):
        load(name).encode_sampled("", **setting)


def test_merge_steps_show_a_word_growing_from_its_bytes():
    (piece,) = tokenwerk.train(["lernen lernt gelernt"], 259).merge_steps("lernt")
    assert [b"|".join(stage) for stage in piece.stages()] == [b"l|e|r|n|t", b"l|er|n|t", b"ler|n|t", b"lern|t"]
    assert piece.merges == [(1, b"e", b"r", 256), (0, b"l", b"er", 257), (0, b"ler", b"n", 258)]
    assert piece.ids == [258, ord("t")]


@pytest.mark.parametrize("name", BPE)
def test_merge_steps_end_in_the_tokens_of_encode(load, name):
    for text in TEXTS:
        pieces = load(name).merge_steps(text)
        assert [token for piece in pieces for token in piece.ids] == load(name).encode_ordinary(text)
        assert "".join(piece.text for piece in pieces) == text
        for piece in pieces:
            stages = list(piece.stages())
            assert {b"".join(stage) for stage in stages} == {b"".join(piece.parts)}
            assert [len(stage) for stage in stages] == [len(piece.parts) - done for done in range(len(stages))]


def test_each_step_joins_the_pair_with_the_lowest_rank(load):
    encoding = load("o200k_base")
    ranks = encoding._mergeable_ranks
    for piece in encoding.merge_steps(" ".join(TEXTS)):
        best = [min((ranks.get(a + b, math.inf) for a, b in pairwise(s)), default=math.inf) for s in piece.stages()]
        assert best == [*(merge.id for merge in piece.merges), math.inf]


def test_merge_steps_name_tokens_that_have_a_prefix_and_a_suffix(tmp_path):
    vocab = {"a": 0, "##b": 1, "##c</w>": 2, "##bc</w>": 3, "abc</w>": 4}
    merges = [("##b", "##c</w>"), ("a", "##bc</w>")]
    model = tokenizers.models.BPE(vocab, merges, continuing_subword_prefix="##", end_of_word_suffix="</w>")
    assert from_model(model, tmp_path).merge_steps("abc")[0].merges == [(1, b"b", b"c", 3), (0, b"a", b"bc", 4)]


def test_merge_steps_refuse_other_models_and_huge_texts(load):
    with pytest.raises(ValueError, match="only BPE"):
        load("t5").merge_steps("text")
    with pytest.raises(ValueError, match="over the limit"):
        load("gpt2").merge_steps("a" * 5_000_000)
