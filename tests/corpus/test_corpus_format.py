"""The format on disk, which every later release must read, and reading it."""

import json
import os
import pickle
import struct
import zlib

import numpy as np
import pytest

import tokenwerk
from corpora import contents, expected, ids, json_lines, save, texts
from tokenwerk.corpus import Skipped, Source, pack, read


def npy(descr, code, numbers):
    fields = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': ({len(numbers)},), }}"
    return b"\x93NUMPY\x01\x00\x76\x00" + f"{fields:117}\n".encode() + struct.pack(f"<{len(numbers)}{code}", *numbers)


GOLDEN_INPUT = '{"text": "Hello world"}\n\n{"text": ""}\n{"text": 1}\n{"text": "!"}\n'
GOLDEN_FILES = {
    "shard-000000-0000.ids.npy": npy("<u2", "H", [15496, 995, 50256, 50256]),
    "shard-000000-0000.offsets.npy": npy("<i8", "q", [0, 3, 4]),
    "shard-000000-0000.records.npy": npy("<i8", "q", [1, 3]),
    "shard-000001-0000.ids.npy": npy("<u2", "H", [0, 50256]),
    "shard-000001-0000.offsets.npy": npy("<i8", "q", [0, 2]),
    "shard-000001-0000.records.npy": npy("<i8", "q", [2]),
}
GOLDEN_REASON = 'expected a string in the field "text"'


def golden_manifest(path, fingerprint):
    def shard(name, documents, tokens, base):
        crc32 = {a: f"{zlib.crc32(GOLDEN_FILES[f'{name}.{a}.npy']):08x}" for a in ("ids", "offsets", "records")}
        counts = {"documents": documents, "tokens": tokens, "record_base": base}
        return {"name": name, **counts, "crc32": crc32, "sources": [{"input": 0, "documents": documents}]}

    return {
        "format": "tokenwerk-corpus",
        "version": 2,
        "tokenizer": {"name": "gpt2", "fingerprint": fingerprint},
        "dtype": "uint16",
        "options": {
            "field": "text",
            "separator": None,
            "bos_id": None,
            "eos_id": 50256,
            "skip_bad": True,
            "shard_bytes": 35,
        },
        "inputs": [{"path": path, "format": "jsonl", "bytes": 64, "modified_ns": 10**18}],
        "documents": 3,
        "tokens": 6,
        "skipped_records": 1,
        "shards": [shard("shard-000000-0000", 2, 4, 0), shard("shard-000001-0000", 1, 2, 3)],
        "skipped": [{"input": 0, "record": 4, "reason": GOLDEN_REASON}],
    }


def test_version_2_is_written_as_documented(tmp_path, load):
    path = save(tmp_path / "a.jsonl", GOLDEN_INPUT)
    os.utime(path, ns=(0, 10**18))
    files = contents(pack(path, tmp_path / "out", "gpt2", eos=50256, skip_bad=True, shard_bytes=35).folder)
    assert json.loads(files.pop("manifest.json")) == golden_manifest("../a.jsonl", load("gpt2").fingerprint)
    assert files == GOLDEN_FILES


@pytest.fixture
def golden(tmp_path, load):
    for name, data in GOLDEN_FILES.items():
        save(tmp_path / name, data)
    save(tmp_path / "manifest.json", json.dumps(golden_manifest("data/a.jsonl", load("gpt2").fingerprint)))
    return tmp_path


def test_version_2_is_read(golden):
    corpus, path = read(golden, "gpt2"), str(golden / "data/a.jsonl")
    assert ids(corpus) == [[15496, 995, 50256], [50256], [0, 50256]]
    assert [corpus.source(n) for n in range(3)] == [Source(path, line) for line in (1, 3, 5)]
    assert corpus.skipped == [Skipped(path, 4, GOLDEN_REASON)]
    assert (corpus.tokens, corpus.dtype, corpus.shards[1].offsets.tolist()) == (6, np.uint16, [0, 2])
    corpus.verify()


@pytest.mark.parametrize(("highest", "dtype"), [(65535, np.uint16), (65536, np.uint32)])
def test_ids_take_16_bits_exactly_when_all_fit(tmp_path, highest, dtype):
    ranks = {bytes([byte]): byte for byte in range(256)}
    tokenizer = tokenwerk.Encoding("bytes", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={"<e>": highest})
    pack(save(tmp_path / "a.txt", "a"), tmp_path / "out", tokenizer, eos="<e>")
    array = np.load(tmp_path / "out/shard-000000-0000.ids.npy", mmap_mode="r")
    assert (array.dtype, array.tolist()) == (dtype, [97, highest])


