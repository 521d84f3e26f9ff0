"""The package as a whole: its names, its version, and what importing it costs."""

import re
import sysconfig

import pytest

import tokenwerk
from interpreters import run_python
from vocabularies import ROOT


def test_every_public_name_resolves():
    assert [name for name in tokenwerk.__all__ if not hasattr(tokenwerk, name)] == []
    assert set(tokenwerk.__all__) <= set(dir(tokenwerk))
    with pytest.raises(AttributeError, match="no_such_name"):
        tokenwerk.no_such_name  # noqa: B018


def test_the_version_is_the_workspaces():
    assert re.search(r'(?m)^version = "(.*)"', (ROOT / "Cargo.toml").read_text())[1] == tokenwerk.__version__


def test_loading_and_using_an_encoding_imports_nothing_heavy():
    code = """
        import sys, typing
        class Record(typing.NamedTuple):  # from Python 3.14, any such class imports more
            field: int
        before = set(sys.modules)
        import tokenwerk
        encoding = tokenwerk.get_encoding("o200k_base")
        encoding.decode(encoding.encode("Hello")), encoding.count("Hello"), encoding.encode_batch(["Hello"])
        assert "_mergeable_ranks" not in vars(encoding)
        print(*{name.partition(".")[0] for name in set(sys.modules) - before if not name.startswith("_")})
    """
    assert set(run_python(code).split()) <= {"tokenwerk", "hashlib"}


def test_the_types_of_a_counter_are_public():
    counter = tokenwerk.get_encoding("gpt2").counter()
    assert (type(counter), type(counter.finish())) == (tokenwerk.Counter, tokenwerk.Totals)


# Only a free-threaded Python has a GIL to turn on. CI makes the same check on that build's wheels.
if sysconfig.get_config_var("Py_GIL_DISABLED"):

    def test_importing_leaves_the_gil_off():
        code = """
            import os, sys, tokenwerk
            tokenwerk.get_encoding("gpt2").encode_to_numpy("Hello")
            print(sys._is_gil_enabled(), os.environ.get("PYTHON_GIL"))
        """
        assert run_python(code) == "False None"
