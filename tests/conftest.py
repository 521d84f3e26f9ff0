"""Fixtures that all tests share. Those that need the folder TOKENWERK_TEST_DATA skip the test without it."""

import functools
import json
import os
import sys

import hypothesis
import pytest

import tokenwerk
import vocabularies

HUB_MODELS = {
    "hub-gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "t5": "google-t5/t5-small",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}

# These import modules that Windows lacks, or fork throughout.
collect_ignore = (
    [] if os.name == "posix" else ["cli", *(f"corpus/test_corpus_{job}.py" for job in ("integrity", "ray", "resuming"))]
)

# The same examples in each run, however slow the machine.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("reads /proc, or caps memory as Linux does")
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs forks, signals, links, named pipes or modes of files")


def _fail_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips forbids this: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _shared():
    return vocabularies.shared_folder() or pytest.skip("needs the folder TOKENWERK_TEST_DATA")


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora, public vectors and large models' files."""
    return _shared()


@pytest.fixture(scope="session", autouse=True)
def vocab_dir(tmp_path_factory):
    """OpenAI's files under their plain names. With it, tokenwerk and tiktoken load all seven encodings offline."""
    for variable in ("TOKENWERK_OFFLINE", "TOKENWERK_TOKENIZER"):
        os.environ.pop(variable, None)
    return vocabularies.provide(tmp_path_factory.mktemp("vocabularies"))


@pytest.fixture(scope="session")
def documents(shared):
    """`documents(corpus, limit=None)`: the texts of english, code, german, cjk or multilingual.

    With a limit, that many are taken at even steps.
    """

    @functools.cache
    def read(corpus):
        with open(shared / "corpus" / f"{corpus}.jsonl", encoding="utf-8") as lines:
            return [json.loads(line)["text"] for line in lines]

    def take(corpus, limit=None):
        texts = read(corpus)
        return texts[:: max(1, len(texts) // (limit or len(texts)))][:limit]

    return take


@pytest.fixture(scope="session")
def load():
    """`load(name)`: a tokenizer, loaded once.

    The name is an encoding's, a key or value of HUB_MODELS, or a path under the shared tokenizers/, such as "qwen3"
    or "llama2/tokenizer.model".
    """

    @functools.cache
    def load(name):
        if name in tokenwerk.list_encoding_names():
            return tokenwerk.get_encoding(name)
        if name in HUB_MODELS:
            return load(HUB_MODELS[name])
        if name in HUB_MODELS.values():
            return tokenwerk.get_tokenizer(name)
        path = _shared() / "tokenizers" / name
        if name in ("llama3/tokenizer.model", "qwen3/qwen.tiktoken"):
            pattern = path.with_name("pattern.txt").read_text(encoding="utf-8").rstrip("\n")
            return tokenwerk.get_tokenizer(path, pattern=pattern)
        return tokenwerk.get_tokenizer(path)

    return load
