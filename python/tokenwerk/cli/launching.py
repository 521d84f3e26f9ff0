"""Starts another program in this one's place, as a shell would have started it."""

import errno
import os
import shutil
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from . import output

# No system reads more of a `#!` line.
_LINE_BYTES = 512


def command_for(words: list[str]) -> list[str]:
    """A .py file that cannot start by itself gets this Python. It needs no `./`."""
    program, *arguments = words
    if not program.endswith(".py"):
        return words
    path = os.path.join(os.curdir, program) if os.path.isfile(program) else shutil.which(program)
    if path is None:
        return words
    if sys.platform != "win32" and os.access(path, os.X_OK) and interpreter_line(path):
        return [program if os.path.dirname(program) else path, *arguments]
    return [sys.executable, "--", program if os.path.isfile(program) else path, *arguments]


def interpreter_line(program: str) -> list[str]:
    """The words after the `#!` of a script. Any other program has none."""
    return _first_line(program).split()


def _first_line(program: str) -> str:
    path = shutil.which(program)
    # Reading a pipe or a device would take its data, or wait.
    if path is not None and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            if file.read(2) == b"#!":
                return os.fsdecode(file.readline(_LINE_BYTES))
    return ""


def start(command: list[str], variables: dict[str, str]) -> int:
    """Gives the exit status, unless this process has become the program."""
    environment = _inherited_environment() | variables
    try:
        return (_wait_for if sys.platform == "win32" else _become)(command, environment)
    except OSError as error:
        return _report(command[0], error)


def _inherited_environment() -> dict[str, str]:
    """In the C locale, Python sets LC_CTYPE for itself. Linux still has the value that this process was given."""
    environment = dict(os.environ)
    with suppress(OSError), open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
        environment.pop("LC_CTYPE", None)
        for name, _, value in (entry.partition("=") for entry in entries):
            if name == "LC_CTYPE":
                environment[name] = value
    return environment


def _become(command: list[str], environment: dict[str, str]) -> NoReturn:
    """The program keeps this process's ID, so signals and the exit status need no passing on."""
    if not command[0]:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    # Python ignores these two from its start, and a program would inherit that.
    previous = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGPIPE, signal.SIGXFSZ)}
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        path = shutil.which(command[0])
        if error.errno != errno.ENOEXEC or path is None or not _is_text(path):
            raise
        # By convention, a script with no `#!` line is the shell's.
        os.execve("/bin/sh", ["sh", path, *command[1:]], environment)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _is_text(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" not in file.readline(_LINE_BYTES)


def _wait_for(command: list[str], environment: dict[str, str]) -> int:
    """Windows cannot replace a process. Its console sends Ctrl-C and Ctrl-Break to the program too, which decides."""
    import subprocess

    for name in "SIGINT", "SIGBREAK":
        if hasattr(signal, name):
            # The program would inherit SIG_IGN.
            signal.signal(getattr(signal, name), lambda *_: None)
    # By itself, Windows would not find a .bat file, and would look beside this Python before it looks on PATH.
    status = subprocess.call([shutil.which(command[0]) or command[0], *command[1:]], env=environment, close_fds=False)
    # The status of a crash has its top bit set, and `sys.exit` takes a signed number.
    return status - (1 << 32) if status >= 1 << 31 else status


def _report(program: str, error: OSError) -> int:
    name = output.one_line(program) or "''"
    if not isinstance(error, FileNotFoundError):
        fix = "Name a file that may be executed, or put its interpreter before it."
        output.error(f"{name} cannot be run: {error.strerror}.\n{fix}")
        return output.NOT_EXECUTABLE
    if _first_line(program).endswith("\r\n"):
        output.error(f"{name} has Windows line ends, which hide its interpreter.\nSave it with Unix line ends.")
    elif line := interpreter_line(program):
        output.error(f"{name} needs {output.one_line(line[0])}, which is not there.\nPut its interpreter before it.")
    else:
        output.error(f"{name}: there is no such program.\n{_advice(program)}")
    return output.NOT_FOUND


def _advice(program: str) -> str:
    if program.startswith("-"):
        return "Put python before its options."
    if "=" in program:
        return "Set variables before tokenwerk run."
    return "Leave out the quotes around the command." if " " in program else "Give its path, or add its folder to PATH."
