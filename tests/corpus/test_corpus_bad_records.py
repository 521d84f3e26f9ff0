"""A bad record stops the run or is listed. Past a limit, the refusal is quick."""

import gzip
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers
import zstandard

import tokenwerk
from corpora import contents, expected, ids, in_child, json_lines, save, texts
from interpreters import caps
from tokenwerk.corpus import _pack, _work, pack, read

BAD_LINES = [
    (b'{"body": "a", "id": 1}', 'there is no field "text"'),
    (b'{"text": null}', 'expected a string in the field "text"'),
    (b'{"text": 7}', 'expected a string in the field "text"'),
    (b'{"text": [104, 105]}', 'expected a string in the field "text"'),
    (b'{"text": "a", "text": "b"}', "occurs twice"),
    (b'{"text": "cut sho', "not a whole JSON object"),
    (b'{"text": "a"} {"text": "b"}', "trailing characters"),
    (b'{"text": "\\x"}', "invalid escape"),
    (b'{"text": "a", "deep": ' + b"[" * 100_000, "not a whole JSON object"),
    (b'[{"text": "a"}]', "one object on each line"),
    (b"\x1b[2J", "does not begin with {"),
    (b'{"text": "gr\xf6\xdfer"}', "not UTF-8"),
    (b'{"text": "\xed\xa0\x80"}', "not UTF-8"),
    ('{"text": "a"}'.encode("utf-16"), "not UTF-8"),
]


@pytest.mark.parametrize(("line", "reason"), BAD_LINES, ids=range(len(BAD_LINES)))
def test_a_bad_line_stops_the_run_and_is_named(tmp_path, line, reason):
    path = save(tmp_path / "a.jsonl", json_lines(texts(99)) + line + b"\n" + json_lines(["b"]))
    with pytest.raises(ValueError, match=f"{re.escape(str(path))}', line 100: .*{re.escape(reason)}"):
        pack(path, tmp_path / "out", "gpt2", shard_bytes=8000)
    with pytest.raises(ValueError, match="unfinished"):
        read(tmp_path / "out")


@pytest.mark.parametrize("shard_bytes", [100, 1 << 28])
def test_skipped_records_are_counted_and_listed(tmp_path, shard_bytes):
    good = texts(len(BAD_LINES))
    lines = (json_lines([text]) + line + b"\n" for text, (line, _) in zip(good, BAD_LINES, strict=True))
    path = save(tmp_path / "a.jsonl", b"".join(lines))
    paths = [path, save(tmp_path / "b.jsonl", path.read_bytes())]
    pack(paths, tmp_path / "out", "gpt2", skip_bad=True, shard_bytes=shard_bytes, eos=0)
    corpus = read(tmp_path / "out")
    assert ids(corpus) == [[*tokens, 0] for tokens in expected(good)] * 2
    assert corpus.manifest["skipped_records"] == 2 * len(BAD_LINES)
    assert [bad[:2] for bad in corpus.skipped] == [
        (str(each), 2 * n + 2) for each in paths for n in range(len(BAD_LINES))
    ]
    assert all(reason in bad.reason for bad, (_, reason) in zip(corpus.skipped, BAD_LINES * 2, strict=True))


def test_the_error_for_a_missing_field_lists_the_others(tmp_path):
    with pytest.raises(ValueError, match=re.escape('there is no field "text" among ["body", "id"]')):
        pack(save(tmp_path / "a.jsonl", '{"body": "a", "id": 1}'), tmp_path / "out", "gpt2")


@pytest.mark.parametrize(
    "line",
    [
        "password=7391824655",
        '"7391824655"',
        '["7391824655"]',
        '{"text": 7391824655}',
        '{"text": 0.7391824655}',
        '{"7391824655": "a key can be text too"}',
        '{"text": "7391824655',
        '{"text": "7391824655", "text": ""}',
    ],
)
def test_nothing_of_a_skipped_record_is_stored(tmp_path, line):
    path = save(tmp_path / "a.jsonl", line + "\n")
    os.utime(path, ns=(0, 0))
    corpus = pack(path, tmp_path / "out", "gpt2", skip_bad=True)
    assert len(corpus.skipped) == 1
    assert b"7391824655" not in b"".join(contents(corpus.folder).values())


