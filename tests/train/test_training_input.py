"""Where a corpus comes from, what is refused, and how training shows its progress and stops."""

import gzip
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas
import pytest
import zstandard

import tokenwerk

MODELS = ["bpe", "sentencepiece-bpe", "unigram", "wordpiece"]
TEXTS = [f"Zeile {number}: lernen, lernt, gelernt.\n\n  Grüße aus 東京" for number in range(50)]


def fingerprint(texts, model="bpe", **options):
    return tokenwerk.train(texts, 60 if model == "wordpiece" else 290, model, **options).fingerprint


def json_lines(texts, field="text", ending="\n"):
    return "".join(json.dumps({"id": 1, field: text}) + ending for text in texts).encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json_lines(TEXTS)),
        ("a.jsonl.gz", gzip.compress(json_lines(TEXTS))),
        ("a.jsonl.zst", zstandard.compress(json_lines(TEXTS))),
        ("A.JSONL", b"\xef\xbb\xbf" + json_lines(TEXTS, ending="\r\n\r\n")),
    ],
    ids=["plain", "gzip", "zstd", "windows"],
)
def test_a_file_of_json_lines_trains_as_its_texts_do(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert fingerprint([tmp_path / name]) == fingerprint(tmp_path / name) == fingerprint(TEXTS)


@pytest.mark.parametrize("model", MODELS)
def test_a_long_text_file_trains_as_one_text_does(model, tmp_path):
    text = "\n".join(TEXTS * 400)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode("utf-8-sig"), 1))
    assert fingerprint([tmp_path / "a.txt.gz"], model) == fingerprint([text], model)


def test_a_huge_record_trains_as_its_text_does(tmp_path):
    texts = ["lernen lernt " * 400_000, *TEXTS]
    (tmp_path / "a.jsonl").write_bytes(json_lines(texts))
    assert fingerprint([tmp_path / "a.jsonl"]) == fingerprint(texts)


