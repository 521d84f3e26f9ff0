"""Where `chunks` cuts source code."""

import ast
import sysconfig
import tokenize
from itertools import accumulate, pairwise
from pathlib import Path

import pytest

# Each is one definition, with the blank lines and the text at the margin that could be taken for its end.
DEFINITIONS = {
    "python": "# Adds.\n@cached(\n    size=1,\n)\n@other\ndef add(\n    a,\n):\n    b = a\n\n    return b\n",
    "a string": 'def usage():\n    text = """\nUsage: it\'s (\n\ndef not_one():\n"""\n\n    return text\n',
    "a comment": "def add(a):\n    b = a\n\n# print(b)\n\n    return b\n",
    "a list": "def sizes():\n    all = [\n1,\n\n2,\n]\n\n    return all\n",
    "a backslash": "def add(a):\n    b = a + \\\n1\n\n    return b\n",
    "branches": "try:\n    a()\n\nexcept Error:\n    b()\n\nelse:\n    c()\n",
    "c": "/*\n * Adds.\n */\nint add(int a) {\n\tint b = '{';\n\n#ifdef X\n\tb++;\n#endif\n\nout:\n\treturn b;\n\n}\n",
    "allman": "[Test]\nvoid Add(int a)\n{\n    if (a)\n    {\n        b();\n    }\n\n    c();\n}\n",
    "gnu": "static int\nadd (int a)\n{\n  int b;\n\n  return b;\n}\n",
    "rust": "/// Adds.\n#[inline]\nfn add<'a, T>(a: &'a T)\nwhere\n    T: Copy,\n{\n    let b = a;\n\n    b\n}\n",
    "go": "// Usage.\nvar usage = `\n}\n\nfunc no() {\n\nmore\n`\n",
    "javascript": "if (a &&\n    b) {\n  c();\n\n} else {\n\n  d(() => {\n    e();\n  });\n}\n",
    "ruby": "# Adds.\ndef add(a)\n  b = a\n\n  b\nrescue Error\n  nil\n\nend\n",
    "shell": "if true; then\n  cat <<EOF\nfi\n\nit's text\nEOF\n\n  echo $#\nfi\n",
}


@pytest.fixture(scope="module")
def tok(load):
    return load("o200k_base")


def parts(tok, text, *budget):
    return [chunk.text for chunk in tok.chunks(text, *budget, format="code")]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", DEFINITIONS)
def test_a_definition_that_fits_stays_whole_with_its_comments(tok, kind, line_end):
    definition = (DEFINITIONS[kind] + "\n").replace("\n", line_end)
    for budget in range(tok.count(definition), tok.count(definition * 2)):
        assert parts(tok, definition * 3, budget) == [definition] * 3, budget


@pytest.mark.parametrize("kind", ["python", "a comment", "allman", "rust", "ruby"])
@pytest.mark.parametrize(("head", "indent", "foot"), [("class A:\n", "    ", ""), ("\ufeffclass A\n{\n", "\t", "}\n")])
def test_a_class_that_does_not_fit_is_cut_between_its_members(tok, kind, head, indent, foot):
    member = "".join(indent + line if line.strip() else line for line in DEFINITIONS[kind].splitlines(True)) + "\n"
    for budget in range(tok.count(head + member), tok.count(member * 2)):
        assert parts(tok, head + member * 3 + foot, budget) == [head + member, member, member + foot], budget


def test_members_that_are_not_indented_are_found_too(tok):
    member = DEFINITIONS["c"] + "\n"
    chunks = parts(tok, "namespace a {\n" + member * 3 + "}\n", tok.count(member) + 10)
    assert chunks == ["namespace a {\n" + member, member, member + "}\n"]


def test_a_function_that_fits_only_without_its_comment_stays_whole(tok):
    comment, function = (
        "# This adds one and one, and gives the sum.\n",
        "@cached\ndef add():\n    a = 1\n\n    return a\n",
    )
    assert parts(tok, comment + function, tok.count(function)) == [comment, function]


@pytest.mark.parametrize(
    "definition",
    [
        "fn f<T>(x: T) -> T\nwhere\n    T: Copy,\n{\n    let y = x;\n    y\n}\n",
        "static int\nfoo(int a,\n    int b)\n{\n    int c = a;\n\n    return c + b;\n}\n",
        "def f\n  a\nrescue Foo\n  b\n\nensure\n  c\nend\n",
        "<div>\n  <p>Hello there</p>\n\n  <p>Bye</p>\n</div>\n",
    ],
    ids=["rust", "c", "ruby", "html"],
)
@pytest.mark.parametrize("before", ["x = 1;\n", "/// Returns its argument, and does nothing else at all.\n"])
def test_a_definition_stays_whole_with_no_blank_line_around_it(tok, before, definition):
    for budget in range(tok.count(definition), tok.count(definition) + 15):
        assert any(definition in part for part in parts(tok, before + definition + "y = 2;\nz = 3;\n", budget)), budget


def test_a_long_function_is_cut_at_lines_and_not_at_sentences(tok):
    text = "def say():\n" + "    print('One. Two. Three.')  # Four. Five.\n" * 20
    for budget in range(20, 60):
        assert all(part.endswith("\n") and "print" in part for part in parts(tok, text, budget))


def test_what_is_never_closed_does_not_hide_the_definitions_after_it(tok):
    function = "def add(a):\n    b = a\n\n    return b\n\n"
    chunks = parts(tok, 'x = ( /* """ `\n\n' + function * 4, tok.count(function) + 5)
    assert chunks[1:] == [function] * 4


def test_pythons_division_hides_no_bracket(tok):
    first, last = "def half(a):\n    return int(a // 2)\n\n", "def third(a):\n    return a // int(\n        3\n    )\n"
    function = "def add(a):\n    b = a\n\n    return b\n\n"
    text = first + function * 3 + last
    for budget in range(tok.count(last), 60):
        assert all(part.startswith("def ") for part in parts(tok, text, budget, 0)), budget


def test_an_overlap_starts_at_a_line(tok):
    text = "def fill():\n" + "".join(f"    rows_of_table_{index} = []\n" for index in range(40))
    chunks = tok.chunks(text, 60, 20, format="code")
    assert all(after.start < before.end and text[after.start - 1] == "\n" for before, after in pairwise(chunks))


def test_an_overlap_gives_way_to_a_definition_that_fits(tok):
    definition = DEFINITIONS["python"] + "\n"
    assert parts(tok, definition * 3, tok.count(definition) + 1, 12) == [definition] * 3


@pytest.mark.parametrize("overlap", [0, 64])
def test_functions_of_the_standard_library_that_fit_stay_whole(tok, overlap):
    fitting = broken = 0
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        with tokenize.open(path) as file:
            text = file.read()
        chunks = tok.chunks(text, 512, overlap, format="code")
        lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                start, end = lines[[*node.decorator_list, node][0].lineno - 1], lines[node.end_lineno] - 1
                if tok.count(text[start:end]) <= 512:
                    fitting += 1
                    broken += not any(chunk.start <= start and end <= chunk.end for chunk in chunks)
    assert fitting > 3000
    assert broken <= 0.002 * fitting
