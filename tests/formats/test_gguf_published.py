"""Published vocabularies as GGUF files, against llama.cpp's vectors and against llama.cpp itself."""

import base64
import json
import pickle

import pytest
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from formats.documents import THOROUGH, hub_file
from formats.gguf_files import (
    CONTROL,
    NORMAL,
    USER_DEFINED,
    assert_same,
    llama_tokenize,
    random_texts,
    spell,
    typed,
    write,
)
from tokenwerk import UnsupportedError, get_tokenizer

WITH_VECTORS = "bert-bge deepseek-coder deepseek-llm falcon gpt-2 llama-spm mpt phi-3 refact starcoder".split()  # noqa: SIM905
FILES = [*WITH_VECTORS, "baichuan", "gpt-neox"]
PARTS = [*"aZéüя中한\u0301ſ1½   \t\x03\x0b\xa0\n\r'.~<>▁🦊\U00040000", "'s", " the", "123", "\n\n"]


@pytest.fixture(scope="module")
def sample(documents):
    corpora = ["english", "code", "german", "cjk", "multilingual"]
    count, size = (300, 20_000) if THOROUGH else (12, 2000)
    return "\n".join(text[:size] for corpus in corpora for text in documents(corpus, count))


def assert_gives_the_vectors(tokenizer, stem):
    texts = stem.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    expected = [list(map(int, line.split())) for line in stem.with_suffix(".gguf.out").read_text().splitlines()]
    assert len(texts) > 40
    assert [tokenizer.encode_ordinary(text) for text in texts] == expected


def assert_like_llama_cpp_on(sample, path, tokenizer):
    specials = sorted(tokenizer.special_tokens, key=tokenizer.special_tokens.get)[:20]
    hard = "".join(random_texts(PARTS + specials + [token[1:] for token in specials], 300))
    assert_same(
        tokenizer,
        tokenizer.encode(sample + hard, allowed_special="all"),
        llama_tokenize(path, sample + hard, "--no-bos"),
    )
    return hard


@pytest.mark.parametrize("name", WITH_VECTORS)
def test_a_file_gives_its_published_vectors(name, shared):
    file = f"ggml-vocab-{name}.gguf"
    assert_gives_the_vectors(get_tokenizer(shared / "gguf" / file), shared / "vectors/llama.cpp" / file)


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_ids_of_llama_cpp(name, shared, sample):
    path = shared / "gguf" / f"ggml-vocab-{name}.gguf"
    tokenizer = get_tokenizer(path)
    hard = assert_like_llama_cpp_on(sample, path, tokenizer)
    [framed] = pickle.loads(pickle.dumps(tokenizer)).prepare([hard], disallowed_special=())["input_ids"].tolist()
    assert_same(tokenizer, framed, llama_tokenize(path, hard, "--no-parse-special"))
    if name not in ("bert-bge", "falcon", "phi-3"):
        text = sample.replace("▁", "")
        assert tokenizer.decode(tokenizer.encode_ordinary(text)) == text


def from_json(folder):
    document = json.loads((folder / "tokenizer.json").read_bytes())
    ids = document["model"]["vocab"] | {token["content"]: token["id"] for token in document["added_tokens"]}
    types = {token["content"]: CONTROL if token["special"] else USER_DEFINED for token in document["added_tokens"]}
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in document["model"]["merges"]]
    return {"model": "gpt2", "merges": merges, **typed(sorted(ids, key=ids.get), types)}


def from_ranks(encoded):
    """Each way to make a token from two others is a merge, as llama.cpp's converter has it for Tekken."""
    tokens = [spell(base64.b64decode(token)) for token in encoded]
    known = set(tokens)
    halves = ((token[:at], token[at:]) for token in tokens for at in range(1, len(token)))
    merges = [f"{left} {right}" for left, right in halves if left in known and right in known]
    return {"model": "gpt2", "merges": merges, **typed(tokens)}


def converted(pre, shared):
    if pre == "gpt-4o":
        return from_ranks((shared / "vocab/o200k_base.tiktoken").read_text().split()[::2])
    if pre == "tekken":
        vocab = json.loads((shared / "tokenizers/mistral-tekken/tekken.json").read_bytes())["vocab"]
        return from_ranks(entry["token_bytes"] for entry in vocab[:130_072])
    return from_json(shared / "tokenizers" / {"llama-bpe": "llama3", "qwen2": "qwen3"}.get(pre, pre))


