"""`install()`, plug-ins, and other libraries that use tiktoken."""

import os
import pickle

import pytest
import tiktoken

from interpreters import output_of, run_python, start_python

WITHOUT_TIKTOKEN = """
import sys
from importlib.machinery import PathFinder

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in hidden else super().find_spec(name, path, target)

hidden = ["tiktoken", "tiktoken_ext"]
sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
"""

PLUGIN = """
from tiktoken.load import load_tiktoken_bpe

def bytes_only():
    ranks = {bytes([byte]): byte for byte in range(256)}
    return {"name": "bytes_only", "pat_str": ".", "mergeable_ranks": ranks, "special_tokens": {}}

ENCODING_CONSTRUCTORS = {"bytes_only": bytes_only}
"""


@pytest.fixture
def with_plugin(tmp_path):
    def run(plugin, code):
        (tmp_path / "tiktoken_ext").mkdir()
        (tmp_path / "tiktoken_ext" / "mine.py").write_text(plugin)
        return run_python(code, PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))

    return run


@pytest.mark.parametrize("prelude", ["", WITHOUT_TIKTOKEN], ids=["beside tiktoken", "without tiktoken"])
def test_install_aliases_the_package_and_its_modules(prelude):
    code = """
import importlib.util
import tokenwerk
tokenwerk.install()
tokenwerk.install()

import tiktoken.load
from tiktoken.core import Encoding
from tiktoken.model import MODEL_TO_ENCODING
from tiktoken.registry import get_encoding

assert tiktoken is tokenwerk and tiktoken.load is tokenwerk.load and importlib.util.find_spec("tiktoken")
assert MODEL_TO_ENCODING is tokenwerk.model.MODEL_TO_ENCODING and isinstance(get_encoding("gpt2"), Encoding)
print(len(tiktoken.list_encoding_names()), tiktoken.get_encoding("gpt2").encode("hello world"))
"""
    assert run_python(prelude + code) == "7 [31373, 995]"


def test_install_is_refused_once_tiktoken_is_imported():
    code = """
        import sys, tiktoken, tokenwerk
        try:
            tokenwerk.install()
        except RuntimeError as error:
            print(error)
        assert sys.modules["tiktoken"] is tiktoken and sys.modules["tiktoken.core"] is tiktoken.core
    """
    assert "already imported" in run_python(code)


def test_tiktokens_pickles_load_after_install(tmp_path):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"xyz": 256}
    own = tiktoken.Encoding("own", pat_str=r"\w+", mergeable_ranks=ranks, special_tokens={"<s>": 300})
    (tmp_path / "stored").write_bytes(pickle.dumps([tiktoken.get_encoding("gpt2"), own]))
    code = """
        import pathlib, pickle, sys, tokenwerk
        tokenwerk.install()
        for encoding in pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()):
            assert type(encoding) is tokenwerk.Encoding
            print(encoding.encode("xyz<s>", allowed_special="all"))
    """
    expected = tiktoken.get_encoding("gpt2").encode("xyz<s>")
    assert run_python(code, tmp_path / "stored") == f"{expected}\n[256, 300]"


def test_a_plugin_is_found_but_only_when_needed(with_plugin):
    code = """
        import sys, tokenwerk
        tokenwerk.get_encoding("gpt2")
        assert "tiktoken_ext.mine" not in sys.modules
        print(tokenwerk.get_encoding("bytes_only").encode("hi"), tokenwerk.list_encoding_names()[6:])
        assert "tiktoken_ext.openai_public" not in sys.modules
    """
    assert with_plugin(PLUGIN, code) == "[104, 105] ['o200k_harmony', 'bytes_only']"


@pytest.mark.parametrize(
    "plugin, prelude, message",
    [
        ("", "", "does not define ENCODING_CONSTRUCTORS"),
        ("ENCODING_CONSTRUCTORS = {'gpt2': dict}", "", "Duplicate encoding name gpt2"),
        (PLUGIN, WITHOUT_TIKTOKEN + "hidden.pop()", "call tokenwerk.install() first"),
    ],
    ids=["empty", "duplicate", "needs tiktoken"],
)
def test_a_faulty_plugin_is_reported_each_time(with_plugin, plugin, prelude, message):
    code = """
import tokenwerk
for _ in range(2):
    try:
        tokenwerk.list_encoding_names()
    except (ValueError, ImportError) as error:
        print(error)
"""
    assert with_plugin(plugin, prelude + code).count(message) == 2


def test_the_registrys_constructors_can_be_called_and_added_to():
    code = """
        from tokenwerk import get_encoding, list_encoding_names, registry
        list_encoding_names()
        constructors = registry.ENCODING_CONSTRUCTORS
        constructors["chat"] = lambda: constructors["gpt2"]() | {"name": "chat", "special_tokens": {"<u>": 60000}}
        print(get_encoding("chat").encode("hello<u>", allowed_special="all"))
    """
    assert run_python(code) == "[31373, 60000]"


def assert_same_output_after_install(code, tmp_path):
    check = "import tiktoken; assert tiktoken.__name__ == {!r}\n"
    theirs = start_python(check.format("tiktoken") + code, tmp_path / "theirs")
    ours = start_python("import tokenwerk; tokenwerk.install(); " + check.format("tokenwerk") + code, tmp_path / "ours")
    output = output_of(ours)
    assert output == output_of(theirs)
    return output


def test_langchain_gives_the_same_chunks(tmp_path):
    code = """
from langchain_text_splitters import RecursiveCharacterTextSplitter, TokenTextSplitter
text = "".join(f"Absatz {n}: Die Lieferverzögerung in 東京 🦊 isn't over.\\n\\n" for n in range(40))
for splitter in (
    TokenTextSplitter(chunk_size=17, chunk_overlap=4),
    TokenTextSplitter(model_name="gpt-4o", chunk_size=17, chunk_overlap=4),
    RecursiveCharacterTextSplitter.from_tiktoken_encoder("cl100k_base", chunk_size=17, chunk_overlap=4),
):
    print(*map(repr, splitter.split_text(text)), sep="\\n")
"""
    assert assert_same_output_after_install(code, tmp_path).count("\n") > 120


def test_transformers_converts_to_the_same_files(tmp_path):
    code = """
import hashlib, pathlib, sys
from transformers.integrations.tiktoken import convert_tiktoken_to_fast
convert_tiktoken_to_fast("p50k_edit", sys.argv[1])
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.*")):
    print(path.name, hashlib.sha256(path.read_bytes()).hexdigest())
"""
    assert "tokenizer.json" in assert_same_output_after_install(code, tmp_path)


@pytest.mark.exhaustive
def test_mistral_common_gives_the_same_ids_with_its_own_pattern(shared, tmp_path):
    code = f"""
import pathlib
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
shared = pathlib.Path({str(shared)!r})
tokenizer = Tekkenizer.from_file(shared / "tokenizers/mistral-tekken/tekken.json")
for path in sorted(shared.glob("parallel/*.txt")):
    ids = tokenizer.encode(path.read_text(), bos=True, eos=True)
    print(hash(tuple(ids)), tokenizer.decode(ids) == path.read_text())
"""
    assert assert_same_output_after_install(code, tmp_path).count("True") == 39