@pytest.mark.posix
def test_a_corpus_is_a_sequence_that_keeps_no_file_open(tmp_path):
    documents = texts(150, words=5)
    corpus = pack(save(tmp_path / "a.jsonl", json_lines(documents)), tmp_path / "out", "gpt2", shard_bytes=1)
    tokens, open_before = expected(documents), len(os.listdir("/dev/fd"))
    assert [corpus[n].tolist() for n in np.arange(-150, 150)] == tokens * 2
    assert len(os.listdir("/dev/fd")) <= open_before
    assert ids(corpus[140:3:-7]) == tokens[140:3:-7]
    with pytest.raises(ValueError, match="cannot set WRITEABLE"):
        corpus[0].flags.writeable = True
    assert ids(pickle.loads(pickle.dumps(corpus))) == tokens
    for index in (150, -151):
        with pytest.raises(IndexError):
            corpus[index]


def test_a_corpus_that_moves_with_its_inputs_still_finds_them(tmp_path):
    path = save(tmp_path / "project/data/a.jsonl", json_lines(["a"]) + b"bad\n")
    pack(path, tmp_path / "project/out", "gpt2", skip_bad=True)
    assert "project" not in (tmp_path / "project/out/manifest.json").read_text()
    moved = (tmp_path / "project").rename(tmp_path / "moved")
    for corpus in (read(moved / "out"), pack(moved / "data", moved / "out", "gpt2", skip_bad=True)):
        assert corpus.source(0).path == corpus.skipped[0].path == str(moved / "data/a.jsonl")


@pytest.mark.parametrize("out", ["link/out", "link/../er/out", "deep/er/out"])
@pytest.mark.parametrize("source", ["a.txt", "link/b.txt", "link/../a.txt"])
@pytest.mark.posix
def test_a_sources_path_opens_whatever_links_lead_to_the_folders(tmp_path, source, out):
    for name in ("a.txt", "deep/a.txt", "deep/er/b.txt"):
        save(tmp_path / name, name)
    (tmp_path / "link").symlink_to(tmp_path / "deep/er")
    source = tmp_path / source
    for corpus in (pack(source, tmp_path / out, "gpt2"), pack(source.resolve(), tmp_path / "deep/er/out", "gpt2")):
        assert ids(corpus) == expected([source.read_text()])
        assert source.samefile(corpus.source(0).path)


def test_a_different_tokenizer_is_refused(golden):
    with pytest.raises(ValueError, match=r"different tokenizer: 'gpt2' .* not 'cl100k_base'"):
        read(golden, tokenwerk.get_encoding("cl100k_base"))


def test_a_file_that_was_cut_or_altered_is_noticed(golden):
    path = golden / "shard-000001-0000.ids.npy"
    path.write_bytes(path.read_bytes()[:-1] + b"\0")
    with pytest.raises(ValueError, match=r"000001-0000\.ids\.npy' has the wrong checksum"):
        read(golden).verify()
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(ValueError, match=r"000001-0000\.ids\.npy' is missing or has the wrong size"):
        read(golden)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('"version": 2', '"version": 3', "version 3 of the format; upgrade"),
        ('"shards"', '"shreds"', "is damaged"),
        ('"crc32"', '"crc33"', "is damaged"),
        ('"uint16"', '"object"', "is damaged"),
        ('"shard-000000', '"../shard-000000', "is damaged"),
        ("}", "", "is damaged"),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(golden, before, after, message):
    save(golden / "manifest.json", (golden / "manifest.json").read_text().replace(before, after))
    with pytest.raises(ValueError, match=message):
        read(golden)


def test_a_folder_without_a_corpus_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="No packed corpus"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "spelling", "id_"),
    [
        ("bert", "the", 1996),
        ("bert", "##the", 10760),
        ("bert", "[unused0]", 1),
        ("gpt2", "\n", 198),
        ("gpt2", "é", 2634),
    ],
)
def test_an_ordinary_token_may_end_each_document(load, tmp_path, name, spelling, id_):
    (tmp_path / "a.txt").write_text("text")
    assert pack(tmp_path / "a.txt", tmp_path / "out", load(name), eos=spelling)[0][-1] == id_
