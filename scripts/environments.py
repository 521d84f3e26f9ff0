"""Virtual environments for the other scripts, made with nothing but the standard library."""

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command, cwd=ROOT, **variables):
    """Runs a command, and exits with its status if it fails."""
    command = list(map(str, command))
    print("+", shlex.join(command), flush=True)
    # PYTHONPATH could put another copy of the package ahead of the installed one.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if status := subprocess.run(command, cwd=cwd, env=inherited | variables).returncode:
        sys.exit(status)


def create(folder):
    """Makes an environment unless it exists, and gives its interpreter."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    run(python, "-m", "pip", "install", "--quiet", "pip>=25.1")  # the first that reads dependency groups
    return python


def install(python, *requirements):
    # Most of what the oracles bring is never imported, so compiling it all would be wasted.
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements)
