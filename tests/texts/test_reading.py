"""The same file gives the same texts to `read_texts`, `train` and `pack`, however it was saved."""

import bz2
import gzip
import io
import json
import lzma
import os
import tarfile
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

import tokenwerk
from corpora import contents, expected, ids, save
from tokenwerk import Text, read_texts
from tokenwerk.corpus import pack

TEXTS = ["Größe zählt, lernen lernt", 'a "quoted" ] }, NaN \\', "line\r\nends\n", "gelernt\u2028nicht"]
RECORDS = [{"id": [number, {"text": None}], "text": text} for number, text in enumerate(TEXTS)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
UTF8 = LINES.encode()


def parquet(texts=TEXTS):
    stored = io.BytesIO()
    pq.write_table(pa.table({"text": texts}), stored, row_group_size=3)
    return stored.getvalue()


FORMS = {
    "a.jsonl": UTF8,
    "crlf.NDJSON": b"\xef\xbb\xbf" + UTF8.replace(b"\n", b"\r\n\r\n"),
    "cr.jsonl": UTF8.replace(b"\n", b"\r"),
    "nan.jsonl": "".join(json.dumps({"a": float("nan"), **each, "b": [-float("inf")]}) + "\n" for each in RECORDS),
    "utf16.jsonl": LINES.encode("utf-16"),
    "utf16be.jsonl.gz": gzip.compress(("\ufeff" + LINES).encode("utf-16-be")),
    "utf32.jsonl": LINES.encode("utf-32"),
    "c4.json.gz": gzip.compress(UTF8),
    "padded.jsonl.gz": gzip.compress(UTF8[:50]) + bytes(9) + gzip.compress(UTF8[50:]) + bytes(200_000),
    "a.jsonl.zst": zstandard.compress(UTF8[:50]) + zstandard.compress(UTF8[50:]),
    "a.jsonl.xz": lzma.compress(UTF8[:50]) + lzma.compress(UTF8[50:]),
    "a.JSONL.BZ2": bz2.compress(UTF8[:50]) + bz2.compress(UTF8[50:]),
    "array.json": json.dumps(RECORDS),
    "pretty.json": "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "wide.json.xz": lzma.compress(json.dumps(RECORDS, indent=1).encode("utf-16")),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "jq.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "jq.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "dump": UTF8,
    "a.parquet": parquet(),
    "000000_0": parquet(),
}


def texts_of(*arguments, **options):
    return [each.text for each in read_texts(*arguments, **options)]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_texts_to_every_reader(tmp_path, name):
    path = save(tmp_path / name, FORMS[name])
    assert texts_of(path, "text") == TEXTS
    assert ids(pack(path, tmp_path / "out", "gpt2", field="text", shard_bytes=40)) == expected(TEXTS)
    learned = tokenwerk.train(TEXTS, 270).fingerprint
    assert tokenwerk.train([path], 270, field="text").fingerprint == learned
    assert tokenwerk.train(read_texts(path, "text"), 270).fingerprint == learned


@pytest.mark.parametrize(
    ("name", "records"), [("crlf.NDJSON", [1, 3, 5, 7]), ("pretty.json", [1, 2, 3, 4]), ("a.parquet", [1, 2, 3, 4])]
)
def test_a_text_has_its_file_and_its_line_row_or_number(tmp_path, name, records):
    path = save(tmp_path / name, FORMS[name])
    assert list(read_texts(path, "text")) == [Text(text, str(path), n) for text, n in zip(TEXTS, records, strict=True)]
    corpus = pack(path, tmp_path / "out", "gpt2", shard_bytes=40)
    assert [corpus.source(n).record for n in range(4)] == records


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('{"name": "app", "version": "1.0.0"}\n', None),
        ('{\n  "name": "app",\n  "text": "a"\n}\n', None),
        ('[\n{"text": "a"},\n{"text": "b"}\n]', None),
        ("", None),
        ('{"data": [\n{"text": "a"}\n]}', None),
        ('{"text": "a"}\n', ["a"]),
        ('\n{"text": "a"}\r\n\r\n{"text": "b"}', ["a", "b"]),
    ],
)
def test_a_json_file_is_plain_text_unless_it_has_an_object_a_line(tmp_path, content, texts):
    assert texts_of(save(tmp_path / "package.json", content)) == (texts or [content])


def test_lines_of_objects_without_the_field_are_not_taken_for_plain_text(tmp_path):
    with pytest.raises(tokenwerk.InputError, match=r'line 1: there is no field "text" among \["body"\]'):
        texts_of(save(tmp_path / "a.json", '{"body": "a"}\n{"body": "b"}'))


@pytest.mark.parametrize("encoding", ["cp1252", "Latin-1", "cp850", "utf-16-le", "mac_roman"])
def test_a_mark_beats_the_encoding_that_is_named(tmp_path, encoding):
    text = "Größe zählt.\r\n" * 200_000
    save(tmp_path / "in/a.txt", text.encode(encoding))
    save(tmp_path / "in/b.txt", text.encode("utf-8-sig"))
    save(tmp_path / "in/c.txt.gz", gzip.compress(text.encode("utf-16"), 1))
    assert texts_of(tmp_path / "in", encoding=encoding) == [text] * 3


def test_only_one_mark_is_dropped_and_a_stray_nul_is_text(tmp_path):
    text = "\ufeffa\0b"
    assert texts_of(save(tmp_path / "a.txt", text.encode("utf-8-sig"))) == [text]
    assert texts_of(save(tmp_path / "b.txt", "\ufeffa".encode("utf-16"))) == ["\ufeffa"]


