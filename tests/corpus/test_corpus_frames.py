"""Arrow columns in and out, and tokenizers in other processes."""

import gc
import multiprocessing
import os
import struct
import tracemalloc

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tokenwerk
from corpora import expected, run_python, texts

ROWS = [None if n % 7 == 3 else text for n, text in enumerate([*texts(200), "", "x" * 12, "x" * 13])]
KINDS = [pa.string(), pa.large_string(), pa.string_view()]


@pytest.fixture
def tok(load):
    return load("gpt2")


def ids_of(rows):
    return [None if text is None else expected([text])[0] for text in rows]


def counts_of(rows):
    return [None if tokens is None else len(tokens) for tokens in ids_of(rows)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("part", [slice(None), slice(13, 150), slice(4, 6), slice(9, 9)])
def test_an_array_gives_an_array_with_the_same_nulls(tok, kind, part):
    column = pa.array(ROWS, kind)[part]
    encoded, counted = tok.encode_arrow(column), tok.count_arrow(column)
    encoded.validate(full=True)
    assert encoded.equals(pa.array(ids_of(ROWS[part]), pa.large_list(pa.uint32())))
    assert counted.equals(pa.array(counts_of(ROWS[part]), pa.int64()))


@pytest.mark.parametrize("kind", KINDS)
def test_a_chunked_column_gives_a_chunked_column(tok, kind):
    whole = pa.array(ROWS, kind)
    encoded = tok.encode_arrow(pa.chunked_array([whole[:5], whole[5:5], whole[5:], pa.array([""], kind)]))
    assert isinstance(encoded, pa.ChunkedArray)
    assert encoded.to_pylist() == ids_of([*ROWS, ""])
    assert tok.count_arrow(pa.chunked_array([], kind)).to_pylist() == []


def test_views_may_point_into_many_buffers(tok):
    column = pa.concat_arrays([pa.array(ROWS[start : start + 20], pa.string_view()) for start in range(0, 220, 20)])
    assert len(column.buffers()) > 5
    assert tok.encode_arrow(column).to_pylist() == ids_of(ROWS)


def test_a_column_of_nothing_but_nulls_gives_nulls(tok):
    assert tok.count_arrow(pa.array([None, None])).to_pylist() == [None, None]
    assert tok.encode_arrow(pl.Series([None])).to_list() == [None]


def test_polars_gives_a_series(tok):
    series = pl.concat([pl.Series("text", ROWS[:50]), pl.Series("text", ROWS[50:])], rechunk=False)[3:]
    encoded = tok.encode_arrow(series)
    assert (encoded.name, encoded.dtype, encoded.to_list()) == ("text", pl.List(pl.UInt32), ids_of(ROWS[3:]))
    counts = series.to_frame().select(pl.col("text").map_batches(tok.count_arrow, pl.Int64))
    assert counts["text"].to_list() == counts_of(ROWS[3:])


def test_polars_needs_no_pyarrow():
    code = """
import sys
sys.modules["pyarrow"] = None
import polars, tokenwerk
print(tokenwerk.get_encoding("gpt2").encode_arrow(polars.Series(["Hello", None])).to_list())
"""
    assert run_python(code).stdout == "[[15496], None]\n"


def test_pandas_gives_a_series_with_the_same_index(tok):
    counts = tok.count_arrow(pd.Series(["Hello world", None], index=[7, 3], name="text"))
    assert (counts.name, counts.to_dict()) == ("text", {7: 2, 3: None})


class Foreign:
    def __init__(self, method, capsules):
        setattr(self, method, lambda requested_schema=None: capsules)


def test_any_other_producer_gets_a_result_that_can_be_exported_many_times(tok):
    result = tok.encode_arrow(Foreign("__arrow_c_stream__", pa.chunked_array([ROWS]).__arrow_c_stream__()))
    result.__arrow_c_array__()
    first, second = pa.array(result), pa.array(result)
    assert len(result) == len(ROWS)
    del result
    assert first.to_pylist() == second.to_pylist() == ids_of(ROWS)


@pytest.mark.parametrize("method", ["__arrow_c_array__", "__arrow_c_stream__"])
def test_a_capsule_that_was_used_is_refused(tok, method):
    source = pa.array(["a"]) if "array" in method else pa.chunked_array([["a"]])
    column = Foreign(method, getattr(source, method)())
    pa.chunked_array(column)
    with pytest.raises(ValueError, match="used already"):
        tok.count_arrow(column)


def test_the_input_is_released_and_no_object_is_made_for_a_row(tok):
    gc.collect()
    before = pa.total_allocated_bytes()
    column = pa.chunked_array([["some words"] * 50_000] * 2)
    tok.encode_arrow(column[:1])
    tracemalloc.start()
    results = tok.encode_arrow(column), tok.count_arrow(column.chunk(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    del column
    assert peak < 50_000
    assert (len(results[0]), pa.total_allocated_bytes()) == (100_000, before)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["a"], "expected an Arrow column.* not list"),
        (pa.array([1]), "not Int64; cast it"),
        (pa.array([b"a"]), "not Binary; cast it"),
        (pa.array(["a"]).dictionary_encode(), "not Dictionary.*; cast it"),
        (pa.table({"text": ["a"]}), "not a table"),
        (pl.DataFrame({"text": ["a"]}), "not a table"),
    ],
)
def test_what_is_not_a_column_of_strings_is_refused(tok, column, message):
    with pytest.raises(TypeError, match=message):
        tok.encode_arrow(column)


