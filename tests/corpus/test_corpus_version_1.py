"""What tokenwerk 0.1.0 stored still opens. The files in version-1/ were written by that release; never write them anew.

Both runs are `pack("/tmp/example/a.jsonl", out, "gpt2", **OPTIONS)`. The unfinished one was stopped after three of its
four shards. The pickle is of the finished corpus, under the relative path "finished".
"""

import json
import os
import pickle
import shutil
from pathlib import Path

import pytest

from corpora import contents, expected, ids, zero
from tokenwerk.corpus import Source, pack, read

STORED = Path(__file__).with_name("version-1")
OPTIONS = {"eos": 50256, "skip_bad": True, "shard_bytes": 20}
DOCUMENTS = ["Hello world", "Good night", "größer als 東京", "The end"]


def packed_ids():
    return [[*tokens, 50256] for tokens in expected(DOCUMENTS)]


@pytest.fixture
def home(tmp_path):
    """A copy of the stored files, as if the runs had been made there."""
    home = shutil.copytree(STORED, tmp_path / "home")
    os.utime(home / "a.jsonl", ns=(0, 10**18))
    for path in (home / "finished/manifest.json", home / "unfinished/pack.unfinished/job.json"):
        path.write_text(path.read_text().replace('"/tmp/example/a.jsonl"', json.dumps(str(home / "a.jsonl"))))
    return home


def test_a_corpus_opens():
    corpus = read(STORED / "finished", "gpt2")
    assert ids(corpus) == ids(pickle.loads(pickle.dumps(corpus))) == packed_ids()
    assert [corpus.source(n) for n in range(4)] == [Source("/tmp/example/a.jsonl", line) for line in (1, 3, 4, 5)]
    assert [bad[:2] for bad in corpus.skipped] == [("/tmp/example/a.jsonl", 2)]


def test_a_pickle_opens(monkeypatch):
    monkeypatch.chdir(STORED)
    assert ids(pickle.loads(Path("corpus.pickle").read_bytes())) == packed_ids()


def test_its_checksums_are_checked(home):
    zero(home / "finished/shard-000000-0000.ids.npy")
    with pytest.raises(ValueError, match="wrong checksum"):
        read(home / "finished")[0]


def test_packing_leaves_a_finished_corpus_as_it_is(home):
    before = contents(home / "finished")
    assert ids(pack(home / "a.jsonl", home / "finished", "gpt2", **OPTIONS)) == packed_ids()
    assert contents(home / "finished") == before


def test_an_unfinished_run_ends_as_version_2_and_redoes_only_the_shard_whose_receipt_quotes_a_record(home):
    out = home / "unfinished"
    assert "hunter2" in (out / "pack.unfinished/shard-000001-0000.json").read_text()
    before = {path: path.stat().st_mtime_ns for path in out.glob("*.ids.npy")}
    assert ids(pack(home / "a.jsonl", out, "gpt2", **OPTIONS)) == packed_ids()
    assert [path.stat().st_mtime_ns == before[path] for path in sorted(before)] == [True, False, True]
    assert contents(out) == contents(pack(home / "a.jsonl", home / "new", "gpt2", **OPTIONS).folder)
    assert "hunter2" not in (out / "manifest.json").read_text()
