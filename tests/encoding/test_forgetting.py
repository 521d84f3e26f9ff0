"""What a call learns ends with the call, unless the process chooses otherwise.

The core's own tests count the pieces that each call works out. benches/guessing.py measures what timing shows.
"""

import subprocess
import sys

import pytest

from interpreters import run_python, start_python

PRELUDE = """
import random, sys, tokenwerk
tok = tokenwerk.get_tokenizer(sys.argv[1])
text = " ".join("".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(30_000))
"""


@pytest.mark.parametrize("source", ["gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_no_cache_is_left_after_any_kind_of_call(source, tmp_path):
    code = """
import pathlib, pyarrow
file = pathlib.Path(sys.argv[2], "text.txt")
file.write_text(text)
calls = [
    lambda: tok.encode(text),
    lambda: tok.encode_batch([text] * 3),
    lambda: tok.count(text * 6),
    lambda: tok.encode_with_offsets(text),
    lambda: tok.chunks(text, 100),
    lambda: tok.prepare([text]),
    lambda: tok.count_arrow(pyarrow.array([text])),
    lambda: tokenwerk.corpus.pack(file, file.with_name("out"), tok),
]
for call in calls:
    call()
    print(tokenwerk.cache_usage().used)
counter = tok.counter()
counter.feed(text)
print(tokenwerk.cache_usage().used > 0)
counter.finish()
print(tokenwerk.cache_usage().used)
"""
    assert run_python(PRELUDE + code, source, tmp_path).split() == [*["0"] * 8, "True", "0"]


def test_a_process_may_keep_its_caches_and_then_give_them_up():
    code = """
expected = tok.encode(text)
for settings in [{}, {"total": 64 << 20}, {"across_calls": False}, {"per_thread": 8 << 20}, {"across_calls": True}]:
    tokenwerk.set_cache_limits(**settings) if settings else None
    assert tok.encode(text) == expected
    print(tokenwerk.cache_usage().used > 0)
"""
    kept = run_python(PRELUDE + code, "gpt2", TOKENWERK_CACHE_ACROSS_CALLS=1)
    assert kept.split() == ["True", "True", "False", "False", "True"]


def test_a_value_that_is_neither_yes_nor_no_is_refused():
    _, errors = start_python("import tokenwerk", TOKENWERK_CACHE_ACROSS_CALLS="shared").communicate()
    assert "TOKENWERK_CACHE_ACROSS_CALLS is 'shared'" in errors


def test_the_ints_of_all_tokens_exist_before_any_text_has_had_them():
    code = """
        import sys, tokenwerk
        tok = tokenwerk.get_encoding("gpt2")
        tok.encode("first")
        before = sys.getallocatedblocks()
        for id_ in range(1000, 6000):
            tok.encode_ordinary(tok.decode([id_]))
        print(sys.getallocatedblocks() - before)
    """
    assert int(run_python(code)) < 500


def test_the_viewer_forgets_though_other_commands_remember():
    code = """
import atexit, sys, tokenwerk, tokenwerk.cli, tokenwerk.viewer.server
tokenwerk.viewer.server.serve = lambda *_: None
def report():
    tokenwerk.get_encoding("gpt2").count("qwertzuiop")
    print(tokenwerk.cache_usage().used > 0)
atexit.register(report)
tokenwerk.cli.main()
"""
    for arguments, remembers in [(["count", "hi"], "True"), (["view", "--port", "0", "--no-open"], "False")]:
        done = subprocess.run([sys.executable, "-c", code, *arguments, "-t", "gpt2"], capture_output=True, text=True)
        assert done.stdout.split()[-1] == remembers, done.stderr
