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

    @classmethod
    def find_distributions(cls, *arguments):
        return (found for found in super().find_distributions(*arguments) if found.name not in hidden)

hidden = ["tiktoken", "tiktoken_ext"]
sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
"""
EITHER_WAY = pytest.mark.parametrize("prelude", ["", WITHOUT_TIKTOKEN], ids=["beside tiktoken", "without tiktoken"])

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


@EITHER_WAY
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
        ("import tiktoken_ext.openai_public", WITHOUT_TIKTOKEN + "hidden[1] += '.openai_public'", "install() first"),
    ],
    ids=["empty", "duplicate", "needs tiktoken", "needs tiktoken's plug-in"],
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


def assert_same_output_after_install(code, tmp_path, prelude=""):
    check = "import tiktoken; assert tiktoken.__name__ == {!r}\n"
    theirs = start_python(check.format("tiktoken") + code, tmp_path / "theirs")
    installing = prelude + "import tokenwerk; tokenwerk.install(); tokenwerk.install(); "
    ours = start_python(installing + check.format("tokenwerk") + code, tmp_path / "ours")
    output = output_of(ours)
    assert output == output_of(theirs)
    return output


@EITHER_WAY
def test_the_version_the_metadata_and_the_class_are_tiktokens(prelude, tmp_path):
    code = """
import importlib.metadata as metadata, importlib.util, pytest
print(tiktoken.__version__, metadata.version("tiktoken"), metadata.metadata("TikToken")["Name"])
print(pytest.importorskip("tiktoken", minversion="0.7") is tiktoken)
print([found.name for found in metadata.distributions()].count("tiktoken"))
print(metadata.packages_distributions()["tiktoken"], list(metadata.distributions(name="tiktoken", path=[])))
print(metadata.version("pytest"), metadata.version("tokenwerk"), len(metadata.entry_points(group="console_scripts")))
for name in "tiktoken tiktoken.core tiktoken_ext tiktoken_ext.openai_public tiktoken_ext.absent".split():
    print(name, importlib.util.find_spec(name) is not None)
kind = type(tiktoken.get_encoding("gpt2"))
print(kind, kind.__module__, kind.__qualname__)
"""
    assert "<class 'tiktoken.core.Encoding'>" in assert_same_output_after_install(code, tmp_path, prelude)


def test_the_version_that_is_claimed_is_the_oracles_and_is_claimed_over_an_older_tiktoken(tmp_path):
    (tmp_path / "tiktoken-0.5.0.dist-info").mkdir()
    (tmp_path / "tiktoken-0.5.0.dist-info" / "METADATA").write_text("Name: tiktoken\nVersion: 0.5.0\n")
    code = """
        import sys, tokenwerk
        from importlib.metadata import version
        sys.path.insert(0, sys.argv[1])
        print(version("tiktoken"), tokenwerk.Encoding.__module__, tokenwerk.__version__ == version("tokenwerk"))
        tokenwerk.install()
        print(version("tiktoken"))
    """
    assert run_python(code, tmp_path) == f"0.5.0 tokenwerk True\n{tiktoken.__version__}"


def test_transformers_finds_tiktoken_where_it_is_absent(tmp_path):
    code = """
from transformers.utils.import_utils import is_tiktoken_available
print(is_tiktoken_available())
"""
    assert assert_same_output_after_install(code, tmp_path, WITHOUT_TIKTOKEN) == "True"


@EITHER_WAY
def test_openais_plugin_has_tiktokens_names_and_values(prelude, tmp_path):
    code = """
import hashlib, tiktoken_ext.openai_public
from tiktoken_ext.openai_public import *
public = tiktoken_ext.openai_public
names = sorted(name for name in vars(public) if not name.startswith("_"))
print(public.__name__, names, [globals()[name] for name in names if isinstance(globals()[name], str)])
for name, constructor in ENCODING_CONSTRUCTORS.items():
    arguments = constructor()
    print(name, constructor.__name__, constructor is getattr(public, name), list(arguments))
    print(hashlib.sha256(repr(arguments).encode()).hexdigest())
