"""The PYTHONPATH by which `run` reaches each Python that a program starts, and the commands that would ignore it."""

import os
import re
import shutil
import sys

from .._errors import ArgumentError
from . import launching, output

_INSIDE = os.path.join("_adapters", "startup")
_STARTUP = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), _INSIDE)
_PYTHON = re.compile(r"(python|pypy|py)[\d.]*[dtw]*(\.exe)?", re.IGNORECASE)
_EFFECTS = {"I": "ignore PYTHONPATH", "E": "ignore PYTHONPATH", "S": "skip sitecustomize"}


def with_startup_folder() -> str:
    """The variable's present value, after the folder of tokenwerk's sitecustomize."""
    if os.pathsep in _STARTUP:
        raise ArgumentError(
            f"PYTHONPATH cannot name {output.one_line(_STARTUP)}, since that holds {os.pathsep!r}. "
            "Install tokenwerk in another folder."
        )
    # An empty entry means the working folder, but an empty variable has no entries.
    entries = value.split(os.pathsep) if (value := os.environ.get("PYTHONPATH")) else []
    # An outer `run`, perhaps of another installation, has put its folder there.
    return os.pathsep.join([_STARTUP, *(each for each in entries if not _is_startup_folder(each))])


def _is_startup_folder(entry: str) -> bool:
    return entry.endswith(os.path.join("tokenwerk", _INSIDE))


def refuse_if_ignored(command: list[str]) -> None:
    """Looks at the command, and at the `#!` line of its program. What a shell script goes on to do cannot be seen."""
    command = _checked(command, "Leave it out")
    if command and (line := launching.interpreter_line(command[0])):
        script = output.one_line(shutil.which(command[0]) or command[0])
        _checked(line, f"It is in the first line of {script}. Name the interpreter yourself, before that file")


def _checked(command: list[str], fix: str) -> list[str]:
    """Gives the command without any `env` before it."""
    while command and os.path.basename(command[0]) == "env":
        command = _after_env(command[1:], fix)
    if command and (command[0] == sys.executable or _PYTHON.fullmatch(os.path.basename(command[0]))):
        for flag in _python_flags(command[1:]):
            if flag in _EFFECTS:
                raise _refusal(f"-{flag} makes Python {_EFFECTS[flag]}", fix)
    return command


def _python_flags(arguments: list[str]) -> str:
    """The letters of the interpreter's own options. They end at the script, the module or the code."""
    flags, words = "", iter(arguments)
    for word in words:
        if word in ("-", "--") or not word.startswith("-"):
            break
        if word.startswith("--"):
            if word == "--check-hash-based-pycs":
                next(words, None)
            continue
        # These four take a value, which is the rest of the word or else the next word.
        letters, *valued = re.split("([cmWX])", word[1:], maxsplit=1)
        flags += letters
        if valued and valued[0] in "cm":
            break
        if valued and not valued[1]:
            next(words, None)
    return flags


def _after_env(arguments: list[str], fix: str) -> list[str]:
    words = list(arguments)
    while words and (words[0].startswith("-") or "=" in words[0]):
        word = words.pop(0)
        if word in ("-u", "--unset", "-C", "--chdir") and words:
            word += f" {words.pop(0)}"
        if word.startswith("-S"):
            words[:1] = " ".join([word[2:], *words[:1]]).split()
        elif re.fullmatch(r"-|-v*i\w*|--ignore-environment|(-u ?|--unset[ =])PYTHONPATH", word):
            raise _refusal(f"env {word} removes PYTHONPATH", fix)
        elif word.startswith("PYTHONPATH=") and not any(map(_is_startup_folder, word.split(os.pathsep))):
            raise _refusal("env replaces PYTHONPATH", f"{fix}, and set the variable before tokenwerk run")
    return words


def _refusal(cause: str, fix: str) -> ArgumentError:
    return ArgumentError(
        f"{cause}, so the program would run without tokenwerk.\n"
        f"{fix}. Or call tokenwerk.install(transformers=True) in the program."
    )
