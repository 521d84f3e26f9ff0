"""Pickles. The files in pickles/ were written by earlier releases: add to them, and never write one again."""

import copy
import multiprocessing
import pickle
from pathlib import Path

import pytest

import tokenwerk
from tokenwerk._config import Config

TEXT = "Die Kündigungsfrist fehlt. 東京"


def stored(name):
    return pickle.loads((Path(__file__).parent / "pickles" / f"{name}.pickle").read_bytes())


def own_encoding(name="own"):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"xyz": 256, b"ab": 257}
    special_tokens = {"<|b|>": 301, "<|endoftext|>": 300}
    return tokenwerk.Encoding(name, pat_str=r"\w+|\W", mergeable_ranks=ranks, special_tokens=special_tokens)


def test_a_stored_name_loads():
    assert stored("1-name").encode("hello world") == [31373, 995]


def test_a_stored_encoding_loads():
    encoding, original = stored("1-encoding"), own_encoding()
    assert type(encoding) is tokenwerk.Encoding
    assert encoding.encode("xyz abxyz<|b|>", allowed_special="all") == [256, 32, 257, 120, 121, 122, 301]
    assert (encoding.name, encoding._pat_str, encoding.eos_id) == ("own", r"\w+|\W", 300)
    assert list(encoding._special_tokens.items()) == list(original._special_tokens.items())
    assert encoding._mergeable_ranks == original._mergeable_ranks


def test_a_stored_tokenizer_loads():
    # WordPiece, as in BERT: [PAD] [UNK] [CLS] [SEP] cafe ##s !
    tokenizer = stored("1-tokenizer")
    assert type(tokenizer) is tokenwerk.Tokenizer
    assert tokenizer.encode("Cafés! tea") == [4, 5, 6, 1]
    assert tokenizer.decode([4, 5]) == "cafes"
    assert tokenizer.count("cafe", add_special_tokens=True) == 3
    templates, named = {"default": "{{ bos_token }}"}, {"bos_token": "[CLS]"}
    assert tokenizer._config == Config(2, 3, 0, templates, named, "left", "right", ("input_ids",), 512)


def test_stored_results_load_with_their_types_and_fields():
    results = stored("1-results")
    fields = {
        "Token": {"id": 17250, "bytes": b"Hi", "end": 2},
        "Truncation": {"text": "one two", "tokens": 2, "removed": (7, 13)},
        "Chunk": {"text": "one two", "end": 7, "tokens": 2},
        "Totals": {"tokens": 2, "bytes": 7},
        "PieceMerges": {"merges": [tokenwerk.Merge(0, b"a", b"b", 397)], "ids": [397]},
        "CacheUsage": {"per_thread": 32 << 20, "total": 256 << 20},
        "Prices": {"input": 2.5, "output": 10},
        "Usage": {"input_tokens": 1000, "output_tokens": 50, "cached_tokens": 600},
        "Forecast": {"days": 21},
        "Measurement": {"tokens": 3, "median": 1.5, "longest": 2},
        "Comparison": {"name": "b", "ratio": 1.5},
        "FittedChat": {"tokens": 3, "free": 47},
        "Shortened": {"kind": "source", "removed": (2, 5)},
    }
    for name, values in fields.items():
        assert type(results[name]).__name__ == name
        assert {field: getattr(results[name], field) for field in values} == values
    assert (results["Forecast"].period.cost, results["Forecast"].window.pages) == (31.5, 71)
    assert results["FittedChat"].parts.framing == 2


def test_a_pickle_from_a_later_release_says_to_upgrade():
    state = own_encoding().__getstate__() | {"format": 2}
    with pytest.raises(ValueError, match="upgrade tokenwerk"):
        tokenwerk.Encoding.__new__(tokenwerk.Encoding).__setstate__(state)


def test_a_registered_encoding_and_its_copies_pickle_by_name():
    encoding = tokenwerk.get_encoding("o200k_base")
    data = pickle.dumps(encoding)
    assert len(data) < 100
    assert pickle.dumps(pickle.loads(data)) == pickle.dumps(copy.deepcopy(encoding)) == data


def test_an_encoding_that_only_shares_a_registered_name_keeps_its_own_vocabulary():
    tokenwerk.get_encoding("gpt2")
    assert pickle.loads(pickle.dumps(own_encoding("gpt2"))).encode("xyz") == [256]


def test_a_pickle_is_the_same_after_use_and_is_compiled_once():
    encoding = own_encoding()
    data = pickle.dumps(encoding)
    encoding.decode(encoding.encode(TEXT)), encoding.tokens(TEXT), encoding.n_vocab, encoding.special_tokens_set
    assert pickle.dumps(encoding) == data
    assert pickle.loads(data)._engine is pickle.loads(data)._engine


def test_a_pickle_of_a_tokenizer_from_a_file_holds_no_path(load, tmp_path):
    load("bert").save(tmp_path / "tokenizer.json")
    data = pickle.dumps(tokenwerk.get_tokenizer(tmp_path / "tokenizer.json"))
    assert str(tmp_path).encode() not in data


def test_a_spawned_process_gets_working_tokenizers(load):
    tokenizers = [load("gpt2"), own_encoding(), load("t5")]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for tokenizer in tokenizers:
            assert pool.apply_async(tokenizer.encode, [TEXT]).get(120) == tokenizer.encode(TEXT)
