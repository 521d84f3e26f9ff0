"""The shape of the Rust crates: no files that depend on each other, and no type whose methods are spread over files.

The compiler allows both, so this reads the sources. A file depends on the file that defines each name it uses, however
many re-exports lie between. A method call names no file, which is why a type's methods must stay with the type.
"""

import graphlib
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

CRATES = [Path(__file__).parents[1] / "rust" / name / "src" for name in ("core", "bindings")]

NOT_CODE = r"""//[^\n]*|/\*.*?\*/|\bb?r(?P<hashes>\#*)".*?"(?P=hashes)|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']*)'"""
TOKEN = re.compile(rf"{NOT_CODE}|(?P<code>\w+|::|->|\.\.|\S)", re.DOTALL)
DEFINING = {"const", "enum", "fn", "static", "struct", "trait", "type"}


@dataclass
class Module:
    file: str
    parent: "Module | None" = None
    children: dict[str, "Module"] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    imported: dict[str, list[str]] = field(default_factory=dict)
    globs: list[list[str]] = field(default_factory=list)
    paths: list[list[str]] = field(default_factory=list)
    implemented: list[list[str]] = field(default_factory=list)

    def walk(self):
        yield self
        for child in self.children.values():
            yield from child.walk()

    def resolve(self, path):
        """The module that defines what `path` names, and whether that is the module itself. `None` if foreign."""
        name, *rest = path or ["self"]
        if name == "crate":
            return self.parent.resolve(path) if self.parent else self.resolve(rest)
        if name == "super":
            return self.parent.resolve(rest)
        if name == "self":
            return self.resolve(rest) if rest else (self, True)
        # A function may have the name of a module, as in `pub use chunks::chunks`.
        if name in self.children and (rest or name not in self.imported.keys() | self.defined):
            return self.children[name].resolve(rest)
        if name in self.defined:
            return self, False
        if name in self.imported:
            source = self.imported[name]
            is_foreign = source[0] == name and name not in self.children
            return None if is_foreign else self.resolve(source + rest)
        sources = [self.resolve(glob) for glob in self.globs if glob[0] in {"crate", "super", *self.children}]
        return next(filter(None, (source.resolve(path) for source, is_module in sources if is_module)), None)


def tokens_of(file):
    """The tokens backwards, so that `pop` takes the next."""
    return [match["code"] for match in TOKEN.finditer(file.read_text("utf-8")) if match["code"]][::-1]


def take_path(tokens, first):
    path = [first]
    while tokens[-1] == "::" and tokens[-2].isidentifier():
        tokens.pop()
        path.append(tokens.pop())
    return path


def take_use(tokens, prefix):
    """Each name that a `use` brings in, with its path."""
    token = tokens.pop()
    if token == "{":
        while tokens[-1] != "}":
            yield from take_use(tokens, prefix)
            if tokens[-1] == ",":
                tokens.pop()
        tokens.pop()
    elif tokens[-1] == "::":
        tokens.pop()
        yield from take_use(tokens, [*prefix, token])
    else:
        path = prefix if token in ("self", "*") else [*prefix, token]
        name = "*" if token == "*" else path[-1]
        if tokens[-1] == "as":
            _, name = tokens.pop(), tokens.pop()
        yield name, path


def implemented_type(tokens):
    """The type of the `impl` block whose header comes next, unless the block is for a trait."""
    header, depth = [], 0
    for token in reversed(tokens):
        if token in ("{", "where"):
            break
        depth += token == "<"
        header += [token] if depth == 0 and token != "::" else []
        depth -= token == ">"
    return None if "for" in header else header


def read_module(module, tokens, source, folder):
    """Reads to the end of the module, and reads its children, whose files are in `folder`."""
    depth, earlier = 0, [";", ";"]
    while tokens and depth >= 0:
        token = tokens.pop()
        depth += (token == "{") - (token == "}")
        if token == "mod":
            name, is_inline = tokens.pop(), tokens.pop() == "{"
            if is_inline:
                child = read_module(Module(module.file, module), tokens, source, folder / name)
            else:
                file = next(filter(Path.exists, [folder / f"{name}.rs", folder / name / "mod.rs"]))
                child = Module(file.relative_to(source).as_posix(), module)
                read_module(child, tokens_of(file), source, folder / name)
            # A unit test may use anything, since nothing uses it.
            module.children |= {} if name == "tests" else {name: child}
        elif token == "use":
            is_export = earlier[-1] in ("pub", ")")
            for name, path in take_use(tokens, []):
                module.globs += [path] if name == "*" else []
                module.imported[name] = path
                module.paths += [] if is_export else [path]
        elif token == "impl" and earlier[-1] in (";", "}", "]"):
            module.implemented += filter(None, [implemented_type(tokens)])
        elif depth == 0 and (earlier[-1] in DEFINING or earlier == ["macro_rules", "!"]) and token not in DEFINING:
            module.defined.add(token)
        elif token.isidentifier() and earlier[-1] not in (".", "::"):
            module.paths.append(take_path(tokens, token))
        earlier = [earlier[-1], token]
    return module


