"""Runs the ```python blocks of a Markdown page as one program, with OpenAI's vocabularies at hand.

It needs no test tools, so it also checks a bare installation: python examples.py PAGE
"""

import os
import re
import sys
import tempfile
from pathlib import Path

import vocabularies


def program(page):
    """The page's code, with all other lines blank, so that a traceback gives the page's own line numbers."""
    lines, indent = [], None
    for line in page.read_text(encoding="utf-8").split("\n"):
        if indent is not None and line.strip() == "```":
            indent = None
        lines.append("" if indent is None else line[indent:])
        if fence := re.fullmatch(r"( *)```python *", line):
            indent = len(fence[1])
    return "\n".join(lines)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        if "TOKENWERK_VOCAB_DIR" not in os.environ:
            vocabularies.provide(Path(folder))
        exec(compile(program(page), page, "exec"), {"__name__": "__main__"})
