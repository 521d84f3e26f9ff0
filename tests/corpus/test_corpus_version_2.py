"""Corpora of version 2 that have no masks still open and resume. Never write the files in version-2/ anew.

They are the two runs of version-1/, with the manifest and the receipts as the first release of version 2 writes them.
"""

import os
import shutil
from pathlib import Path

import pytest

from corpora import contents, ids
from tokenwerk.corpus import pack, read

STORED = Path(__file__).with_name("version-2")
OPTIONS = {"eos": 50256, "skip_bad": True, "shard_bytes": 20}


@pytest.fixture
def home(tmp_path):
    home = shutil.copytree(STORED, tmp_path / "home")
    os.utime(home / "a.jsonl", ns=(0, 10**18))
    return home


def test_a_corpus_opens():
    corpus = read(STORED / "finished", "gpt2")
    assert ids(corpus) == ids(read(STORED.with_name("version-1") / "finished")) and not corpus.has_masks


@pytest.mark.parametrize(("out", "kept"), [("new", 0), ("unfinished", 3), ("finished", 4)])
def test_packing_texts_gives_the_same_bytes_and_keeps_finished_shards(home, out, kept):
    before = {path: path.stat().st_mtime_ns for path in home.glob(f"{out}/*.ids.npy")}
    assert contents(pack(home / "a.jsonl", home / out, "gpt2", **OPTIONS).folder) == contents(STORED / "finished")
    assert sum(path.stat().st_mtime_ns == time for path, time in before.items()) == kept
