"""`run`."""

import click

from ..._errors import ArgumentError
from .. import launching, options, parsing, python_path


# Whatever follows the program's name is the program's, with or without `--`.
@click.command(cls=parsing.Command, context_settings={"allow_interspersed_args": False})
@options.argument("words", "-- PROGRAM...", "A command, or a .py file, and its arguments.")
def run(words: tuple[str, ...]) -> int:
    """Start a Python program with tokenwerk as its tiktoken, and under its transformers.

    The program needs no edit. Its workers and subprocesses get the same, and its exit status is this command's.

    Examples:
      tokenwerk run -- python train.py --epochs 3
      tokenwerk run -- pytest -q
    """
    if not words:
        raise ArgumentError("There is no program to run. Name it after --, as in: tokenwerk run -- python train.py")
    command = launching.command_for(list(words))
    python_path.refuse_if_ignored(command)
    return launching.start(command, {"PYTHONPATH": python_path.with_startup_folder()})
