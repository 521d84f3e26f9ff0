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


def caps(kind, megabytes, seconds):
    """Code that lets its process take so much more memory, of the kind "DATA" or "AS", and so much processor time.

    The cap is relative, since free-threaded Python reserves a gigabyte when it starts.
    """
    field = {"DATA": "VmData", "AS": "VmSize"}[kind]
    return f"""
import pathlib, resource
used = int(pathlib.Path("/proc/self/status").read_text().split("{field}:")[1].split()[0]) << 10
resource.setrlimit(resource.RLIMIT_{kind}, (used + ({megabytes} << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({seconds}, {seconds}))
"""
