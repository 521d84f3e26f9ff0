"""Virtual environments for the other scripts, made with nothing but the standard library."""

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The first could put another copy of the package ahead of the installed one. With the second, each process that a
# test starts would compile all that it imports.
NOT_INHERITED = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")


def run(*command, cwd=ROOT, **variables):
    """Runs a command, and exits with its status if it fails."""
    command = list(map(str, command))
    print("+", shlex.join(command), flush=True)
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    if status := subprocess.run(command, cwd=cwd, env=inherited | variables).returncode:
        sys.exit(status)


def interpreter(folder):
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def create(folder):
    """Makes an environment unless it exists, and gives its interpreter."""
    python = interpreter(folder)
    if not python.exists():
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    return python


def install(python, *requirements):
    run(python, "-m", "pip", "install", "--quiet", *requirements)


def install_checkout(python, *, profile, extras=(), groups=()):
    """Builds this checkout with a Cargo profile. It uses uv, which unpacks the large oracles during the build."""
    install(python, "uv>=0.8")
    command = [python, "-m", "uv", "pip", "install", "--quiet", "--python", python, "--reinstall-package", "tokenwerk"]
    project = f".[{','.join(extras)}]" if extras else "."
    run(*command, project, *(f"--group={group}" for group in groups), MATURIN_PEP517_ARGS=f"--profile {profile}")


def install_apart(python, requirement, folder):
    """Puts one package, without its dependencies, where only a process that asks for it finds it. It needs uv."""
    uv = [python, "-m", "uv", "pip", "install", "--quiet", "--python", python]
    run(*uv, "--no-deps", "--target", folder, requirement)
