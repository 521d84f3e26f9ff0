"""Builds tokenwerk into the environment .venv-test and runs all tests. Arguments go to pytest."""

import sys

from environments import ROOT, create, install, run

python = create(ROOT / ".venv-test")
install(python, ".[arrow,ray,view]", "--group", "test")
run("cargo", "test", "--quiet", "--package", "tokenwerk")
run(python, "-m", "pytest", "--numprocesses", "2", *sys.argv[1:])
