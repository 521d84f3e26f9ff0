"""Caches that last across calls keep to their limits, and memory levels off."""

import pytest

import tokenwerk
from interpreters import run_python

MIB = 1 << 20
PRELUDE = """
import os, pathlib, random, threading, tokenwerk
MIB = 1 << 20
tokenwerk.set_cache_limits(across_calls=True)
encoding = tokenwerk.get_encoding("gpt2")
LETTERS = bytes(b"abcdefghijklmnopqrstuvwxyz    "[byte % 30] for byte in range(256))

def new_words(size):
    return random.randbytes(size).translate(LETTERS).decode()

def resident():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

def growth(step, warm_up, steps):
    for _ in range(warm_up):
        step()
    before = resident()
    for _ in range(steps):
        step()
    return resident() - before
"""


def test_a_limit_that_is_left_out_stays():
    code = """
        import tokenwerk
        for limits in [{}, {"per_thread": 0}, {"total": 2}, {}]:
            tokenwerk.set_cache_limits(**limits)
            print(*tokenwerk.cache_usage())
    """
    assert run_python(code).splitlines() == [f"0 {32 * MIB} {256 * MIB}", f"0 0 {256 * MIB}", "0 0 2", "0 0 2"]


@pytest.mark.parametrize("setting", [{"total": "8"}, {"total": 1.5}, {"per_thread": True}, {"across_calls": "0"}])
def test_a_setting_of_the_wrong_type_is_named(setting):
    with pytest.raises(TypeError, match=f"^{next(iter(setting))} is "):
        tokenwerk.set_cache_limits(**setting)


def test_a_negative_limit_is_refused():
    with pytest.raises(ValueError, match="negative"):
        tokenwerk.set_cache_limits(total=-1)


@pytest.mark.parametrize("limit", ["per_thread", "total"])
def test_a_limit_of_zero_turns_caching_off_and_changes_no_id(limit):
    code = f"""
text = new_words(100_000)
expected = encoding.encode(text)
assert tokenwerk.cache_usage().used > 0
tokenwerk.set_cache_limits({limit}=0)
assert encoding.encode(text) == expected
print(tokenwerk.cache_usage().used)
"""
    assert run_python(PRELUDE + code) == "0"


def test_a_lower_limit_also_frees_the_caches_of_threads_that_have_ended():
    code = """
encoding.count_batch([new_words(100_000) for _ in range(16)], num_threads=2)
tokenwerk.set_cache_limits(total=MIB)
encoding.count(new_words(50_000))
print(tokenwerk.cache_usage().used)
"""
    assert 0 < int(run_python(PRELUDE + code)) <= MIB


def test_all_threads_together_keep_to_the_total_limit():
    code = """
tokenwerk.set_cache_limits(per_thread=4 * MIB, total=8 * MIB)
threads = [threading.Thread(target=encoding.count, args=[new_words(MIB)]) for _ in range(8)]
for thread in threads:
    thread.start()
peak = 0
for thread in threads:
    thread.join()
    peak = max(peak, tokenwerk.cache_usage().used)
print(peak)
"""
    assert 0 < int(run_python(PRELUDE + code)) <= 8 * MIB


@pytest.mark.linux
def test_memory_levels_off_over_a_long_run_of_distinct_text():
    code = """
tokenwerk.set_cache_limits(per_thread=4 * MIB)
print(growth(lambda: encoding.decode(encoding.encode(new_words(50_000))), 100, 400), tokenwerk.cache_usage().used)
"""
    growth, cached = map(int, run_python(PRELUDE + code).split())
    assert growth < 6 * MIB
    assert 0 < cached <= 4 * MIB


@pytest.mark.linux
def test_memory_levels_off_across_short_lived_threads():
    code = """
def step():
    thread = threading.Thread(target=encoding.encode, args=[text])
    thread.start()
    thread.join()

text = new_words(5000)
print(growth(step, 50, 1000))
"""
    assert int(run_python(PRELUDE + code)) < 6 * MIB


@pytest.mark.linux
def test_a_dropped_tokenizer_gives_its_memory_back():
    code = """
def step():
    tokenwerk.Encoding("own", pat_str=encoding._pat_str, mergeable_ranks=ranks, special_tokens={}).encode(text)

ranks, text = dict(list(encoding._mergeable_ranks.items())[:5000]), new_words(20_000)
print(growth(step, 20, 150))
"""
    assert int(run_python(PRELUDE + code)) < 6 * MIB