def test_nuls_are_text_where_the_caller_says_so(tmp_path):
    path = save(tmp_path / "a.txt", "a\0b\0c")
    assert texts_of(path, format="text") == ["a\0b\0c"]
    assert texts_of(path, separator="\0") == ["a", "b", "c"]


def archive():
    stored = io.BytesIO()
    with tarfile.open(fileobj=stored, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("empty.txt"))
    return stored.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "no mark".encode("utf-16-le"), {}, "NUL bytes"),
        ("a.jsonl", LINES.encode("utf-16-be"), {}, "NUL bytes"),
        ("a.jsonl", bytes(100), {}, "NUL bytes"),
        ("a.txt", bytes(range(256)), {"encoding": "iso8859-16"}, "NUL bytes"),
        ("a.txt", "Größe".encode("cp1252"), {}, "not UTF-8"),
        ("a.txt", "whole".encode("utf-16")[:-1], {}, "not UTF-16-LE"),
        ("a.txt", b"\x81", {"encoding": "cp1252"}, "not CP1252"),
        ("a.jsonl.xz", lzma.compress(UTF8)[:-20], {}, "not a whole xz file"),
        ("a.jsonl.bz2", bz2.compress(UTF8)[:-20], {}, "not a whole bzip2 file"),
        ("a.jsonl.gz", gzip.compress(UTF8) + b"\0garbage at the end", {}, "not a whole gzip file"),
        ("a.json", json.dumps(RECORDS)[:-1], {"field": "text"}, "never closes"),
        ("a.json", '[{"text": "a"}, "b"]', {"field": "text"}, "record 2: a record is a JSON object"),
        ("a.parquet", parquet(["a", None]), {}, "row 2: the value is null"),
        ("a.json", '{"text": "a\n{"text": "b"}\n', {}, "line 1: not a whole JSON object"),
        ("a.jsonl", gzip.compress(UTF8), {}, "only a name that ends in .gz"),
        ("a.csv", "text\na\n", {"field": "body"}, "no column 'body'"),
        ("a.pptx", b"PK\3\4\0\0", {}, "pptx files are not read"),
    ],
    ids=range(17),
)
def test_text_that_cannot_be_read_is_an_error_even_in_a_folder(tmp_path, name, content, options, message):
    path = save(tmp_path / "in" / name, content)
    save(tmp_path / "in/sound.jsonl", '{"text": "a"}')
    for read in (
        lambda: texts_of(tmp_path / "in", **options),
        lambda: pack(tmp_path / "in", tmp_path / "out", "gpt2", **options),
        lambda: tokenwerk.train([tmp_path / "in"], 257, **options),
    ):
        with pytest.raises(tokenwerk.Error, match=message) as caught:
            read()
        assert caught.value.path == str(path)


@pytest.mark.parametrize(
    ("name", "content"), [("backup.tar.gz", archive()), ("a.png", b"\x89PNG"), ("core", bytes(9))], ids=range(3)
)
def test_what_is_no_text_is_refused_by_name_and_left_out_of_a_folder(tmp_path, name, content):
    with pytest.raises(tokenwerk.InputError):
        read_texts(save(tmp_path / "in" / name, content))
    save(tmp_path / "in/notes", "abab")
    left_out = [(str(tmp_path / "in" / name), "it is not text")]
    texts = read_texts(tmp_path / "in")
    assert ([each.text for each in texts], texts.left_out) == (["abab"], left_out)
    assert pack(tmp_path / "in", tmp_path / "out", "gpt2").left_out == left_out
    assert str(tmp_path).encode() not in contents(tmp_path / "out")["manifest.json"]
    with pytest.warns(tokenwerk.TrainingWarning, match=f"left out .*{name}"):
        tokenwerk.train([tmp_path / "in"], 257)


def test_a_stopped_run_resumes_inside_an_array_and_inside_utf16(tmp_path):
    texts = [f"text {number}" for number in range(300)]
    records = [*({"text": text} for text in texts[:250]), {}, *({"text": text} for text in texts[250:])]
    for name, content in ("a.json", json.dumps(records, indent=1)), ("b.jsonl", "\n".join(map(json.dumps, records))):
        path, out = save(tmp_path / name, content.encode("utf-16")), tmp_path / f"out-{name}"
        with pytest.raises(tokenwerk.InputError, match=" 251: there is no field"):
            pack(path, out, "gpt2", shard_bytes=500)
        corpus = pack(path, out, "gpt2", shard_bytes=500, skip_bad=True)
        assert (ids(corpus), [bad.record for bad in corpus.skipped]) == (expected(texts), [251])


@pytest.mark.posix
def test_pipes_that_one_writer_fills_in_turn_are_read_in_turn(tmp_path):
    pipes, text = [tmp_path / "a", tmp_path / "b"], "lernen lernt " * 200_000

    def written():
        threading.Thread(target=lambda: [pipe.write_text(text) for pipe in pipes], daemon=True).start()
        return pipes

    for pipe in pipes:
        os.mkfifo(pipe)
    assert texts_of(written()) == [text, text]
    assert tokenwerk.train(written(), 260).fingerprint == tokenwerk.train([text, text], 260).fingerprint


def test_what_read_texts_gives_can_be_measured(tmp_path, load):
    assert load("gpt2").measure(read_texts(save(tmp_path / "a.jsonl", UTF8))) == load("gpt2").measure(TEXTS)
