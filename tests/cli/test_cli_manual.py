"""Runs a page's commands in a shell, in order, and compares what they print with what the page shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import examples as python_examples

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE):
        yield from re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def lines(text):
    return [line.rstrip() for line in text.splitlines()]


@pytest.mark.parametrize(("page", "least"), [("cli.md", 14), ("report.md", 3)])
def test_the_manuals_examples_print_what_it_shows(environment, tmp_path, page, least):
    # The page's Python makes the files that its commands read.
    subprocess.run(
        [sys.executable, "-X", "utf8", python_examples.__file__, DOCS / page], cwd=tmp_path, env=environment, check=True
    )
    define = f'tokenwerk() {{ {shlex.quote(sys.executable)} -m tokenwerk "$@"; }}\n'
    shown, printed = [], []
    for command, output in examples(DOCS / page):
        run = subprocess.run(
            ["sh", "-c", define + command],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        shown.append((command, lines(output)))
        printed.append((command, lines(run.stdout.decode())))
    assert len(shown) >= least
    assert printed == shown