def test_text_that_the_tokenizer_refuses_is_quoted_in_an_error_but_not_stored(tmp_path):
    tokenizers.Tokenizer(tokenizers.models.Unigram([("a", -1.0)], None)).save(str(tmp_path / "tokenizer.json"))
    tokenizer = tokenwerk.get_tokenizer(tmp_path / "tokenizer.json")
    path = save(tmp_path / "a.jsonl", json_lines(["a", "aZ", "aa"]))
    with pytest.raises(ValueError, match=r'line 2: .*no token for "Z"'):
        pack(path, tmp_path / "out", tokenizer)
    corpus = pack(path, tmp_path / "out", tokenizer, skip_bad=True)
    assert ids(corpus) == [[0], [0, 0]]
    assert [bad.reason for bad in corpus.skipped] == ["the tokenizer refuses the text; encode it to see why"]


def test_a_long_document_that_goes_bad_halfway_leaves_no_trace(tmp_path):
    half = b"some words " * 100_000
    path = save(tmp_path / "a.txt", b"first\n" + half + b"\xff" + half + b"\xff" + half + b"\nlast")
    corpus = pack(path, tmp_path / "out", "gpt2", separator="\n", skip_bad=True)
    assert ids(corpus) == expected(["first", "last"])
    assert [bad.record for bad in corpus.skipped] == [2]
    corpus.verify()


def test_a_null_in_parquet_is_a_bad_record(tmp_path):
    pq.write_table(pa.table({"text": ["a", "b", None, "c"]}), tmp_path / "a.parquet", row_group_size=1)
    with pytest.raises(ValueError, match=r"a\.parquet', row 3: the value is null"):
        pack(tmp_path / "a.parquet", tmp_path / "out", "gpt2", shard_bytes=1)
    corpus = pack(tmp_path / "a.parquet", tmp_path / "out", "gpt2", shard_bytes=1, skip_bad=True)
    assert (ids(corpus), [bad.record for bad in corpus.skipped]) == (expected("abc"), [3])


def test_a_parquet_file_without_the_column_of_strings_is_refused(tmp_path):
    pq.write_table(pa.table({"number": [1]}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"needs one column 'text', but has \['number'\]"):
        pack(tmp_path / "a.parquet", tmp_path / "out", "gpt2")
    with pytest.raises(ValueError, match="holds 'int64', not strings"):
        pack(tmp_path / "a.parquet", tmp_path / "out", "gpt2", field="number")


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("cut.jsonl.gz", lambda data: gzip.compress(data)[:-20]),
        ("a.jsonl.gz", lambda data: gzip.compress(data)[:-8] + bytes(8)),
        ("a.jsonl.gz", bytes),
        ("cut.jsonl.zst", lambda data: zstandard.compress(data)[:-20]),
        ("a.jsonl.zst", bytes),
        ("a.parquet", bytes),
    ],
)
def test_a_damaged_file_stops_even_a_run_that_skips_since_its_records_cannot_be_listed(tmp_path, name, spoil):
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        pack(save(tmp_path / name, spoil(json_lines(texts(100)))), tmp_path / "out", "gpt2", skip_bad=True)


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_parquet_page_that_fails_its_checksum_is_refused(tmp_path, use_dictionary):
    path, plain = tmp_path / "a.parquet", {"compression": "none", "write_statistics": False}
    pq.write_table(
        pa.table({"text": ["hello world"]}), path, write_page_checksum=True, use_dictionary=use_dictionary, **plain
    )
    assert ids(pack(path, tmp_path / "sound", "gpt2")) == expected(["hello world"])
    save(path, path.read_bytes().replace(b"world", b"wxrld"))
    with pytest.raises(ValueError, match=r"cannot read .*a\.parquet.*checksum"):
        pack(path, tmp_path / "out", "gpt2", skip_bad=True)


