"""Each kind of input gives tiktoken's IDs, document by document."""

import gzip
import os
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from corpora import contents, expected, ids, json_lines, save, texts
from tokenwerk.corpus import Source, pack, read

COMPRESS = {"": bytes, ".gz": gzip.compress, ".zst": zstandard.compress}


@pytest.mark.parametrize("shard_bytes", [20_000, 1 << 28])
@pytest.mark.parametrize("suffix", COMPRESS)
def test_json_lines_give_the_ids_of_each_line_in_order(tmp_path, suffix, shard_bytes):
    documents = texts(2000)
    path = save(tmp_path / f"a.jsonl{suffix}", COMPRESS[suffix](json_lines(documents, "body")))
    corpus = pack(path, tmp_path / "out", "gpt2", field="body", shard_bytes=shard_bytes)
    assert ids(corpus) == expected(documents)
    assert [corpus.source(n) for n in range(2000)] == [Source(str(path), n + 1) for n in range(2000)]
    assert (len(corpus.shards) > 10) == (shard_bytes == 20_000)


@pytest.mark.parametrize("name", ["english", "code", "german", "cjk", "multilingual"])
def test_real_text_gives_tiktokens_ids(tmp_path, documents, name):
    sample = documents(name, 30)
    corpus = pack(save(tmp_path / "a.jsonl", json_lines(sample)), tmp_path / "out", "o200k_base")
    assert corpus.dtype == np.uint32
    assert ids(corpus) == expected(sample, "o200k_base")


@pytest.mark.parametrize("shard_bytes", [1, 2, 3, 17, 18, 19, 20, 1000])
def test_marks_crlf_and_blank_lines_change_only_the_line_numbers(tmp_path, shard_bytes):
    lines = '\ufeff{"text": "a b"}\r\n\r\n  \r\n\ufeff{"text": ""}\r\n{"text": "c\\r\\n"}'
    corpus = pack(save(tmp_path / "A.JSONL", lines), tmp_path / "out", "gpt2", shard_bytes=shard_bytes)
    assert ids(corpus) == expected(["a b", "", "c\r\n"])
    assert [corpus.source(n).record for n in range(3)] == [1, 4, 5]


def test_surrogates_in_json_mean_what_they_mean_to_encode(tmp_path):
    documents = ["ok\udc80!", "\ud83e\udd8a", "\ud83e\ud83e\udd8a\ud83e\n"]
    path = save(tmp_path / "a.jsonl", b"".join(json_lines([text]) for text in documents))
    corpus = pack(path, tmp_path / "out", "cl100k_base")
    assert ids(corpus) == expected(documents, "cl100k_base")
    assert ids(corpus)[:2] == [[564, 5809, 0], [9468, 99, 232]]


def test_special_token_text_stays_text_between_the_start_and_end_tokens(tmp_path):
    path = save(tmp_path / "a.jsonl", json_lines(["log: <|endoftext|> seen", ""]))
    corpus = pack(path, tmp_path / "out", "cl100k_base", bos="<|fim_prefix|>", eos=100257)
    assert ids(corpus) == [[100258, 848, 25, 83739, 8862, 728, 428, 91, 29, 3970, 100257], [100258, 100257]]


def test_true_means_the_tokenizers_own_start_and_end_tokens(tmp_path, load):
    corpus = pack(
        save(tmp_path / "a.txt", "Hello"), tmp_path / "out", load("llama2/tokenizer.model"), bos=True, eos=True
    )
    assert ids(corpus) == [[1, 15043, 2]]


def test_a_text_file_is_one_document_in_which_every_character_counts(tmp_path):
    save(tmp_path / "in/a.txt", "\ufeffone\r\n\r\ntwo \n")
    save(tmp_path / "in/b", "")
    save(tmp_path / "in/c.md.gz", gzip.compress(b"three"))
    assert ids(pack(tmp_path / "in", tmp_path / "out", "gpt2")) == expected(["one\r\n\r\ntwo \n", "", "three"])


@pytest.mark.parametrize("shard_bytes", [1, 1000])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_separator_cuts_text_into_documents(tmp_path, newline, shard_bytes):
    path = save(tmp_path / "a.txt", "one\n\ntwo\nlines\n\n\n\n three\n\n\n".replace("\n", newline))
    corpus = pack(path, tmp_path / "out", "gpt2", separator="\n\n", shard_bytes=shard_bytes)
    assert ids(corpus) == expected(["one", f"two{newline}lines", " three"])
    assert [corpus.source(n).record for n in range(3)] == [1, 3, 8]


@pytest.mark.parametrize("name", ["o200k_base", "llama2/tokenizer.model", "t5", "bert", "qwen3"])
def test_a_long_document_has_the_ids_that_it_has_in_one_piece(tmp_path, load, name):
    first, second = " ".join(texts(9000)), "東京。" * 40_000 + " the end"
    path = save(tmp_path / "a.txt", f"{first}<sep>{second}")
    corpus = pack(path, tmp_path / "out", load(name), separator="<sep>", bos=5, eos=6)
    assert ids(corpus) == [[5, *load(name).encode_ordinary(text), 6] for text in (first, second)]


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())]
)
def test_parquet_gives_the_ids_of_each_row_in_order(tmp_path, kind):
    documents = texts(3000)
    table = pa.table({"meta": [{"body": 1, "b": 2}] * 3000, "body": pa.array(documents, kind)})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=400)
    corpus = pack(tmp_path / "a.parquet", tmp_path / "out", "gpt2", field="body", shard_bytes=100_000)
    assert len(corpus.shards) > 2
    assert ids(corpus) == expected(documents)
    assert [corpus.source(n).record for n in range(3000)] == list(range(1, 3001))


