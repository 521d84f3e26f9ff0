"""Exports hold the corpus, as naive readers of each format find it, and are written whole or not at all."""

import json
import os
import shutil
import signal
import struct
import subprocess
import sys
from itertools import chain, count
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import tokenwerk
from corpora import END, TEMPLATE, chat_lines, chats, contents, expected, ids, in_child, json_lines, save, texts, zero
from interpreters import run_python
from tokenwerk.corpus import _export, pack, read

FORMATS = ["megatron", "flat", "parquet"]


def read_megatron(prefix):
    """The code of the type, and the documents."""
    index, data = Path(f"{prefix}.idx").read_bytes(), Path(f"{prefix}.bin").read_bytes()
    assert index[:17] == b"MMIDIDX\x00\x00\x01" + bytes(7)
    code, sequences, boundaries = struct.unpack("<BQQ", index[17:34])
    numbers = struct.unpack(f"<{sequences}i{sequences}q{boundaries}q", index[34:])
    lengths, places = numbers[:sequences], numbers[sequences : 2 * sequences]
    assert numbers[2 * sequences :] == tuple(range(sequences + 1))
    kind = {1: "B", 4: "i", 8: "H"}[code]
    assert len(data) == sum(lengths) * struct.calcsize(kind)
    return code, [list(struct.unpack_from(f"<{n}{kind}", data, at)) for n, at in zip(lengths, places, strict=True)]


def packed(home, documents, tok="gpt2", **options):
    return pack(save(home / "a.jsonl", json_lines(documents)), home / "packed", tok, **{"eos": END, **options})


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return packed(tmp_path_factory.mktemp("texts"), texts(50), shard_bytes=3000)


@pytest.fixture(scope="module")
def chat_corpus(tmp_path_factory):
    path = save(tmp_path_factory.mktemp("chats") / "a.jsonl", chat_lines(chats(30)))
    return pack(path, path.with_name("packed"), "gpt2", chat=True, chat_template=TEMPLATE, shard_bytes=5000)


@pytest.fixture(params=[64, 1 << 20])
def any_block(request, monkeypatch):
    monkeypatch.setattr(_export, "_BLOCK", request.param)


@pytest.mark.parametrize(("name", "dtype", "code"), [("gpt2", "<u2", 8), ("cl100k_base", "<u4", 4)])
def test_each_format_holds_the_documents(tmp_path, any_block, load, name, dtype, code):
    corpus = packed(tmp_path, texts(100), name, shard_bytes=4000)
    documents = [[*each, load(name).eot_token] for each in expected(texts(100), name)]
    assert corpus.export(tmp_path / "new/v1.2", "megatron") == [tmp_path / "new/v1.2.bin", tmp_path / "new/v1.2.idx"]
    assert read_megatron(tmp_path / "new/v1.2") == (code, documents)
    assert corpus.export(tmp_path / "train.bin", format="flat") == [tmp_path / "train.bin"]
    assert np.fromfile(tmp_path / "train.bin", dtype).tolist() == list(chain(*documents))
    corpus.export(tmp_path / "train.parquet", "parquet")
    assert pq.read_table(tmp_path / "train.parquet").to_pydict() == {"input_ids": documents}


def test_each_format_holds_the_masks_of_chats(tmp_path, any_block, chat_corpus):
    documents, masks = ids(chat_corpus), [chat_corpus.mask(n).tolist() for n in range(30)]
    names = [path.name for path in chat_corpus.export(tmp_path / "m.bin", "megatron")]
    assert names == ["m.bin", "m.idx", "m.mask.bin", "m.mask.idx"]
    assert (read_megatron(tmp_path / "m"), read_megatron(tmp_path / "m.mask")) == ((8, documents), (1, masks))
    assert [path.name for path in chat_corpus.export(tmp_path / "f.bin", "flat")] == ["f.bin", "f.mask.bin"]
    assert list((tmp_path / "f.mask.bin").read_bytes()) == list(chain(*masks))
    assert np.fromfile(tmp_path / "f.bin", "<u2").tolist() == list(chain(*documents))
    chat_corpus.export(tmp_path / "p", "parquet")
    assert pq.read_table(tmp_path / "p").to_pydict() == {"input_ids": documents, "assistant_masks": masks}