def read_crate(source):
    return read_module(Module("lib.rs"), tokens_of(source / "lib.rs"), source, source)


def dependencies(source):
    graph = {}
    for module in read_crate(source).walk():
        found = filter(None, map(module.resolve, module.paths))
        files = {target.file for target, is_module in found if not is_module}
        graph.setdefault(module.file, set()).update(files - {module.file})
    return graph


def cycle_in(source):
    try:
        graphlib.TopologicalSorter(dependencies(source)).prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return None


def stray_impls(source):
    modules = read_crate(source).walk()
    blocks = [(module, path, module.resolve(path)) for module in modules for path in module.implemented]
    return [(module.file, path[-1]) for module, path, found in blocks if found and found[0].file != module.file]


@pytest.mark.parametrize("source", CRATES, ids=["core", "bindings"])
def test_no_files_depend_on_each_other(source):
    assert cycle_in(source) is None


@pytest.mark.parametrize("source", CRATES, ids=["core", "bindings"])
def test_a_types_methods_are_in_its_own_file(source):
    assert stray_impls(source) == []


@pytest.mark.parametrize("source", CRATES, ids=["core", "bindings"])
def test_every_file_is_read(source):
    files = {file.relative_to(source).as_posix() for file in source.rglob("*.rs") if file.name != "tests.rs"}
    graph = dependencies(source)
    assert graph.keys() == files
    assert sum(map(len, graph.values())) > len(files)


def small_crate(folder, changes):
    files = {
        "lib.rs": "mod shapes; mod text; pub use shapes::{Square, area}; pub use text::Label as Name;",
        "text.rs": "pub struct Label;",
        "shapes/mod.rs": "mod area; mod square; pub use area::area; pub(crate) use square::*; pub struct Unit;",
        "shapes/area.rs": "use super::{Square, Unit}; pub fn area(_: Square) -> Unit { Unit }",
        "shapes/square.rs": "pub struct Square<T = u8>(crate::Name, T); impl<T> Square<T> {}",
    }
    (folder / "shapes").mkdir()
    for name, code in files.items():
        (folder / name).write_text(f"{code}\n{changes.get(name, '')}")
    return folder


@pytest.mark.parametrize(
    ("file", "code", "others"),
    [
        ("text.rs", "use crate::Square;", {"shapes/square.rs"}),
        ("text.rs", "use crate::{shapes::{self as forms}}; fn f(_: forms::Square) {}", {"shapes/square.rs"}),
        ("text.rs", "use super::*; fn f<'a>(_: &'a Square, _: [u8; '\"' as usize]) {}", {"shapes/square.rs"}),
        ("text.rs", "mod inner { fn f(_: super::super::Square) {} }", {"shapes/square.rs"}),
        ("shapes/square.rs", "fn f() { crate::area(todo!()); }", {"shapes/area.rs"}),
        ("shapes/mod.rs", "fn f() -> Unit { area(todo!()) }", {"shapes/area.rs"}),
        ("text.rs", '/// [`crate::Square`]\nconst A: &str = r#"" crate::Square"#;', None),
        ("text.rs", "#[cfg(test)] mod tests { use crate::Square; }", None),
    ],
)
def test_a_cycle_is_found_however_it_is_written(tmp_path, file, code, others):
    assert cycle_in(small_crate(tmp_path, {file: code})) == (others and {file, *others})


def test_methods_in_another_file_are_found_but_a_trait_may_be_implemented_anywhere(tmp_path):
    code = "impl<T: Into<u8>> Square<T> {} impl Drop for Unit {} fn f(_: impl Copy) {}"
    assert stray_impls(small_crate(tmp_path, {"shapes/area.rs": code})) == [("shapes/area.rs", "Square")]
