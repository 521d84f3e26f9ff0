"""Runs the examples of docs/cli.md in a shell, in order, and compares what they print with what the page shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"


def examples():
    for block in re.findall(r"^```console\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE):
        yield from re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def lines(text):
    return [line.rstrip() for line in text.splitlines()]


def test_the_manuals_examples_print_what_it_shows(environment, tmp_path):
    define = f'tokenwerk() {{ {shlex.quote(sys.executable)} -m tokenwerk "$@"; }}\n'
    shown, printed = [], []
    for command, output in examples():
        run = subprocess.run(
            ["sh", "-c", define + command],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        shown.append((command, lines(output)))
        printed.append((command, lines(run.stdout.decode())))
    assert len(shown) > 13
    assert printed == shown
