"""`install(transformers=True)`. scripts/test_lowest.py runs this with transformers 4.57."""

import json
import subprocess
import sys

import pytest
import transformers

from interpreters import run_python

TEXT = "hello worlds"
IDS = [2, 5, 6, 7, 3]

PRELUDE = f"""
import sys
import tokenwerk

folder, TEXT, IDS = sys.argv[1], {TEXT!r}, {IDS}

def is_accelerated(tokenizer):
    try:
        return isinstance(tokenwerk.fallbacks(tokenizer), dict)
    except ValueError:
        return False
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The tokenizer of a small BERT."""
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "hello", "world", "##s"]
    (folder / "vocab.txt").write_text("\n".join(words))
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert tokenizer(TEXT)["input_ids"] == IDS
    tokenizer.save_pretrained(folder)
    return folder


def test_each_way_to_load_a_tokenizer_is_covered_when_transformers_comes_later(folder):
    code = """
tokenwerk.install(transformers=True)
assert not any(name.startswith(("transformers", "tokenizers", "numpy")) for name in sys.modules)

import inspect, tiktoken, transformers
from transformers import AutoProcessor, AutoTokenizer, BertTokenizerFast, PreTrainedTokenizerFast, ProcessorMixin

class Processor(ProcessorMixin):
    attributes, tokenizer_class = ["tokenizer"], "AutoTokenizer"

    def __init__(self, tokenizer):
        super().__init__(tokenizer)

class Own(BertTokenizerFast):
    pass

loaded = {
    "auto": AutoTokenizer.from_pretrained(folder),
    "by keyword": BertTokenizerFast.from_pretrained(pretrained_model_name_or_path=folder),
    "generic": PreTrainedTokenizerFast.from_pretrained(folder),
    "constructed": PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json"),
    "subclass": Own.from_pretrained(folder),
    "auto processor": AutoProcessor.from_pretrained(folder),
    "processor": Processor.from_pretrained(folder).tokenizer,
}
for way, tokenizer in loaded.items():
    assert is_accelerated(tokenizer) and tokenizer(TEXT)["input_ids"] == IDS, way
assert isinstance(loaded["subclass"], Own) and tiktoken is tokenwerk

# This one is written in Python.
transformers.ByT5Tokenizer().save_pretrained(sys.argv[2])
slow = AutoTokenizer.from_pretrained(sys.argv[2])
assert is_accelerated(slow) and slow("a")["input_ids"] == [100, 1]

assert "cache_dir" in inspect.signature(Own.from_pretrained).parameters
assert "class PreTrainedTokenizerBase" in inspect.getsource(transformers.PreTrainedTokenizerBase)
module = sys.modules["transformers.tokenization_utils_base"]
print(type(module.__loader__).__name__, type(module.__spec__.loader).__name__)
"""
    assert run_python(PRELUDE + code, folder, folder.with_name("byt5")) == "SourceFileLoader SourceFileLoader"


def test_a_program_that_has_imported_both_libraries_can_swap_only_transformers(folder):
    code = """
import pytest, tiktoken
from transformers import AutoTokenizer, BertTokenizerFast, PreTrainedTokenizerFast

def methods():
    return PreTrainedTokenizerFast.__init__, PreTrainedTokenizerFast.from_pretrained.__func__

before, finders = methods(), list(sys.meta_path)
with pytest.raises(RuntimeError, match="tiktoken=False"):
    tokenwerk.install(transformers=True)
tokenwerk.install(tiktoken=False)
assert methods() == before and sys.meta_path == finders
earlier = AutoTokenizer.from_pretrained(folder)

tokenwerk.install(tiktoken=False, transformers=True)
once, finders = methods(), list(sys.meta_path)
tokenwerk.install(tiktoken=False, transformers=True)
assert methods() == once and sys.meta_path == finders

later = AutoTokenizer.from_pretrained(folder)
assert later(TEXT)["input_ids"] == IDS
assert sys.modules["tiktoken"] is tiktoken is not tokenwerk and tokenwerk.Encoding.__module__ == "tokenwerk"

# As some of transformers' own classes do, this one encodes and then changes its backend before it is ready.
class Late(PreTrainedTokenizerFast):
    def __init__(self, **settings):
        from tokenizers.processors import TemplateProcessing

        super().__init__(**settings)
        assert self.encode(TEXT) == IDS
        self._tokenizer.post_processor = TemplateProcessing("$A [MASK]", special_tokens=[("[MASK]", 4)])

assert Late(tokenizer_file=f"{folder}/tokenizer.json").encode(TEXT) == [*IDS[1:-1], 4]
print(is_accelerated(earlier), is_accelerated(later))
"""
    assert run_python(PRELUDE + code, folder) == "False True"


def test_a_plain_install_leaves_transformers_alone_until_a_second_call(folder):
    code = """
tokenwerk.install()
from transformers import BertTokenizerFast

print(is_accelerated(BertTokenizerFast.from_pretrained(folder)))
tokenwerk.install(transformers=True)
print(is_accelerated(BertTokenizerFast.from_pretrained(folder)))
"""
    assert run_python(PRELUDE + code, folder).split() == ["False", "True"]


def test_transformers_need_not_be_installed():
    code = """
        import importlib.util, sys, tokenwerk
        sys.path.clear()
        tokenwerk.install(tiktoken=False, transformers=True)
        print(importlib.util.find_spec("transformers"))
    """
    assert run_python(code) == "None"


def test_an_argument_that_is_no_bool_is_refused_before_anything_changes():
    code = """
        import sys, tokenwerk
        try:
            tokenwerk.install(transformers="no")
        except tokenwerk.ArgumentTypeError as error:
            print(error.argument, "tiktoken" in sys.modules)
    """
    assert run_python(code) == "transformers False"


def test_run_reaches_the_tokenizers_of_a_program_and_of_its_spawned_worker(folder, tmp_path):
    (tmp_path / "program.py").write_text(f"""
import multiprocessing, sys

def load():
    assert "tokenwerk" not in sys.modules
    from transformers import BertTokenizerFast
    tokenizer = BertTokenizerFast.from_pretrained({str(folder)!r})
    import tokenwerk
    return isinstance(tokenwerk.fallbacks(tokenizer), dict), tokenizer({TEXT!r})["input_ids"]

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply_async(load)
        print(load(), result.get())
""")
    command = [sys.executable, "-m", "tokenwerk", "run", "--", sys.executable, tmp_path / "program.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout == f"{(True, IDS)} {(True, IDS)}\n", done.stderr
