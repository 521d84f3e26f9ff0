"""A corpus serves the IDs that it was opened with or an error, however many shards it has."""

import json
import os
import pickle
import resource
from pathlib import Path

import pytest

from corpora import expected, ids, in_child, json_lines, save, zero
from tokenwerk.corpus import _read, _shard_files, pack, read

# Both encodings give each document two IDs of 32 bits, so all files keep their sizes when one replaces the other.
DOCUMENTS = ["Hello world", "Good night"]


@pytest.fixture
def out(tmp_path):
    path = save(tmp_path / "a.jsonl", json_lines(DOCUMENTS))
    return pack(path, tmp_path / "out", "cl100k_base", shard_bytes=1).folder


def pack_anew(out, tokenizer="o200k_base"):
    return pack(out.with_name("a.jsonl"), out, tokenizer, shard_bytes=1, overwrite=True)


@pytest.mark.parametrize("verify", [True, False])
def test_a_corpus_never_serves_the_ids_of_a_later_run(out, verify):
    corpus = read(out, verify=verify)
    held, pickled_before = corpus[0], pickle.dumps(corpus)
    assert ids(pack_anew(out)) == expected(DOCUMENTS, "o200k_base")
    assert held.tolist() == corpus[0].tolist() == expected(DOCUMENTS, "cl100k_base")[0]
    for use in (lambda: corpus[1], lambda: list(corpus), lambda: corpus.shards[1].ids, corpus.verify):
        with pytest.raises(ValueError, match="packed anew"):
            use()
    for pickled in (pickled_before, pickle.dumps(corpus)):
        with pytest.raises(ValueError, match="packed anew"):
            pickle.loads(pickled)


def test_a_file_that_was_checked_is_checked_again_once_it_is_replaced(out):
    corpus = read(out)
    corpus.verify()
    pack_anew(out)
    with pytest.raises(ValueError, match="packed anew"):
        corpus[0]


def test_a_corpus_outlasts_a_run_that_writes_the_same_bytes(out):
    corpus = read(out)
    pack_anew(out, "cl100k_base")
    assert ids(corpus) == ids(pickle.loads(pickle.dumps(corpus))) == expected(DOCUMENTS, "cl100k_base")


def test_a_run_that_overwrites_while_the_corpus_is_being_opened_is_noticed(out, monkeypatch):
    load_manifest = _read.load_manifest
    monkeypatch.setattr(_read, "load_manifest", lambda folder: (load_manifest(folder), pack_anew(out))[0])
    with pytest.raises(ValueError, match="packed anew"):
        read(out, verify=False)


@pytest.mark.parametrize("array", ["ids", "offsets", "records"])
def test_a_damaged_file_is_refused_at_each_use(out, array):
    zero(out / f"shard-000001-0000.{array}.npy")
    for corpus in [read(out), pickle.loads(pickle.dumps(read(out)))] * 2:
        assert corpus[0].tolist() == expected(DOCUMENTS, "cl100k_base")[0]
        with pytest.raises(ValueError, match=rf"000001-0000\.{array}\.npy' has the wrong checksum"):
            corpus.source(1) if array == "records" else corpus[1]


def test_the_checksums_can_be_skipped(out):
    zero(out / "shard-000001-0000.ids.npy")
    corpus = read(out, verify=False)
    assert corpus[1].tolist() == pickle.loads(pickle.dumps(corpus))[1].tolist() == [0, 0]
    with pytest.raises(ValueError, match="wrong checksum"):
        corpus.verify()


def test_a_file_of_many_blocks_passes_its_checksum(tmp_path):
    corpus = pack(save(tmp_path / "a.txt", " a" * 300_000), tmp_path / "out", "gpt2")
    assert ids(corpus) == [[257] * 300_000]


SHARDS = 2000


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """One shard under many names, since packing so many would wait long for the disk."""
    home = tmp_path_factory.mktemp("many")
    corpus = pack(save(home / "a.jsonl", json_lines(DOCUMENTS)), home / "out", "gpt2")
    [shard], names = corpus.manifest["shards"], [f"shard-{number:06}-0000" for number in range(SHARDS)]
    for path in list(corpus.folder.glob("*.npy")):
        for name in names[1:]:
            os.link(path, path.with_name(path.name.replace(names[0], name)))
    manifest = {**corpus.manifest, "shards": [{**shard, "name": name} for name in names]}
    return save(corpus.folder / "manifest.json", json.dumps(manifest)).parent


def test_documents_of_thousands_of_shards_are_held_under_few_file_descriptors(many):
    def hold_all():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        corpus = read(many)
        return ids([*corpus, *corpus[::-1]]) == expected(DOCUMENTS) * SHARDS + expected(DOCUMENTS[::-1]) * SHARDS

    assert in_child(hold_all) is True


@pytest.mark.linux
def test_held_documents_share_mappings_and_are_copied_when_there_are_too_many(many, monkeypatch):
    def mappings():
        return Path("/proc/self/maps").read_text().count(str(many))

    corpus = read(many)
    held = [*corpus, *corpus[:]]
    assert SHARDS <= mappings() <= SHARDS + 256
    del held, corpus
    assert mappings() == 0
    monkeypatch.setattr(_shard_files, "_MAPPED_FILES", 500)
    held = [*read(many), *read(many)[:]]
    assert mappings() <= 500
    assert ids(held) == expected(DOCUMENTS) * SHARDS * 2
    assert not any(document.flags.writeable for document in held)