def test_a_column_that_breaks_arrows_rules_is_refused(tok):
    with pytest.raises(ValueError, match="index 1 is not UTF-8"):
        tok.count_arrow(pa.array([b"a", b"\xff"]).view(pa.string()))
    offsets = pa.array([0, 9, 2], pa.int32()).buffers()[1]
    with pytest.raises(ValueError, match="malformed at index 0"):
        tok.count_arrow(pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"ab")]))


@pytest.mark.parametrize("place", [(1, 0), (0, 8), (0, -1)], ids=["no such buffer", "past the end", "negative"])
def test_a_view_that_points_outside_its_buffers_is_refused(tok, place):
    views = pa.py_buffer(struct.pack("<i4sii", 13, b"aaaa", 0, 0) + struct.pack("<i4sii", 13, b"aaaa", *place))
    with pytest.raises(tokenwerk.InputError, match="malformed at index 1"):
        tok.count_arrow(pa.Array.from_buffers(pa.string_view(), 2, [None, views, pa.py_buffer(b"a" * 20)]))


def test_a_negative_last_offset_is_refused(tok):
    offsets = bytearray(struct.pack("<2i", 0, 2))
    column = pa.Array.from_buffers(pa.string(), 1, [None, pa.py_buffer(offsets), pa.py_buffer(b"ab")])
    struct.pack_into("<i", offsets, 4, -2)
    with pytest.raises(tokenwerk.InputError, match="malformed"):
        tok.count_arrow(column)


@pytest.mark.parametrize("kind", KINDS)
def test_buffers_need_not_be_aligned(tok, kind):
    shifted = [pa.py_buffer(b"\0" + buffer.to_pybytes())[1:] for buffer in pa.array(ROWS, kind).buffers()]
    assert tok.encode_arrow(pa.Array.from_buffers(kind, len(ROWS), shifted)).to_pylist() == ids_of(ROWS)


def test_datasets_maps_with_a_tokenizer_in_two_processes(tok):
    dataset = datasets.Dataset.from_dict({"text": texts(300)})
    tok.encode_ordinary_batch(texts(3000))
    rows = dataset.map(lambda batch: {"ids": tok.encode_ordinary_batch(batch["text"])}, batched=True, num_proc=2)
    assert list(rows["ids"]) == expected(texts(300))
    tables = dataset.with_format("arrow").map(
        lambda table: table.append_column("ids", tok.encode_arrow(table["text"])), batched=True, num_proc=2
    )
    assert list(tables.with_format(None)["ids"]) == expected(texts(300))


def test_the_hash_of_a_tokenizer_in_datasets_is_the_same_after_use_and_in_another_process():
    sources, hash_of = ["gpt2", "google-bert/bert-base-uncased"], datasets.fingerprint.Hasher.hash
    tokenizers = list(map(tokenwerk.get_tokenizer, sources))
    hashes = list(map(hash_of, tokenizers))
    for tokenizer in tokenizers:
        tokenizer.decode(tokenizer.encode_batch(texts(300), allowed_special="all")[1])
        tokenizer.count_arrow(pa.array([tokenizer.fingerprint]))
    assert list(map(hash_of, tokenizers)) == hashes
    assert hashes[0] != hashes[1]
    code = """
import datasets, sys, tokenwerk
print(*(datasets.fingerprint.Hasher.hash(tokenwerk.get_tokenizer(source)) for source in sys.argv[1:]))
"""
    assert run_python(code, *sources, env={**os.environ, "PYTHONHASHSEED": "7"}).stdout.split() == hashes


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_tokenizer_that_has_used_threads_works_in_multiprocessing(tok, method):
    batches = [texts(3000, seed) for seed in range(2)]
    tok.encode_ordinary_batch(batches[0], num_threads=2)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(tok.encode_ordinary_batch, batches).get(60) == list(map(expected, batches))
