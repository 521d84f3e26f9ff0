"""Fresh Python processes, for tests of imports, signals, forks and memory."""

import os
import subprocess
import sys
import textwrap


def start_python(code, *arguments, **variables):
    command = [sys.executable, "-X", "utf8", "-c", textwrap.dedent(code), *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")


def output_of(process):
    """What the process prints. It must succeed."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output.strip()


def run_python(code, *arguments, **variables):
    return output_of(start_python(code, *arguments, **variables))
