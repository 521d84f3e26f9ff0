"""The public names: each is documented, docs/api.md is current, and the package's imports go one way."""

import ast
import graphlib
import importlib.util
import inspect

import pytest

import tokenwerk
from interpreters import run_python
from vocabularies import ROOT

_spec = importlib.util.spec_from_file_location("api_reference", ROOT / "scripts" / "api_reference.py")
reference = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(reference)

NAMES = [name for names in reference.SECTIONS.values() for name in names.split()]
PACKAGE = ROOT / "python" / "tokenwerk"


def test_the_reference_is_what_the_docstrings_say():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run scripts/api_reference.py"


def test_the_reference_has_every_public_name():
    modules = {
        name: getattr(tokenwerk, name) for name in tokenwerk.__all__ if inspect.ismodule(getattr(tokenwerk, name))
    }
    public = [getattr(tokenwerk, name) for name in tokenwerk.__all__ if name not in modules]
    public += [getattr(module, name) for module in modules.values() for name in getattr(module, "__all__", ())]
    listed = list(map(reference.resolve, NAMES))
    assert [each for each in public if each not in listed] == []


@pytest.mark.parametrize("name", NAMES)
def test_each_argument_and_field_is_documented(name):
    found = reference.resolve(name)
    prose, tables = reference.parse(found.__doc__)
    assert prose
    members = reference.members(found) if inspect.isclass(found) else {}
    assert [key for key, member in members.items() if not member.__doc__] == []
    is_called = not inspect.isclass(found) or "Args" in tables
    for function in [*[found] * is_called, *filter(callable, members.values())]:
        documented = {key.lstrip("*") for key in reference.parse(function.__doc__)[1].get("Args", ())}
        assert documented == {each.name for each in reference.parameters(function)}, function
    assert set(getattr(found, "_fields", ())) <= set(tables.get("Attributes", ()))


def test_public_names_report_the_module_that_they_are_imported_from():
    code = """
        import inspect, tokenwerk
        for module in tokenwerk.corpus, tokenwerk:
            for name in module.__all__:
                found = getattr(module, name)
                assert inspect.ismodule(found) or found.__module__ == module.__name__, name
        print(tokenwerk.cost.Forecast.__module__)
    """
    assert run_python(code) == "tokenwerk.cost"


def test_a_tokenizer_is_one_class():
    assert tokenwerk.Encoding.__mro__ == (tokenwerk.Encoding, tokenwerk.Tokenizer, object)


def imports_by_module(package):
    """What each module imports from the package, in functions and for type checkers too."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }

    def imported(module, node):
        if isinstance(node, ast.Import):
            return [alias.name for alias in node.names]
        home = module if paths[module].name == "__init__.py" else module.rpartition(".")[0]
        source = importlib.util.resolve_name("." * node.level + (node.module or ""), home)
        inner = [f"{source}.{alias.name}" for alias in node.names]
        return [name if name in paths or name.endswith("._native") else source for name in inner]

    return {
        module: {
            name
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.Import | ast.ImportFrom)
            for name in imported(module, node)
            if name in paths
        }
        for module, path in paths.items()
    }


def test_the_package_has_no_import_cycle():
    imports = imports_by_module(PACKAGE)
    assert {"tokenwerk._errors", "tokenwerk.chat.fit"} <= imports["tokenwerk._tokenizer"]
    graphlib.TopologicalSorter(imports).prepare()


def test_a_cycle_through_a_function_would_be_found(tmp_path):
    (tmp_path / "a.py").write_text("from . import b")
    (tmp_path / "b.py").write_text("def late():\n    from .a import name")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_by_module(tmp_path)).prepare()


def test_the_lower_layers_know_no_tokenizer():
    for module, imported in imports_by_module(PACKAGE).items():
        if module.startswith(("tokenwerk._files", "tokenwerk._texts", "tokenwerk.chat", "tokenwerk.cost")):
            assert "tokenwerk._tokenizer" not in imported, module