def test_a_corpus_of_version_1_is_exported(tmp_path):
    corpus = read(Path(__file__).with_name("version-1") / "finished")
    corpus.export(tmp_path / "m", "megatron")
    assert read_megatron(tmp_path / "m")[1] == ids(corpus)
    assert list(chain(*corpus.windows(1))) == list(chain(*corpus))


def test_only_a_flat_file_needs_a_token_between_documents(tmp_path):
    corpus = packed(tmp_path, ["", "a", "", "b c", ""], eos=None, shard_bytes=1)
    with pytest.raises(ValueError, match="Pack it again with eos="):
        corpus.export(tmp_path / "out/f", "flat")
    assert not (tmp_path / "out").exists()
    corpus.export(tmp_path / "m", "megatron")
    corpus.export(tmp_path / "p", "parquet")
    assert read_megatron(tmp_path / "m")[1] == pq.read_table(tmp_path / "p")["input_ids"].to_pylist() == ids(corpus)


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_an_id_that_int32_cannot_hold_is_refused(tmp_path, format):
    ranks = {bytes([byte]): byte for byte in range(256)}
    tok = tokenwerk.Encoding("bytes", pat_str=r"\S+|\s", mergeable_ranks=ranks, special_tokens={END: 2**31})
    with pytest.raises(tokenwerk.LimitError, match="an ID is 2,147,483,648"):
        packed(tmp_path, ["a"], tok).export(tmp_path / "out/x", format)
    assert contents(tmp_path / "out") == {}


def test_what_cannot_be_exported_is_refused(tmp_path, corpus):
    with pytest.raises(ValueError, match="has no tokens"):
        packed(tmp_path, []).export(tmp_path / "x", "megatron")
    with pytest.raises(ValueError, match="pass one of megatron, flat, parquet"):
        corpus.export(tmp_path / "x", "npy")
    with pytest.raises(ValueError, match='pass format="parquet"'):
        corpus.export(tmp_path / "x.parquet")
    with pytest.raises(ValueError, match="names no file"):
        corpus.export(f"{tmp_path}/", "megatron")
    with pytest.raises(FileExistsError, match="Not a regular file"):
        corpus.export(tmp_path, "parquet", overwrite=True)
    for name in ("manifest.json", "shard-000000-0000.ids.npy"):
        with pytest.raises(ValueError, match="belongs to the corpus itself"):
            corpus.export(corpus.folder / name, "flat", overwrite=True)


@pytest.mark.parametrize(
    ("format", "taken"), [("megatron", "x.idx"), ("megatron", "x.mask.bin"), ("flat", "x.idx"), ("parquet", "x.bin")]
)
def test_no_file_is_overwritten_unasked(tmp_path, corpus, format, taken):
    save(tmp_path / taken, "mine")
    with pytest.raises(FileExistsError, match="or set overwrite"):
        corpus.export(tmp_path / "x.bin", format)
    assert contents(tmp_path) == {taken: b"mine"}


@pytest.mark.parametrize(("format", "left"), [("megatron", {"x.bin", "x.idx"}), ("flat", {"x.bin"})])
def test_overwriting_leaves_no_index_or_mask_of_the_earlier_export(tmp_path, corpus, chat_corpus, format, left):
    chat_corpus.export(tmp_path / "x", "megatron")
    corpus.export(tmp_path / "x.bin", format, overwrite=True)
    assert set(contents(tmp_path)) == left
    assert np.fromfile(tmp_path / "x.bin", "<u2").tolist() == list(chain(*corpus))


@pytest.mark.posix
def test_a_link_stays_a_link_and_a_mode_stays(tmp_path, corpus):
    save(tmp_path / "disk/real", "old").chmod(0o640)
    (tmp_path / "x").symlink_to("disk/real")
    corpus.export(tmp_path / "x", "flat", overwrite=True)
    status = (tmp_path / "disk/real").stat()
    assert (tmp_path / "x").is_symlink() and (status.st_size, status.st_mode & 0o777) == (2 * corpus.tokens, 0o640)


