"""A program may end while a daemon thread is in one of our calls."""

import pytest

from interpreters import run_python

# The thread runs Python code from inside a call until the interpreter is being torn down, and then needs the GIL.
PROGRAM = """
import codecs, gc, sys, threading, time, tokenwerk
gpt2, inside = tokenwerk.get_encoding("gpt2"), threading.Event()

def linger(*_):
    inside.set()
    while True:
        time.sleep(0.001)

def after(item):
    yield item
    linger()

def with_cleanup():
    try:
        yield None
    finally:
        linger()

def repeatedly(call, *arguments):
    inside.set()
    while True:
        call(*arguments)

def collecting(call):
    gc.callbacks.append(lambda *_: threading.current_thread().daemon and linger())
    call()

class Lingering:
    __index__ = __iter__ = __arrow_c_array__ = linger

class LingeringPath:
    __fspath__ = linger

class LingeringImport:
    def find_spec(name, *_):
        return linger() if name == "numpy" else None

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

codecs.register_error("linger", linger)
sys.meta_path.insert(0, LingeringImport)
sys.modules["slow_exit"] = SlowExit()
threading.Thread(target=eval, args=[sys.argv[1], globals()], daemon=True).start()
print(inside.wait(60))
"""


@pytest.mark.parametrize(
    "call",
    [
        "gpt2.count_batch(after('a'))",
        "gpt2.encode_batch(after('a'))",
        "gpt2.encode_flat(after('a'))",
        "gpt2.count_batch(Lingering())",
        "gpt2.count_batch(type('Texts', (), {'__iter__': lambda _: with_cleanup()})())",
        "gpt2.decode(after(1))",
        "gpt2.decode([Lingering()])",
        "gpt2.decode([187], errors='linger')",
        "gpt2.stream_decoder().push(Lingering())",
        "gpt2.encode_to_numpy('a')",
        "tokenwerk._native.count_arrow(gpt2._engine, Lingering(), None)",
        "collecting(lambda: gpt2.tokens('a ' * 100_000))",
        "repeatedly(gpt2.encode_batch, ['a b' * 1000] * 1000)",
        "tokenwerk.train(after('a'), 300)",
        "tokenwerk.train([LingeringPath()], 300)",
    ],
)
def test_the_program_ends_with_status_0(call):
    assert run_python(PROGRAM, call) == "True"
