"""Texts for the benchmarks: the corpus in TOKENWERK_TEST_DATA, or else what every Python installation carries."""

import functools
import json
import sysconfig
from pathlib import Path

import pytest

import vocabularies

SHARED = vocabularies.shared_folder()
CORPORA = ["english", "code", "german", "cjk", "multilingual"] if SHARED else ["stdlib"]


@functools.cache
def _read(corpus):
    if corpus == "stdlib":
        library = Path(sysconfig.get_path("stdlib"))
        paths = [path for path in sorted(library.rglob("*.py")) if not {"site-packages", "test"} & set(path.parts)]
        return list(dict.fromkeys(path.read_text(encoding="utf-8", errors="replace") for path in paths))
    with open(SHARED / "corpus" / f"{corpus}.jsonl", encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in lines]


@pytest.fixture(scope="session", autouse=True)
def vocab_dir(tmp_path_factory):
    """OpenAI's files under their plain names. With it, tokenwerk and tiktoken load all seven encodings offline."""
    return vocabularies.provide(tmp_path_factory.mktemp("vocabularies"))


@pytest.fixture(params=CORPORA)
def corpus(request):
    """The name of each corpus in turn."""
    return request.param


@pytest.fixture
def texts(corpus):
    """The documents of that corpus, but for those that spell a special token, on which libraries disagree."""
    return [text for text in _read(corpus) if "<|" not in text]