print(tiktoken.Encoding(**gpt2()).encode("hello world"), tiktoken.list_encoding_names())
"""
    assert "[31373, 995]" in assert_same_output_after_install(code, tmp_path, prelude)


def test_openais_plugin_can_be_added_to_and_changed(tmp_path):
    code = """
from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS, gpt2
ENCODING_CONSTRUCTORS["cl100k_base"] = ENCODING_CONSTRUCTORS["mine"] = gpt2
print([tiktoken.get_encoding(name).encode("hello") for name in ("cl100k_base", "mine")])
"""
    assert assert_same_output_after_install(code, tmp_path, WITHOUT_TIKTOKEN) == "[[31373], [31373]]"


@pytest.mark.parametrize("first", ["", "import tiktoken_ext.openai_public"], ids=["at once", "later"])
def test_a_plugin_that_builds_on_openais_is_found_where_tiktoken_is_absent(first, tmp_path):
    (tmp_path / "tiktoken_ext").mkdir()
    (tmp_path / "tiktoken_ext" / "mine.py").write_text(
        "from tiktoken_ext.openai_public import gpt2\nENCODING_CONSTRUCTORS = {'mine': gpt2}"
    )
    code = f"""
import tokenwerk
tokenwerk.install()
{first}
sys.path.append(sys.argv[1])
hidden.pop()
print(tokenwerk.get_encoding("mine").encode("hello"))
"""
    assert run_python(WITHOUT_TIKTOKEN + code, tmp_path) == "[31373]"


@EITHER_WAY
def test_a_pickle_made_after_install_loads_in_a_process_without_it(prelude, tmp_path):
    code = """
        import copy, pathlib, pickle, sys, tokenwerk
        tokenwerk.install()
        ranks = {bytes([byte]): byte for byte in range(256)} | {b"hello": 256}
        own = tokenwerk.Encoding("own", pat_str=".+", mergeable_ranks=ranks, special_tokens={})
        encodings = [tokenwerk.get_encoding("gpt2"), own, copy.deepcopy(own)]
        pickles = [pickle.dumps(encodings, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
        pathlib.Path(sys.argv[1]).write_bytes(pickle.dumps(pickles))
    """
    run_python(code, tmp_path / "stored")
    code = """
import pathlib, pickle, sys
for data in pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()):
    print([(type(encoding).__module__, *encoding.encode("hello")) for encoding in pickle.loads(data)])
assert "tiktoken" not in sys.modules
"""
    lines = run_python(prelude + code, tmp_path / "stored").splitlines()
    assert set(lines) == {str([("tokenwerk", 31373), ("tokenwerk", 256), ("tokenwerk", 256)])}


def test_a_pickle_that_was_stored_after_install_loads():
    assert pickle.loads(b"ctokenwerk.core\n_blank_encoding\n(tRVgpt2\nb.").encode("hello") == [31373]


def test_datasets_gives_an_encoding_tiktokens_hash_before_and_after_use(tmp_path):
    code = """
from datasets.fingerprint import Hasher
encoding = tiktoken.get_encoding("p50k_edit")
print(Hasher.hash(encoding))
encoding.decode(encoding.encode("hello"))
print(Hasher.hash(encoding))
"""
    assert len(set(assert_same_output_after_install(code, tmp_path).split())) == 1


def test_chonkie_gives_the_same_chunks(tmp_path):
    code = """
import chonkie
chunker = chonkie.TokenChunker(tokenizer=tiktoken.get_encoding("cl100k_base"), chunk_size=17, chunk_overlap=4)
text = "".join(f"Absatz {n}: Die Lieferverzögerung isn't over.\\n\\n" for n in range(40))
for chunk in [*chunker.chunk(text), *chunker.chunk_batch([text], show_progress_bar=False)[0]]:
    print(repr(chunk.text), chunk.start_index, chunk.token_count)
"""
    assert assert_same_output_after_install(code, tmp_path).count("\n") > 60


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