def test_texts_and_files_mix_in_a_generator_that_runs_on_the_calling_thread(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(json_lines(TEXTS[10:], field="body"))
    threads = set()

    def items():
        for item in [*TEXTS[:5], tmp_path / "a.jsonl", *TEXTS[5:10]]:
            threads.add(threading.current_thread())
            yield item

    assert fingerprint(items(), field="body") == fingerprint(TEXTS)
    assert threads == {threading.current_thread()}


def test_an_exception_from_the_iterable_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        tokenwerk.train((str(1 / number) for number in (1, 0)), 300)


def test_a_lone_surrogate_counts_as_a_replacement_character():
    assert fingerprint([*TEXTS, "\ud800" * 500]) == fingerprint([*TEXTS, "\ufffd" * 500])


def test_bad_files_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.txt"):
        tokenwerk.train([tmp_path / "missing.txt"], 300)
    for name, content, message in [
        ("bad.jsonl", json_lines(["a"]) + b"{oops\n", r"bad\.jsonl.*line 2"),
        ("other.jsonl", json_lines(["a"], field="body"), r'other\.jsonl.*"text"'),
        ("latin.txt", "Grüße".encode("latin-1"), r"latin\.txt.*UTF-8"),
        ("cut.txt.gz", gzip.compress(b"text " * 999)[:-9], r"cut\.txt\.gz"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(ValueError, match=message):
            tokenwerk.train([tmp_path / name], 300)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("texts", [[], ["", ""], ["<s><s>"]])
def test_an_empty_corpus_is_refused(model, texts):
    with pytest.raises(ValueError, match="corpus is empty"):
        tokenwerk.train(texts, 300, model, special_tokens=["<s>"])


@pytest.mark.parametrize("model", MODELS)
def test_a_corpus_that_runs_out_of_pairs_gives_a_smaller_vocabulary_and_says_so(model):
    with pytest.warns(tokenwerk.TrainingWarning, match="ran out of pairs") as caught:
        trained = tokenwerk.train(["lernen lernt gelernt"], 4_000_000, model)
    assert f"{trained.n_vocab} entries, not 4,000,000" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert trained.count("lernen lernt gelernt") == 3


def test_the_name_of_a_file_given_as_a_text_gets_a_hint():
    with pytest.warns(tokenwerk.TrainingWarning, match=r"to read a file, pass Path\("):
        tokenwerk.train([__file__], 5000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": None}, "give a vocab_size"),
        ({"vocab_size": -1}, "vocab_size must be 0 or more, not -1"),
        ({"vocab_size": 255}, "at least 256"),
        ({"vocab_size": 256, "special_tokens": ["<s>"]}, "at least 257"),
        ({"vocab_size": 257, "model": "unigram"}, "at least 258"),
        ({"vocab_size": 4_000_001}, "over the limit"),
        ({"vocab_size": 10**30}, "vocab_size cannot be"),
        ({"vocab_size": None, "merges": 10**9}, "over the limit"),
        ({"model": "BPE2"}, "choose"),
        ({"model": "unigram", "merges": 5}, "keeps no merges"),
        ({"model": "unigram", "pattern": "gpt2"}, "takes a pattern"),
        ({"model": "unigram", "character_coverage": float("nan")}, "character_coverage must be"),
        ({"model": "unigram", "max_token_length": 65}, "from 1 to 64"),
        ({"model": "unigram", "special_tokens": ["<0x41>"]}, "rename it"),
        ({"character_coverage": 0.9}, "leave character_coverage out"),
        ({"pattern": "gpt4"}, "no pattern"),
        ({"pattern": "(a"}, "not a valid regular expression"),
        ({"special_tokens": ["<s>", "<s>"]}, "listed twice"),
        ({"special_tokens": [""]}, "must have 1 to"),
        ({"special_tokens": ["x" * 1025]}, "must have 1 to 1024 bytes"),
        ({"special_tokens": ["a"]}, "rename it"),
        ({"normalization": "nfx"}, "nfkc"),
        ({"threads": 0}, "threads must be 1 or more, not 0"),
        ({"frame": True}, "needs a bos_token"),
        ({"frame": True, "special_tokens": ["<s>", "</s>", "<|im_end|>"]}, "needs one eos_token"),
        ({"max_word_length": 5}, "leave max_word_length out"),
    ],
)
def test_an_impossible_option_is_refused_before_the_corpus_is_read(options, message):
    texts = iter(TEXTS)
    with pytest.raises(ValueError, match=message):
        tokenwerk.train(texts, **{"vocab_size": 300} | options)
    assert list(texts) == TEXTS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "wordpiece", "vocab_size": 20}, "lower character_coverage"),
        ({"pattern": "x*"}, "empty string"),
        ({"pattern": "[#]"}, "the pattern skips"),
    ],
)
def test_an_option_that_the_corpus_makes_impossible_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tokenwerk.train(TEXTS, **{"vocab_size": 300} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"texts": "corpus.txt"}, r"\[Path\(name\)\]"),
        ({"texts": {"aaaa": 1, "bc": 1000}}, r"only the keys.*elements\(\)"),
        ({"texts": pandas.DataFrame({"text": ["a"]})}, "one column"),
        ({"texts": ["a", b"b"]}, "item 1 of texts is bytes"),
        ({"texts": [None]}, "item 0 of texts is NoneType"),
        ({"special_tokens": "<s>"}, "list of strings"),
        ({"special_tokens": [1]}, "list of strings"),
        ({"vocab_size": 3e4}, "vocab_size must be a whole number"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(options, message):
    with pytest.raises(TypeError, match=message):
        tokenwerk.train(**{"texts": TEXTS, "vocab_size": 300} | options)


@pytest.mark.linux
def test_memory_does_not_grow_with_a_corpus_that_repeats_itself():
    script = """
import re, tokenwerk
for count in (200, 1000):
    tokenwerk.train(("lernen lernt gelernt " * 2500 + str(n % 10) for n in range(count)), 260, threads=2)
    print(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
"""
    small, large = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert large - small < 16 * 1024


@pytest.mark.posix
@pytest.mark.parametrize("source", ["itertools.repeat('')", "itertools.repeat('ab ' * 9999)", "[Path('/dev/zero')]"])
def test_ctrl_c_stops_an_endless_corpus_and_leaves_no_file(source, tmp_path):
    script = f"""
import itertools, signal, tokenwerk
from pathlib import Path
train = tokenwerk.train
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
train({source}, 300).save("tokenizer.json")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=60)
    assert (done.returncode, list(tmp_path.iterdir())) == (-signal.SIGINT, [])


def stderr_on_a_terminal(code):
    controller, terminal = os.openpty()
    environment = {"PYTHONPATH": str(Path(tokenwerk.__file__).parents[1]), "TERM": "xterm"}
    with (
        subprocess.Popen([sys.executable, "-c", code], stderr=terminal, env=environment),
        open(controller, "rb") as out,
    ):
        os.close(terminal)
        shown = b""
        try:
            while chunk := out.read1():
                shown += chunk
        except OSError:  # How Linux says that the other side has closed.
            pass
    return shown.decode()


@pytest.mark.posix
def test_a_terminal_shows_each_stage_and_other_output_stays_clean(capfd):
    call = "import tokenwerk; tokenwerk.train(['lernen lernt gelernt'] * 9, 266, {})"
    shown = stderr_on_a_terminal(call.format("'unigram'"))
    assert all(word in shown for word in ["Counting", "180 bytes", "Merging", "Pruning"])
    assert stderr_on_a_terminal(call.format("progress=False")) == ""
    tokenwerk.train(TEXTS, 300)
    assert capfd.readouterr() == ("", "")