@pytest.mark.parametrize(
    ("format", "array"),
    [*((format, array) for format in FORMATS for array in ("ids", "mask")), ("megatron", "offsets")],
)
def test_damage_is_never_exported(tmp_path, chat_corpus, format, array):
    folder = shutil.copytree(chat_corpus.folder, tmp_path / "copy")
    zero(folder / f"{chat_corpus.shards[-1].name}.{array}.npy")
    with pytest.raises(ValueError, match="wrong checksum"):
        read(folder, verify=False).export(tmp_path / "out/x", format)
    assert contents(tmp_path / "out") == {}


@pytest.mark.posix
@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_old_and_new_files_are_never_mixed_wherever_an_export_is_stopped(tmp_path, corpus, chat_corpus, sent):
    chat_corpus.export(tmp_path / "old/x", "megatron")
    corpus.export(tmp_path / "new/x", "megatron")
    old, new = contents(tmp_path / "old"), contents(tmp_path / "new")
    for step in count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(step))

        def work(step=step, folder=folder):
            steps = count()

            def stop(event, arguments):
                is_step = event == "os.rename" or (event == "open" and str(arguments[0]).endswith(".npy"))
                if is_step and next(steps) == step:
                    signal.raise_signal(getattr(signal, sent))

            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.addaudithook(stop)
            try:
                return bool(corpus.export(folder / "x", "megatron", overwrite=True))
            except KeyboardInterrupt:
                return False

        if in_child(work) is True:
            break
        seen = {name: data for name, data in contents(folder).items() if not name.startswith(".")}
        assert seen.items() <= old.items() or seen.items() <= new.items()
        assert "x.idx" not in seen or seen in (old, new)
        assert sent == "SIGKILL" or contents(folder) == old
    assert step > 10 and contents(folder) == new


@pytest.mark.linux
@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_leaves_the_earlier_export(tmp_path, corpus, chat_corpus, format):
    corpus.export(tmp_path / "x", format)
    before = contents(tmp_path)

    def work():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        chat_corpus.export(tmp_path / "x", format, overwrite=True)

    assert "File too large" in str(in_child(work))
    assert contents(tmp_path) == before


@pytest.mark.linux
def test_memory_stays_flat_for_ten_times_the_corpus(tmp_path):
    code = """
        import pathlib, sys, tokenwerk.corpus
        tokenwerk.corpus._export._BLOCK >>= 4
        for format in "megatron", "flat", "parquet":
            tokenwerk.corpus.read(sys.argv[1]).export(f"{sys.argv[1]}-{format}", format)
        print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    """
    folders = [packed(tmp_path / str(n), ["a" + " a" * 999] * 1000 * n).folder for n in (1, 10)]
    small, large = (int(run_python(code, folder)) << 10 for folder in folders)
    # The IDs grow by 18 MB.
    assert large - small < 9_000_000


def command(*words, cwd):
    done = subprocess.run([sys.executable, "-m", "tokenwerk", *words], cwd=cwd, capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout.strip(), done.stderr.strip()


def test_the_commands_lead_from_chats_to_an_export(tmp_path, load):
    save(tmp_path / "a.jsonl", chat_lines(chats(3)))
    save(tmp_path / "own.jinja", "\ufeff{{ strftime_now('%Y') }}{{ mood }}" + TEMPLATE.replace("\n", "\r\n"))
    packing = "pack", "a.jsonl", "-t", "gpt2", "-o", "shards", "--chat", "--chat-template"
    assert "does not exist" in command(*packing, "lost.jinja", cwd=tmp_path)[2]
    settings = "--chat-template-kwargs", '{"mood": "calm"}', "--date", "1999-12-31"
    assert command(*packing, "own.jinja", *settings, cwd=tmp_path)[0] == 0
    corpus = read(tmp_path / "shards")
    assert load("gpt2").decode(corpus[0]).startswith("1999calmuser:\n")
    exporting = "export", "shards", "--format", "flat", "-o", "x.bin"
    status, printed, remarks = command(*exporting, cwd=tmp_path)
    assert (status, printed) == (0, f"wrote x.bin, x.mask.bin: 3 documents, {corpus.tokens:,} tokens as uint16")
    assert "masks are in files of their own" in remarks
    assert command(*exporting, cwd=tmp_path)[0] == 2
    printed = json.loads(command(*exporting, "--overwrite", "--json", cwd=tmp_path)[1])
    assert printed["files"] == ["x.bin", "x.mask.bin"] and printed["tokens"] * 2 == os.path.getsize(tmp_path / "x.bin")