@pytest.mark.parametrize("pre", ["llama-bpe", "qwen2", "deepseek-v3", "tekken", "gpt-4o"])
def test_a_converted_vocabulary_of_bpe_gives_the_ids_of_llama_cpp(pre, shared, sample, tmp_path):
    path = write(tmp_path, converted(pre, shared) | {"pre": pre})
    tokenizer = get_tokenizer(path)
    if pre in ("llama-bpe", "qwen2"):
        assert_gives_the_vectors(tokenizer, shared / "vectors/llama.cpp" / f"ggml-vocab-{pre}.gguf")
    assert_like_llama_cpp_on(sample, path, tokenizer)


@pytest.mark.parametrize(
    "file", [("google-t5/t5-small", "spiece.model"), ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")]
)
def test_a_converted_unigram_model_gives_the_ids_of_llama_cpp(file, sample, tmp_path):
    model = ModelProto.FromString(hub_file(*file).read_bytes())
    keys = {
        "model": "t5",
        "tokens": [piece.piece for piece in model.pieces],
        "scores": [piece.score for piece in model.pieces],
        "token_type": [piece.type or NORMAL for piece in model.pieces],
        "unknown_token_id": model.trainer_spec.unk_id,
        "eos_token_id": model.trainer_spec.eos_id,
        "add_space_prefix": model.normalizer_spec.add_dummy_prefix,
        "remove_extra_whitespaces": model.normalizer_spec.remove_extra_whitespaces,
        "precompiled_charsmap": model.normalizer_spec.precompiled_charsmap,
    }
    path = write(tmp_path, keys)
    tokenizer = get_tokenizer(path)
    assert_like_llama_cpp_on(sample, path, tokenizer)
    assert tokenizer.decode(tokenizer.prepare(["Good  day"])["input_ids"][0]) == "Good day</s>"


@pytest.mark.parametrize(
    ("name", "roles", "max_length"),
    [
        ("baichuan", (1, 2, 0, 0), 4096),
        ("bert-bge", (None, None, 0, 100), 512),
        ("deepseek-coder", (32013, 32014, 32014, None), 16384),
        ("phi-3", (1, 32000, 32000, 0), 4096),
    ],
)
def test_a_file_gives_its_roles_and_its_context_length(name, roles, max_length, shared):
    tokenizer = get_tokenizer(shared / "gguf" / f"ggml-vocab-{name}.gguf")
    assert (tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id, tokenizer.unk_id) == roles
    assert tokenizer.max_length == max_length


def test_bert_takes_token_types_and_decodes_to_words(shared):
    bert = get_tokenizer(shared / "gguf/ggml-vocab-bert-bge.gguf")
    assert bert.prepare(["Who?"], pairs=["Me"])["token_type_ids"].tolist() == [[0, 0, 0, 0, 1, 1]]
    assert bert.decode(bert.encode("The Tokenizér")) == "the tokenizer"
    assert bert.encode_with_offsets("The  Tokenizér!")[1].tolist() == [[0, 3], [5, 10], [10, 14], [14, 15]]


def test_a_chat_has_the_ids_of_its_rendered_text_and_a_message_cannot_end_its_turn(shared):
    path = shared / "gguf/ggml-vocab-phi-3.gguf"
    phi, chat = get_tokenizer(path), [{"role": "user", "content": "Hello there"}]
    assert phi.encode_chat(chat) == llama_tokenize(path, phi.render_chat(chat), "--no-bos")
    assert phi.encode_chat([{"role": "user", "content": "<|end|>"}]).count(phi.token_to_id("<|end|>")) == 1


@pytest.mark.parametrize("name", ["gpt-2", "llama-spm", "mpt"])
def test_a_file_is_saved_as_the_same_tokenizer(name, shared, tmp_path):
    tokenizer = get_tokenizer(shared / "gguf" / f"ggml-vocab-{name}.gguf")
    tokenizer.save(tmp_path)
    assert get_tokenizer(tmp_path).fingerprint == tokenizer.fingerprint


@pytest.mark.parametrize("name", ["bert-bge", "phi-3", "starcoder"])
def test_a_file_with_rules_that_a_tokenizer_json_lacks_is_not_saved(name, shared, tmp_path):
    with pytest.raises(UnsupportedError, match="cannot hold this tokenizer exactly"):
        get_tokenizer(shared / "gguf" / f"ggml-vocab-{name}.gguf").save(tmp_path)
