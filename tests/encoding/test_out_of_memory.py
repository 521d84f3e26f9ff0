"""When memory runs out, a call gives its usual result or raises `MemoryError`, and the process goes on."""

import pytest

from interpreters import caps, run_python

pytestmark = pytest.mark.linux

PRELUDE = """
import os, pickle, random, signal, sys, traceback, numpy, tokenwerk
gpt2, o200k = map(tokenwerk.get_encoding, ["gpt2", "o200k_base"])
gpt2.encode("takes the buffers that a short text needs")
LETTERS = bytes(b"abcdefghijklmnopqrstuvwxyz    "[byte % 30] for byte in range(256))

def words(size):
    return random.Random(0).randbytes(size).translate(LETTERS).decode()

def outcome(cap, call):
    '''What becomes of the call in a child under the cap.'''
    if os.fork() == 0:
        signal.alarm(120)
        try:
            exec(cap, {})
            try:
                status = 0 if eval(call) else 3
            except MemoryError:
                status = 1
            assert gpt2.encode("Hello world") == [15496, 995]
        except BaseException:
            status = 2
            traceback.print_exc()
        os._exit(status)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    return {0: "result", 1: "MemoryError", 2: "other-error", 3: "other-result"}.get(status, f"signal{status}")
"""


def outcomes(setup, calls, megabytes, *arguments):
    """For each call, its outcome with each amount of memory to spare. A call that works must give a true value."""
    limits = [caps("AS", spare, seconds=60) for spare in megabytes]
    code = f"{PRELUDE}\n{setup}\nfor call in {calls}: print(*(outcome(cap, call) for cap in {limits}), flush=True)"
    lines = run_python(code, *arguments, OPENBLAS_NUM_THREADS=1).splitlines()
    return dict(zip(calls, map(str.split, lines), strict=True))


def test_results_that_cannot_fit_raise():
    setup = """
import pyarrow
text, texts, ids = "hello world. " * 2_400_000, ["a b"] * 3_000_000, [1000] * 10_000_000
column, varied, run, longer = pyarrow.array(texts), words(8 << 20), "a" * 500_000, text * 3
"""
    calls = [
        "gpt2.chunks(text, 8)",
        "gpt2.encode_batch(texts)",
        "gpt2.encode_batch(iter(texts), num_threads=1)",
        "gpt2.encode_flat(texts)",
        "gpt2.count_batch(texts)",
        "gpt2.encode_arrow(column)",
        "gpt2.prepare(texts, texts)",
        "gpt2.encode(longer)",
        "gpt2.tokens(text)",
        "gpt2.truncate(text, 6_000_000, 'both', marker='...')",
        "gpt2.decode(ids)",
        "gpt2.merge_steps(varied[:1_000_000])",
        "gpt2.merge_steps(run)",
        "tokenwerk.train([varied], 30_000)",
    ]
    assert outcomes(setup, calls, [2, 40]) == {call: ["MemoryError"] * 2 for call in calls}


def test_work_on_a_whole_vocabulary_gives_its_result_or_raises(tmp_path):
    setup = """
own = tokenwerk.Tokenizer("own", gpt2._engine)
stored, ranks, path = pickle.dumps(own), gpt2._engine.ranks(), sys.argv[1]
own.save(path)
"""
    calls = [
        "pickle.dumps(own) == stored",
        "pickle.loads(stored).n_vocab == 50257",
        "tokenwerk.get_tokenizer(path).n_vocab == 50257",
        "tokenwerk.get_encoding('p50k_base').n_vocab == 50281",
        "tokenwerk.Encoding('own', pat_str='.', mergeable_ranks=ranks, special_tokens={}).n_vocab == 50256",
        "len(own.get_vocab()) == 50257",
        "len(gpt2.token_byte_values()) == 50256",
        "own.save(path) is None",
        "own.save(path + '.tiktoken') is None",
    ]
    for call, seen in outcomes(setup, calls, [0, 4, 16, 400], tmp_path / "tokenizer.json").items():
        assert set(seen) <= {"result", "MemoryError"} and seen[-1] == "result", (call, seen)


def test_a_fingerprint_is_never_another_value():
    call = "o200k.fingerprint == 'v1:d187263a57af4bece33bf750b12aaeaa4e0bb8a18970d53c2ac99acadfaa57c0'"
    seen = outcomes("", [call], [4, 12, 16, 20, 24, 200])[call]
    assert set(seen) == {"result", "MemoryError"}, seen


def test_a_batch_does_without_the_threads_that_there_is_no_memory_for():
    call = "gpt2.count_batch(texts, num_threads=4) == [2000] * 40"
    seen = outcomes("texts = [' hello world' * 1000] * 40", [call], [0, 1, 2, 3, 4, 6, 9, 12])[call]
    assert set(seen) <= {"result", "MemoryError"} and seen[-3:] == ["result"] * 3, seen


def test_a_first_call_with_nothing_to_spare_needs_no_more_stack():
    code = f"""
import tokenwerk
gpt2 = tokenwerk.get_encoding("gpt2")
{caps("AS", 0, seconds=60)}
try:
    print(gpt2.encode("Hello world"))
except MemoryError:
    print("MemoryError")
"""
    assert run_python(code) in ("[15496, 995]", "MemoryError")
