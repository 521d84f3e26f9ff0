"""A run that is cut short resumes to the same bytes, and no run harms what is not its own."""

import errno
import gzip
import os
import resource
import signal
import sys
from pathlib import Path

import pytest

from corpora import contents, expected, ids, in_child, json_lines, save, texts, zero
from tokenwerk.corpus import pack, read

SHARD_BYTES = 40_000


@pytest.fixture
def source(tmp_path):
    save(tmp_path / "in/a.jsonl", json_lines(texts(700)))
    save(tmp_path / "in/b.jsonl.gz", gzip.compress(json_lines(texts(700, seed=1))))
    save(tmp_path / "in/c.txt", "word " * 40_000)
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def pack_small(source, out, tokenizer="gpt2", **options):
    return pack(source, out, tokenizer, **{"shard_bytes": SHARD_BYTES, **options})


def interrupt(source, out, **options):
    def stop_at_half(done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pack_small(source, out, progress=stop_at_half, **options)


def finished_files(out):
    """The identity of each file of the shards that have a receipt."""
    shards = [receipt.stem for receipt in (out / "pack.unfinished").glob("shard-*.json")]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for name in shards for path in out.glob(f"{name}.*")}


def assert_resumes(source, out):
    with pytest.raises(ValueError, match="unfinished"):
        read(out)
    finished = finished_files(out)
    pack_small(source, out)
    assert contents(out) == contents(pack_small(source, out.with_name("whole")).folder)
    assert {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in finished} == finished
    return len(finished) // 3


# The job is put in place first, then three files and a receipt for each of seven shards, and then the manifest.
@pytest.mark.parametrize("renames", [0, 1, 7, 8, 9, 17, 22, 29])
def test_a_killed_run_resumes_and_redoes_only_unfinished_shards(source, out, renames):
    allowed = iter(range(renames))

    def kill_before_a_rename(event, arguments):
        if event == "os.rename" and str(arguments[1]).startswith(str(out)) and next(allowed, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(lambda: sys.addaudithook(kill_before_a_rename) or pack_small(source, out)) == -signal.SIGKILL
    assert assert_resumes(source, out) == max(0, renames - 1) // 4


def test_a_run_resumes_after_the_disk_has_refused_a_write(source, out):
    error = in_child(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000)) or pack_small(source, out))
    assert error.errno == errno.EFBIG
    assert not list(out.glob("*/*.draft"))
    assert assert_resumes(source, out) == 6


@pytest.mark.parametrize("threads", [1, 12])
def test_a_run_resumes_after_ctrl_c(source, out, threads):
    interrupt(source, out, threads=threads)
    assert_resumes(source, out)


def test_a_run_resumes_megabytes_into_a_compressed_file(tmp_path, out):
    lines = b"".join(b'{"text": "%d", "more": "%b"}\n' % (n, b"x" * 100_000) for n in range(80))
    path, options = save(tmp_path / "a.jsonl.gz", gzip.compress(lines + b"bad", 1)), {"shard_bytes": 2_500_000}
    with pytest.raises(ValueError, match="line 81"):
        pack(path, out, "gpt2", **options)
    assert len(finished_files(out)) == 3 * 3
    corpus = pack(path, out, "gpt2", skip_bad=True, **options)
    assert (ids(corpus), corpus.source(79).record) == (expected(map(str, range(80))), 80)


def test_a_finished_shard_that_was_lost_is_made_again(source, out):
    interrupt(source, out)
    (out / "shard-000001-0000.ids.npy").unlink()
    (out / "shard-000003-0000.offsets.npy").write_bytes(b"")
    assert contents(pack_small(source, out).folder) == contents(pack_small(source, out.with_name("whole")).folder)


@pytest.mark.parametrize("array", ["ids", "offsets", "records"])
def test_a_finished_shard_that_was_damaged_is_made_again(source, out, array):
    interrupt(source, out, threads=1)
    zero(out / f"shard-000001-0000.{array}.npy")
    assert contents(pack_small(source, out).folder) == contents(pack_small(source, out.with_name("whole")).folder)


def test_a_finished_corpus_that_was_damaged_is_refused(source, out):
    pack_small(source, out)
    zero(out / "shard-000001-0000.ids.npy")
    with pytest.raises(ValueError, match=r"000001-0000\.ids\.npy' has the wrong checksum"):
        pack_small(source, out)
    pack_small(source, out, overwrite=True).verify()


