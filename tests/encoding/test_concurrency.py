"""Threads, forks and signals."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tokenwerk
from interpreters import run_python


@pytest.mark.parametrize("name", ["o200k_base", "bert", "t5"])
def test_sixteen_threads_get_the_ids_that_one_gets(load, name):
    rng = random.Random(name)
    texts = ["".join(rng.choices("etaoinshr   ,\nÜß東京🦊12", k=rng.choice([5, 200, 5000]))) for _ in range(60)]
    alone = load(name)
    expected = [alone.encode(text) for text in texts]
    decoded = alone.decode_batch(expected)
    # A new engine, so that the threads also race for whatever it builds on first use.
    shared = tokenwerk.Tokenizer(name, alone._engine.from_bytes(alone._engine.to_bytes()))
    start = threading.Barrier(16, timeout=60)

    def work(seed):
        start.wait()
        for i in random.Random(seed).sample(range(len(texts)), len(texts)):
            assert shared.encode(texts[i], disallowed_special=[f"<{seed} {i}>"]) == expected[i]
            assert shared.count(texts[i]) == len(expected[i])
            assert shared.decode(expected[i]) == decoded[i]
        assert shared.encode_batch(texts) == expected

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))


def test_other_threads_run_while_a_long_text_is_encoded():
    # With so long a switch interval, the main thread can run only where the worker gives up the GIL.
    code = """
        import random, sys, threading, tokenwerk
        encoding, text = tokenwerk.get_encoding("gpt2"), random.randbytes(1 << 20).hex()
        sys.setswitchinterval(1000)
        for method in (encoding.encode, encoding.count):
            results = []
            worker = threading.Thread(target=lambda: results.extend(method(text) for _ in range(5)))
            worker.start()
            print(len(results) < 5)
            worker.join()
    """
    assert run_python(code).split() == ["True", "True"]


@pytest.mark.posix
def test_a_child_forked_while_threads_encode_works():
    code = """
        import os, random, signal, threading, tokenwerk
        encoding = tokenwerk.get_encoding("cl100k_base")
        texts = [random.randbytes(2000).hex(" ", 3) for _ in range(40)]
        expected, done = encoding.encode_batch(texts), threading.Event()

        def keep_busy(call):
            while not done.is_set():
                call([random.randbytes(20_000).hex(" ", 3) for _ in range(8)])

        calls = [encoding.encode_batch, encoding.count_batch, lambda texts: list(map(encoding.encode, texts))]
        threads = [threading.Thread(target=keep_busy, args=[call]) for call in calls]
        for thread in threads:
            thread.start()
        statuses = set()
        for _ in range(20):
            if os.fork() == 0:
                signal.alarm(60)
                same = encoding.encode_batch(texts, num_threads=2) == list(map(encoding.encode, texts)) == expected
                os._exit(0 if same and encoding.decode_batch(expected) == texts else 1)
            statuses.add(os.wait()[1])
        done.set()
        print(statuses)
    """
    assert run_python(code) == "{0}"


@pytest.mark.parametrize("method", ["encode_batch", "encode_flat", "count_batch"])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.posix
def test_ctrl_c_stops_a_batch_that_would_take_many_minutes(method, threads):
    # The pattern looks far ahead from each letter, which makes a batch slow that needs little memory.
    code = """
        import os, signal, sys, threading, tokenwerk
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(60)
        ranks = {bytes([byte]): byte for byte in range(256)}
        encoding = tokenwerk.Encoding("slow", pat_str="(.).*(?=!)|.", mergeable_ranks=ranks, special_tokens={})
        texts = ["ab" * 50] * 3_000_000
        encoding.encode_flat(["imports NumPy"])
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            getattr(encoding, sys.argv[1])(texts, num_threads=int(sys.argv[2]))
        except KeyboardInterrupt:
            print(encoding.encode_batch(["hi"]))
    """
    assert run_python(code, method, threads) == "[[104, 105]]"


@pytest.mark.parametrize("method", ["encode", "encode_ordinary", "encode_to_numpy", "count"])
def test_one_long_text_keeps_to_its_number_of_threads(method):
    code = """
        import sys, time, numpy, tokenwerk
        call, text = getattr(tokenwerk.get_encoding("gpt2"), sys.argv[1]), "Threads have an end. " * 400_000
        for threads in [1, 2]:
            own, everyone = time.thread_time(), time.process_time()
            call(text, num_threads=threads)
            print((time.thread_time() - own) / (time.process_time() - everyone))
    """
    alone, shared = map(float, run_python(code, method, OPENBLAS_NUM_THREADS=1).split())
    assert alone > 0.98 > shared