@pytest.mark.posix
def test_files_come_in_the_order_given_and_by_name_within_a_folder_or_glob(tmp_path):
    for name in [
        "z",
        "d/b",
        "d/a/x",
        "d/a.x",
        "d/.hidden",
        "d/.git/y",
        "d/_SUCCESS",
        "g/2.txt",
        "g/s/1.txt",
        "g/3.md",
        "[e]",
    ]:
        save(tmp_path / name, name)
    (tmp_path / "d/loop").symlink_to(tmp_path / "d")
    (tmp_path / "d/link").symlink_to(tmp_path / "g/s")
    paths = [tmp_path / "z", tmp_path / "d", f"{tmp_path}/g/**/*.txt", tmp_path / "[e]"]
    order = ["z", "d/a/x", "d/a.x", "d/b", "g/2.txt", "g/s/1.txt", "[e]"]
    corpus = pack(paths, tmp_path / "d/out", "gpt2")
    assert ids(corpus) == expected(order)
    assert [os.path.relpath(file.path, tmp_path) for file in corpus.left_out] == ["d/_SUCCESS", "d/link", "d/loop"]
    assert corpus.source(-1) == Source(str(tmp_path / "[e]"), 1)
    assert len(pack(paths, tmp_path / "d/out", "gpt2")) == len(order)
    save(tmp_path / "d/later.png", b"\x89PNG\r\n\x1a\n" + bytes(20))
    assert str(tmp_path / "d/later.png") in [file.path for file in pack(paths, tmp_path / "d/out", "gpt2").left_out]


def test_the_output_is_the_same_on_any_number_of_threads(tmp_path):
    save(tmp_path / "in/a.jsonl", json_lines(texts(9000)) + b"bad\n")
    save(tmp_path / "in/b.jsonl.zst", zstandard.compress(json_lines(texts(9000, seed=1))))
    save(tmp_path / "in/c.txt", " ".join(texts(9000, seed=2)))
    pq.write_table(pa.table({"text": texts(5000, seed=3)}), tmp_path / "in/d.parquet")
    for threads in (1, 2, 11):
        pack(tmp_path / "in", tmp_path / str(threads), "gpt2", skip_bad=True, shard_bytes=600_000, threads=threads)
    assert contents(tmp_path / "1") == contents(tmp_path / "2") == contents(tmp_path / "11")
    assert len(read(tmp_path / "1")) == 23_001


def test_a_corpus_may_have_no_documents_or_no_tokens(tmp_path):
    assert ids(pack(save(tmp_path / "a.jsonl", "\n"), tmp_path / "a", "gpt2")) == []
    assert ids(pack(save(tmp_path / "b.jsonl", json_lines([""])), tmp_path / "b", "gpt2")) == [[]]
    pq.write_table(pa.table({"text": pa.array([], pa.string())}), tmp_path / "c.parquet")
    assert ids(pack(tmp_path / "c.parquet", tmp_path / "c", "gpt2")) == []


def test_the_format_can_be_stated(tmp_path):
    path = save(tmp_path / "a.json", json_lines(["a"]))
    assert ids(pack(path, tmp_path / "a", "gpt2", format="text")) == expected([path.read_text()])
    assert ids(pack(path.rename(tmp_path / "dump"), tmp_path / "b", "gpt2", format="jsonl")) == expected(["a"])


def test_progress_rises_to_the_size_of_the_input(tmp_path, capsys):
    path, reports = save(tmp_path / "a.jsonl.gz", gzip.compress(json_lines(texts(3000)))), []
    pack(path, tmp_path / "a", "gpt2", shard_bytes=50_000, progress=lambda *report: reports.append(report))
    size = path.stat().st_size
    assert reports == sorted(reports)
    assert (reports[0], reports[-1]) == ((0, size), (size, size))
    pack(path, tmp_path / "b", "gpt2", progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "odt"}, "pass one of text, jsonl, parquet"),
        ({"separator": ""}, "1 to 1024 bytes"),
        ({"separator": "\n", "format": "jsonl"}, "a separator cuts text files"),
        ({"field": "body"}, "set the format"),
        ({"eos": "</s>"}, "not a token of 'gpt2'"),
        ({"eos": 50257}, "not a token of 'gpt2'"),
        ({"bos": -1}, "not a token of 'gpt2'"),
        ({"threads": 0}, "threads must be 1 or more"),
        ({"shard_bytes": 0}, "shard_bytes is 0"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        pack(save(tmp_path / "a.txt", "a"), tmp_path / "out", "gpt2", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.posix
def test_paths_that_name_no_file_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"\*\.jsonl"):
        pack(f"{tmp_path}/*.jsonl", tmp_path / "out", "gpt2")
    with pytest.raises(ValueError, match="has no files"):
        pack(tmp_path, tmp_path / "out", "gpt2")
    with pytest.raises(ValueError, match="nothing to pack"):
        pack([], tmp_path / "out", "gpt2")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="is a pipe"):
        pack(tmp_path / "pipe", tmp_path / "out", "gpt2")
