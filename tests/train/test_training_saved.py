"""A trained tokenizer gives the same file each time, and the same IDs in the libraries that load it."""

import random

import pytest
import tiktoken
import tiktoken.load
import tokenizers
import transformers

import tokenwerk

MODELS = ["bpe", "sentencepiece-bpe", "unigram", "wordpiece"]
SYLLABLES = [
    "ler",
    "nen",
    "ge",
    "Haus",
    "ß",
    "é",
    "日本",
    "語",
    "мир",
    "12",
    "7",
    "'s",
    ".",
    "()",
    "\n",
    "    ",
    *" " * 7,
]
SPECIALS = ["<s>", "</s>", "<pad>"]
ODD = ["", " ", "  a", "a  ", "\r\n\r\n", "🙂‍↔️ ω", "<0x41>", "▁x", "\x00", "a" * 300, "##ge", "e\u0301", "12345678"]
ODD += ["ge\u200dler\u200c_ge²ler½Ⅷge", "\\w"]


def invented(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(SYLLABLES, k=rng.randrange(80))) for _ in range(count)]


TEXTS, UNSEEN = invented(1, 500), invented(2, 100) + ODD


@pytest.mark.parametrize("model", MODELS)
def test_the_file_is_the_same_for_any_number_of_threads_and_any_order(model, tmp_path):
    texts, files = invented(3, 20_000), set()
    for threads in (1, 2, 5):
        tokenwerk.train(texts, 2000, model, threads=threads).save(tmp_path / "tokenizer.json")
        files.add((tmp_path / "tokenizer.json").read_bytes())
        texts.reverse()
    assert len(files) == 1


@pytest.mark.parametrize("options", [{}, {"normalization": "nfkc", "lowercase": True, "frame": True}])
@pytest.mark.parametrize("model", MODELS)
def test_tokenizers_and_transformers_give_our_ids(model, options, tmp_path):
    trained = tokenwerk.train(TEXTS, 600, model, special_tokens=SPECIALS, **options)
    trained.save(tmp_path)
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    auto = transformers.AutoTokenizer.from_pretrained(tmp_path)
    for text in [*UNSEEN, "<s>ge</s> ler<pad>"]:
        ids = trained.encode(text, allowed_special="all")
        assert reference.encode(text, add_special_tokens=False).ids == ids
        assert reference.decode(ids, skip_special_tokens=False) == trained.decode(ids)
        assert auto(text)["input_ids"] == ([trained.bos_id, *ids, trained.eos_id] if options else ids)
    assert (auto.bos_token_id, auto.eos_token_id, auto.pad_token_id) == (trained.bos_id, trained.eos_id, trained.pad_id)
    assert len(auto) == trained.n_vocab == 600
    assert tokenwerk.get_tokenizer(tmp_path).fingerprint == trained.fingerprint


@pytest.mark.parametrize(
    "pattern", ["gpt2", "cl100k", "o200k", r"\p{L}+|\p{N}{1,2}|[\s\S]", r"\w+|\W", r" ?\w+|[^\w\s]+|\s+"]
)
def test_tiktoken_and_tokenizers_give_our_ids_for_each_pattern(pattern, tmp_path, monkeypatch):
    named = {"gpt2": "r50k_base", "cl100k": "cl100k_base", "o200k": "o200k_base"}
    source = tiktoken.get_encoding(named[pattern])._pat_str if pattern in named else pattern
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")  # tiktoken caches even local files, by their names.
    trained = tokenwerk.train(TEXTS, 500, pattern=pattern, special_tokens=["<|endoftext|>"])
    trained.save(tmp_path / "ranks.tiktoken")
    trained.save(tmp_path / "tokenizer.json")
    encoding = tiktoken.Encoding(
        "trained",
        pat_str=source,
        mergeable_ranks=tiktoken.load.load_tiktoken_bpe(str(tmp_path / "ranks.tiktoken")),
        special_tokens={"<|endoftext|>": trained.eos_id},
    )
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for text in [*UNSEEN, "ge<|endoftext|> ler"]:
        ids = trained.encode(text, allowed_special="all")
        assert encoding.encode(text, allowed_special="all") == ids == reference.encode(text).ids


@pytest.mark.parametrize("model", MODELS)
def test_a_vocabulary_of_real_text_gives_our_ids_in_tokenizers(documents, model, tmp_path):
    texts = [text[:4000] for name in ("english", "code", "cjk", "multilingual") for text in documents(name, 30)]
    trained = tokenwerk.train(texts[::2], 6000, model)
    trained.save(tmp_path / "tokenizer.json")
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [encoded.ids for encoded in reference.encode_batch(texts)] == trained.encode_ordinary_batch(texts)


def test_wordpiece_learns_from_long_words_and_encodes_them(tmp_path):
    word = "ACGT" * 30
    trained = tokenwerk.train([word] * 5 + ["a"], 16, "wordpiece")
    trained.save(tmp_path / "tokenizer.json")
    assert trained.decode(trained.encode(word)) == word and trained.count(word) < 30
    assert tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(word).ids == trained.encode(word)


def test_wordpiece_leaves_a_word_out_only_on_request():
    texts = ["abab", "x" * 1001]
    with pytest.raises(ValueError, match=r"1001 characters.* limit of 1000; set max_word_length"):
        tokenwerk.train(texts, 6, "wordpiece")
    trained = tokenwerk.train(texts, 6, "wordpiece", max_word_length=4)
    assert trained.token_to_id("x") is None
    assert [trained.decode(trained.encode(word)) for word in ("abab", "ababa")] == ["abab", "[UNK]"]
    with pytest.raises(ValueError, match="over the max_word_length of 3"):
        tokenwerk.train(texts, 6, "wordpiece", max_word_length=3)
