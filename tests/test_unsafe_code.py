"""A small case for each `unsafe` block in Rust, quick enough to run under valgrind. docs/development.md says how."""

import ctypes
import gc
import json
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import tokenwerk
from interpreters import run_python

# Each of Python's forms of a string, at lengths on both sides of a vector's, and with a lone surrogate.
TEXTS = [unit * count for unit in ("ab ", "é ", "中文", "🦊x", "\ud83e") for count in (0, 1, 7, 8, 9, 33, 3000)]

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gets this advice")
# The kernel flags memory that was advised, whether or not it has huge pages to give.
ADVISED = """
import pathlib, re, tokenwerk

def advised():
    mappings = re.findall(r"(?ms)^Size: +(\\d+) kB.*?^VmFlags:(.*?)$", pathlib.Path("/proc/self/smaps").read_text())
    return sum(int(size) << 10 for size, flags in mappings if "hg" in flags.split())

ranks = {bytes([byte]): byte for byte in range(256)}
tok = tokenwerk.Encoding("bytes", pat_str=r"\\S+|\\s", mergeable_ranks=ranks, special_tokens={})
"""


@pytest.fixture(scope="module")
def tok():
    """Every byte is its own ID, so UTF-8 is the oracle. The special token's ID is beyond the table of shared ints."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    return tokenwerk.Encoding("bytes", pat_str=r"\S+|\s", mergeable_ranks=ranks, special_tokens={"<x>": 2**32 - 2})


def ids_of(text):
    return list(text.replace("\ud83e", "\ufffd").encode())


def test_strings_are_read_in_place_and_lists_are_filled_from_shared_ints(tok):
    assert tok.encode_batch(TEXTS, num_threads=2) == [tok.encode(text) for text in TEXTS] == list(map(ids_of, TEXTS))
    assert tok.encode("a<x>", allowed_special="all") == [97, 2**32 - 2]


def test_a_batch_leaves_the_garbage_collector_as_it_was(tok):
    for switch in (gc.disable, gc.enable):
        switch()
        assert tok.encode_batch(["ab"] * 2000) == [[97, 98]] * 2000
        assert gc.isenabled() == (switch is gc.enable)


def test_lists_outlive_their_tokenizer():
    tok = tokenwerk.train(["lernen lernt gelernt"], vocab_size=259)
    ids, copy = tok.encode("lernen lernt"), pickle.loads(pickle.dumps(tok))
    del tok
    gc.collect()
    assert copy.decode(ids) == "lernen lernt"


@pytest.mark.parametrize("container", [list, tuple, np.array])
def test_ids_are_read_in_place_and_strings_are_made_from_wide_units(tok, container):
    for ids in filter(None, map(ids_of, TEXTS)):
        assert tok.decode(container(ids)) == bytes(ids).decode()
    assert tok.decode(container([0, 2**32 - 2, True])) == "\0<x>\1"
    with pytest.raises(OverflowError):
        tok.decode(container([97, -1]))


@on_linux
def test_the_caches_grow_onto_huge_pages():
    code = """
tokenwerk.set_cache_limits(across_calls=True)
before = advised()
for start in range(0, 200_000, 1000):
    text = " ".join(f"{number:06x}" for number in range(start, start + 1000))
    assert tok.encode(text) == list(text.encode())
print(before, advised())
"""
    before, after = map(int, run_python(ADVISED + code).split())
    assert after >= before + (2 << 20)


@on_linux
def test_a_large_result_is_on_huge_pages_and_the_advice_ends_with_it():
    code = """
tokenwerk.set_cache_limits(total=0)
tok.encode_to_numpy("imports NumPy")
bytes(24 << 20)  # Once malloc has freed so much, it serves smaller requests from the heap that it keeps.
before, text = advised(), "ab " * 340_000
for _ in range(3):
    ids = tok.encode_to_numpy(text)
    assert ids.astype("uint8").tobytes() == text.encode() and advised() >= before + ids.nbytes
    del ids
print(advised() - before)
"""
    assert run_python(ADVISED + code) == "0"


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_arrow_columns_are_borrowed_and_lent(tok, kind):
    rows = [None, *(text for text in TEXTS if "\ud83e" not in text), None]
    column, expected = pa.array(rows, kind), [None if text is None else ids_of(text) for text in rows]
    assert tok.encode_arrow(column[3:]).to_pylist() == expected[3:]
    assert tok.encode_arrow(pa.chunked_array([column[:9], column[9:]])).to_pylist() == expected
    assert tok.count_arrow(column[:3]).to_pylist() == [None, 0, 3]


def test_an_arrow_stream_that_fails_gives_its_reason(tok):
    reason = ctypes.create_string_buffer(b"the disk is gone")
    fail = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: 5)
    explain = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda _: ctypes.addressof(reason))
    release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
    stream = (ctypes.c_void_p * 5)(*(ctypes.cast(call, ctypes.c_void_p) for call in (fail, fail, explain, release)))
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    name = b"arrow_array_stream"

    class Failing:
        def __arrow_c_stream__(self, requested_schema=None):
            return signature(("PyCapsule_New", ctypes.pythonapi))(stream, name, None)

    with pytest.raises(ValueError, match="failed with code 5: the disk is gone"):
        tok.count_arrow(Failing())


@on_linux
def test_a_large_shard_is_written_back_early(tmp_path):
    # Nothing else shows that the system was asked, so a library that is loaded first reports each call.
    spy = """
        #include <stdio.h>
        #include <sys/stat.h>
        int sync_file_range(int file, long long start, long long size, unsigned flags) {
            struct stat status;
            return fstat(file, &status) || dprintf(1, "%lld\\n", (long long) status.st_size) < 0;
        }
    """
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "spy.so", "-xc", "-"], input=spy.encode(), check=True)
    (tmp_path / "large.jsonl").write_text(json.dumps({"text": "ab " * 800_000}))
    code = """
        import sys, tokenwerk
        ranks = {bytes([byte]): byte for byte in range(256)}
        tok = tokenwerk.Encoding("bytes", pat_str=r"\\S+|\\s", mergeable_ranks=ranks, special_tokens={"<x>": 1 << 20})
        ids = tokenwerk.corpus.pack(sys.argv[1], sys.argv[2], tok, eos="<x>")[0]
        assert ids[:-1].astype("uint8").tobytes() == b"ab " * 800_000
        print(ids.nbytes)
    """
    output = run_python(code, tmp_path / "large.jsonl", tmp_path / "packed", LD_PRELOAD=tmp_path / "spy.so")
    size_at_write_back, final_size = map(int, output.split())
    assert 8 << 20 <= size_at_write_back < final_size
