"""`tokenwerk.load` on local files."""

import errno
import hashlib
import json
import os
import sys

import pytest
import tiktoken.load

from interpreters import run_python
from tokenwerk import load
from tokenwerk._files import storage


@pytest.fixture
def ranks_file(tmp_path):
    path = tmp_path / "ranks.tiktoken"
    path.write_bytes(b"eA== 0\neQ== 1\neHk= 2\n")
    return path


def test_a_published_file_is_read_and_written_back_unchanged(vocab_dir, tmp_path):
    source = vocab_dir / "p50k_base.tiktoken"
    ranks = load.load_tiktoken_bpe(source)
    assert ranks == tiktoken.get_encoding("p50k_base")._mergeable_ranks
    load.dump_tiktoken_bpe(dict(reversed(ranks.items())), tmp_path / "new" / "copy")
    assert (tmp_path / "new" / "copy").read_bytes() == source.read_bytes()


def test_an_edited_file_is_read_afresh(ranks_file):
    assert load.load_tiktoken_bpe(str(ranks_file)) == {b"x": 0, b"y": 1, b"xy": 2}
    ranks_file.write_bytes(b"eg== 7\n")
    assert load.load_tiktoken_bpe(str(ranks_file)) == {b"z": 7}


@pytest.mark.parametrize("start, line_end", [(b"", b"\r\n"), (b"\xef\xbb\xbf", b"\n")])
def test_a_file_saved_on_windows_is_read_but_fails_the_originals_hash(ranks_file, start, line_end):
    original = hashlib.sha256(ranks_file.read_bytes()).hexdigest()
    ranks = load.load_tiktoken_bpe(ranks_file, original.upper())
    ranks_file.write_bytes(start + ranks_file.read_bytes().replace(b"\n", line_end))
    assert load.load_tiktoken_bpe(ranks_file) == ranks
    with pytest.raises(ValueError, match="CRLF line ends or a byte-order mark"):
        load.load_tiktoken_bpe(ranks_file, original)


def test_a_bad_line_is_reported_with_its_file(ranks_file):
    ranks_file.write_bytes(b"eA== 0\nnonsense\n")
    with pytest.raises(ValueError, match=r"ranks\.tiktoken.*line 2"):
        load.load_tiktoken_bpe(ranks_file)


def test_a_missing_file_is_not_found(tmp_path):
    with pytest.raises(FileNotFoundError):
        load.read_file_cached(tmp_path / "missing")


def test_a_file_over_the_limit_is_refused(ranks_file, monkeypatch):
    monkeypatch.setattr(storage, "FILE_BYTES", 10)
    with pytest.raises(ValueError, match="limit of 10 bytes"):
        load.read_file(ranks_file)


@pytest.mark.posix
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(ranks_file):
    code = """
        import resource, sys, tokenwerk.load
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            tokenwerk.load.dump_tiktoken_bpe({b"x" * 1000: 0}, sys.argv[1])
        except OSError as error:
            print(error.errno)
    """
    old = ranks_file.read_bytes()
    assert run_python(code, ranks_file, PYTHONDONTWRITEBYTECODE=1) == str(errno.EFBIG)
    assert list(ranks_file.parent.iterdir()) == [ranks_file]
    assert ranks_file.read_bytes() == old


@pytest.mark.posix
def test_a_link_or_a_pipe_is_written_through(ranks_file, tmp_path):
    (tmp_path / "link").symlink_to(ranks_file)
    load.dump_tiktoken_bpe({b"x": 7}, tmp_path / "link")
    assert ranks_file.read_bytes() == b"eA== 7\n"
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        load.dump_tiktoken_bpe({b"x": 7}, tmp_path / "pipe")
        assert reader.read() == b"eA== 7\n"


def test_a_cloud_url_without_blobfile_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "blobfile", None)
    with pytest.raises(ImportError, match="pip install blobfile"):
        load.read_file("gs://bucket/ranks")


def test_gpt2s_pair_of_files_gives_tiktokens_ranks(vocab_dir):
    ranks = load.data_gym_to_mergeable_bpe_ranks(vocab_dir / "vocab.bpe", vocab_dir / "encoder.json")
    assert list(ranks.items()) == list(tiktoken.get_encoding("gpt2")._mergeable_ranks.items())


def test_single_bytes_may_be_reordered_only_on_request(vocab_dir, tmp_path):
    ids = json.loads((vocab_dir / "encoder.json").read_bytes())
    (tmp_path / "ids.json").write_text(json.dumps(ids | {"a": ids["b"], "b": ids["a"]}))
    files = str(vocab_dir / "vocab.bpe"), str(tmp_path / "ids.json")
    with pytest.raises(AssertionError, match="do not follow the merges"):
        load.data_gym_to_mergeable_bpe_ranks(*files)
    expected = tiktoken.load.data_gym_to_mergeable_bpe_ranks(*files, clobber_one_byte_tokens=True)
    assert load.data_gym_to_mergeable_bpe_ranks(*files, clobber_one_byte_tokens=True) == expected