@pytest.mark.parametrize("shard_bytes", [8, 1000])
def test_only_so_many_records_can_be_skipped(tmp_path, monkeypatch, shard_bytes):
    for module in (_pack, _work):
        monkeypatch.setattr(module, "SKIPPED_RECORDS", 5)
    options = {"skip_bad": True, "shard_bytes": shard_bytes}
    assert len(pack(save(tmp_path / "5.jsonl", "bad\n" * 5), tmp_path / "5", "gpt2", **options).skipped) == 5
    with pytest.raises(ValueError, match="the most that can be skipped"):
        pack(save(tmp_path / "6.jsonl", "bad\n" * 6), tmp_path / "6", "gpt2", **options)


def pack_capped(path, megabytes, **options):
    """Packs in a process that may take this much more memory, and 20 seconds of processor time."""

    def work():
        exec(caps("DATA", megabytes, seconds=20), {})
        corpus = pack(path, path.with_name("out"), "gpt2", threads=2, **options)
        return len(corpus), corpus.tokens, [bad.record for bad in corpus.skipped]

    outcome = in_child(work)
    return f"ValueError: {outcome}" if isinstance(outcome, ValueError) else outcome


def bomb(start, megabyte, count, end=b""):
    return zstandard.compress(start) + zstandard.compress(megabyte) * count + zstandard.compress(end)


@pytest.mark.linux
@pytest.mark.parametrize(("name", "character"), [("a.jsonl.zst", "a"), ("a.txt.zst", "🦊")])
def test_a_compressed_record_of_100_gigabytes_is_refused_quickly(tmp_path, name, character):
    path = save(tmp_path / name, bomb(b'{"text": "', character.encode() * (1 << 20), 100_000))
    assert re.search("ValueError: .* line 1: .* the limit of 128 MiB", pack_capped(path, 400))


@pytest.mark.linux
def test_a_plain_line_past_the_limit_is_refused(tmp_path):
    path = save(tmp_path / "a.jsonl", json_lines(["a"]))
    with open(path, "r+b") as file:
        file.truncate(129 << 20)
    assert re.search("ValueError: .* line 2: .* the limit of 128 MiB", pack_capped(path, 400))


@pytest.mark.linux
def test_a_record_past_the_limit_is_skipped_without_being_held(tmp_path):
    path = save(tmp_path / "a.jsonl.zst", bomb(b'{"text": "', b"a" * (1 << 20), 450, b'"}\n{"text": "a"}\nbad'))
    assert pack_capped(path, 400, skip_bad=True) == (1, 1, [1, 3])


@pytest.mark.linux
def test_a_zstd_frame_that_asks_for_two_gigabytes_is_refused(tmp_path):
    # The magic number, a header whose window is 2**31, and a last block of one raw byte.
    path = save(tmp_path / "a.txt.zst", b"\x28\xb5\x2f\xfd\x00" + bytes([21 << 3]) + b"\x09\x00\x00a")
    assert re.search("ValueError: .* too much memory.* window above 128 MiB", pack_capped(path, 100))


@pytest.mark.linux
def test_one_document_may_be_larger_than_the_memory(tmp_path):
    path = save(tmp_path / "a.txt.zst", bomb(b"a", b" understandings" * 70_000, 80))
    assert pack_capped(path, 70) == (1, 1 + 80 * 70_000 * len(expected([" understandings"])[0]), [])


@pytest.mark.linux
def test_long_records_are_not_all_held_at_once(tmp_path):
    line = b'{"text": "a", "more": "' + b"x" * (30 << 20) + b'"}\n'
    assert pack_capped(save(tmp_path / "a.jsonl.zst", bomb(b"", line, 8)), 160) == (8, 8, [])