def refuse(monkeypatch, methods, is_held):
    """Makes these methods of a path fail as they do on Windows for a file that is in use."""

    def guard(method):
        def guarded(path, *arguments, **options):
            if path.exists() and is_held(path):
                raise PermissionError(errno.EACCES, "The file is in use", str(path))
            return method(path, *arguments, **options)

        return guarded

    for name in methods:
        monkeypatch.setattr(Path, name, guard(getattr(Path, name)))


def test_overwriting_loses_nothing_if_a_file_is_held_by_another_program(source, out, monkeypatch):
    before = contents(pack_small(source, out).folder)
    refuse(monkeypatch, ["unlink", "replace"], lambda path: path.name == "shard-000002-0000.ids.npy")
    with pytest.raises(PermissionError, match="nothing was overwritten"):
        pack_small(source, out, overwrite=True, eos=0)
    assert contents(out) == before


def test_overwriting_works_if_a_mapped_file_can_be_moved_but_not_deleted(source, out, monkeypatch):
    pack_small(source, out)
    with open(out / "shard-000002-0000.ids.npy") as held:
        refuse(monkeypatch, ["unlink"], lambda path: os.path.samestat(path.stat(), os.fstat(held.fileno())))
        pack_small(source, out, overwrite=True, eos=0)
    assert contents(out) == contents(pack_small(source, out.with_name("new"), eos=0).folder)


def test_a_finished_corpus_is_left_as_it_is(source, out):
    pack_small(source, out)
    times = {path: path.stat().st_mtime_ns for path in out.iterdir()}
    assert len(pack_small(source, out, threads=1)) == 1401
    assert {path: path.stat().st_mtime_ns for path in out.iterdir()} == times


def edit_in_place(path):
    path.write_bytes(path.read_bytes().replace(b"word", b"ward"))
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**9))


@pytest.mark.parametrize("first_run", [interrupt, pack_small])
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda source: edit_in_place(source / "c.txt"), {}, r"c\.txt' has changed"),
        (lambda source: save(source / "d.txt", "d"), {}, r"inputs differs at .*d\.txt"),
        (lambda source: (source / "c.txt").unlink(), {}, r"inputs differs at .*c\.txt"),
        (None, {"tokenizer": "cl100k_base"}, "the tokenizer was 'gpt2'"),
        (None, {"eos": 50256}, "eos_id was None and is now 50256"),
        (None, {"separator": "\n"}, "separator was None"),
        (None, {"shard_bytes": 50_000}, "shard_bytes was 40000"),
    ],
)
def test_a_change_is_refused_unless_the_run_may_overwrite(source, out, first_run, change, options, message):
    first_run(source, out)
    if change:
        change(source)
    before = contents(out)
    with pytest.raises(ValueError, match=message):
        pack_small(source, out, **options)
    assert contents(out) == before
    save(out / "notes.txt", "mine")
    pack_small(source, out, overwrite=True, **options)
    assert contents(out) == {
        **contents(pack_small(source, out.with_name("new"), **options).folder),
        "notes.txt": b"mine",
    }


def test_an_input_that_changes_during_the_run_is_noticed(source, out):
    with pytest.raises(ValueError, match=r"c\.txt' changed while"):
        pack_small(source, out, progress=lambda done, total: done or edit_in_place(source / "c.txt"))


def test_a_run_that_finished_nothing_does_not_hold_the_folder_to_its_options(tmp_path, out):
    path = save(tmp_path / "a.jsonl", json_lines(["a"], "body"))
    with pytest.raises(ValueError, match="no field"):
        pack(path, out, "gpt2")
    assert ids(pack(path, out, "gpt2", field="body")) == expected(["a"])


def test_a_run_that_a_bad_record_stopped_goes_on_when_told_to_skip(source, out):
    save(source / "d.jsonl", "bad")
    with pytest.raises(ValueError, match="skip_bad=True"):
        pack_small(source, out)
    finished = finished_files(out)
    assert len(pack_small(source, out, skip_bad=True).skipped) == 1
    assert finished and all(path.stat().st_mtime_ns == time for path, (_, time) in finished.items())


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "shard-000000-0000.ids.npy", "sub/a"])
def test_a_folder_that_is_not_a_corpus_is_never_touched(source, out, name):
    save(out / name, "{}")
    before = contents(out)
    with pytest.raises(FileExistsError, match="Not a packed corpus"):
        pack_small(source, out, overwrite=True)
    assert contents(out) == before


def test_a_second_run_into_the_same_folder_is_refused(source, out):
    refusals = []

    def try_another(done, total):
        if not refusals:
            with pytest.raises(FileExistsError) as refusal:
                pack_small(source, out, overwrite=True)
            refusals.append(refusal)

    assert len(pack_small(source, out, progress=try_another)) == 1401
    assert refusals[0].match("Another run")
