"""Text in any script streams through `counter` and `pack`, with every type of model, and keeps its IDs."""

import functools
import random

import pytest
import sentencepiece
import tokenizers
from huggingface_hub import hf_hub_download

import tokenwerk
from interpreters import caps, run_python

HAN = "人生而自由在尊严和权利上一律平等他们赋有理性良心并应以兄弟关系的精神相对待"
WORDS = "all human beings are born free and equal in dignity 1948 2000 ... aaa".split()  # noqa: SIM905
LINES = {
    "chinese": lambda rng: "".join(rng.choices(HAN, k=rng.randrange(3, 20))) + "。\n",
    "chinese in one line": lambda rng: "".join(rng.choices(HAN, k=rng.randrange(3, 20))) + "，",
    "thai": lambda rng: "".join(rng.choices(["เรา", "ทุกคน", "เกิดมา", "อย่าง", "อิสระ"], k=6)) + "\n",
    "numbers": lambda rng: f"{rng.randrange(10**9)}\n",
    "table": lambda rng: f"{rng.randrange(10**6)},{rng.random():.4f} ",
    "english": lambda rng: " ".join(rng.choices(WORDS, k=9)) + ". ",
}
RUNS = {"digits": lambda rng: str(rng.randrange(10**9)), "han": lambda rng: "".join(rng.choices(HAN, k=9))}
MODELS = ["o200k_base", "gpt2", "bert", "t5", "xlm-roberta", "spiece.model", "mistral-v1", "clip", "deepseek-v3"]
CASES = [
    *((name, kind) for name in MODELS for kind in LINES),
    *((name, kind) for name in ["o200k_base", "cl100k_base", "qwen3"] for kind in RUNS),
]


@functools.cache
def text_of(kind):
    """Over two of the blocks in which `pack` reads a file."""
    rng, parts, size = random.Random(0), [], 0
    while size < 600_000:
        parts.append((LINES | RUNS)[kind](rng))
        size += len(parts[-1].encode())
    return "".join(parts)


@functools.cache
def spiece():
    return hf_hub_download("google-t5/t5-small", "spiece.model")


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_streamed_text_has_the_tokens_of_the_whole(load, tmp_path, name, kind):
    tok, text = tokenwerk.get_tokenizer(spiece()) if name == "spiece.model" else load(name), text_of(kind)
    expected = [token.id for token in tok.tokens(text)]  # which cuts the text nowhere
    counter = tok.counter()
    for start in range(0, len(text), 7001):
        counter.feed(text[start : start + 7001])
    assert counter.finish().tokens == len(expected)
    assert tok.encode(text) == expected
    (tmp_path / "text.txt").write_text(text, encoding="utf-8", newline="")
    tokenwerk.corpus.pack(tmp_path / "text.txt", tmp_path / "out", tok, threads=2)
    assert tokenwerk.corpus.read(tmp_path / "out")[0].tolist() == expected


def test_the_running_sum_of_a_sentencepiece_model_crosses_each_cut(tmp_path):
    text, reference = text_of("english") + text_of("table"), sentencepiece.SentencePieceProcessor(spiece())
    expected = reference.encode(text)
    word_by_word = [id_ for ids in reference.encode(text.split()) for id_ in ids]
    assert expected != word_by_word, "the sum decides nothing in this text"
    (tmp_path / "text.txt").write_text(text, encoding="utf-8")
    tok = tokenwerk.get_tokenizer(spiece())
    tokenwerk.corpus.pack(tmp_path / "text.txt", tmp_path / "out", tok, threads=2)
    assert tokenwerk.corpus.read(tmp_path / "out")[0].tolist() == tok.encode(text) == expected


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        *(("o200k_base", kind) for kind in ["chinese", "numbers", "digits", "han"]),
        ("google-bert/bert-base-uncased", "chinese"),
        ("google-t5/t5-small", "chinese in one line"),
        ("spiece.model", "english"),
    ],
)
@pytest.mark.linux
def test_a_counter_holds_little_of_a_long_text(tmp_path, source, kind):
    (tmp_path / "block.txt").write_text(text_of(kind), encoding="utf-8")
    code = f"""
import pathlib, sys, tokenwerk
tokenwerk.set_cache_limits(total=0)
counter, block = tokenwerk.get_tokenizer(sys.argv[1]).counter(), pathlib.Path(sys.argv[2]).read_text()
counter.feed(block)
{caps("DATA", 12, 200)}
for _ in range(30):
    counter.feed(block)
print(counter.finish().bytes)
"""
    output = run_python(code, spiece() if source == "spiece.model" else source, tmp_path / "block.txt")
    assert int(output) == 31 * len(text_of(kind).encode())


def test_pack_takes_a_file_without_spaces_that_is_over_the_limit_on_a_record(load, tmp_path):
    line, count = "人人生而自由。\n", (129 << 20) // 22
    (tmp_path / "long.txt").write_text(line * count, encoding="utf-8", newline="")
    tok = load("o200k_base")
    tokenwerk.corpus.pack(tmp_path / "long.txt", tmp_path / "out", tok)
    assert len(tokenwerk.corpus.read(tmp_path / "out")[0]) == count * tok.count(line)


def test_two_stages_that_each_add_a_prefix_do_so_after_a_seam_too(tmp_path):
    steps = tokenizers.pre_tokenizers
    vocab = {letter: id_ for id_, letter in enumerate(sorted(steps.ByteLevel.alphabet()))}
    reference = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, []))
    reference.pre_tokenizer = steps.Sequence([steps.WhitespaceSplit(), steps.Metaspace(), steps.ByteLevel()])
    reference.save(str(tmp_path / "prefixes.json"))
    text = "a b " * 50_000
    assert tokenwerk.get_tokenizer(tmp_path / "prefixes.json").encode(text) == reference.encode(text).ids
