"""Installs tokenwerk in each way that users do, outside the checkout, and runs the README's examples there.

Each way compiles the engine. MATURIN_PEP517_ARGS="--profile dev" makes that quicker. The Git URL gives the last commit.
"""

import argparse
import tempfile
from pathlib import Path

from environments import ROOT, create, install, run

WAYS = ["wheel", "sdist", "git"]


def source(way, scratch):
    """What to give to `pip install`."""
    if way == "git":
        return f"git+{ROOT.as_uri()}"
    builder = create(scratch / "builder")
    install(builder, "build")
    run(builder, "-m", "build", f"--{way}", "--outdir", scratch / way)
    (built,) = (scratch / way).iterdir()
    return built


def check(way, scratch):
    python = create(scratch / f"{way}-environment")
    install(python, source(way, scratch))
    folder = scratch / f"{way}-work"
    folder.mkdir()
    run(python.with_name("tokenwerk"), "count", "-t", "gpt2", "It runs offline.", cwd=folder, TOKENWERK_OFFLINE="1")
    run(python, ROOT / "tests" / "examples.py", ROOT / "README.md", cwd=folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WAYS)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        for way in [only] if only else WAYS:
            check(way, Path(scratch))
    print("Each installation ran the examples.")


if __name__ == "__main__":
    main()
