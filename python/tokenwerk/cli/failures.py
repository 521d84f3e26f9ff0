"""Words an error for the command line, from its fields."""

import sys

import click

from .._errors import Error, Keyword, TrainingWarning
from . import output


def report(error: BaseException) -> None:
    if sys.flags.dev_mode:
        sys.excepthook(type(error), error, error.__traceback__)
    output.error(_describe(error))


def record(error: Error | OSError) -> dict[str, object]:
    """The error for `--json`."""
    if isinstance(error, Error):
        return {"file": error.path, "line": error.record, "reason": reason(error)}
    return {"file": error.filename, "line": None, "reason": error.strerror or str(error)}


def place(path: str, record: int | None, unit: str) -> str:
    return output.one_line(path if record is None else f"{path}, {unit} {record}")


def reason(problem: object) -> str:
    """The library's messages name its arguments. Here they are named as the running command's options."""
    return problem.reason(_as_option) if isinstance(problem, Error | TrainingWarning) else str(problem)


def _as_option(keyword: Keyword) -> str:
    context = click.get_current_context(silent=True)
    options = {param.name: param for param in context.command.params} if context else {}
    name, _, value = keyword.partition("=")
    if keyword == 'format="text"' and "plain" in options:
        return "--plain"
    if not isinstance(option := options.get(name), click.Option):
        return keyword
    spelled = next(spelling for spelling in option.opts if spelling.startswith("--"))
    return spelled if option.is_flag or not value else f"""{spelled} {value.strip('"')}"""


def _describe(error: BaseException) -> str:
    if isinstance(error, Error):
        where = "" if error.path is None or error.unit is None else f"{place(error.path, error.record, error.unit)}: "
        return where + reason(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Split the input into smaller files."
    if isinstance(error, OSError) and error.strerror:
        return f"{output.one_line(str(error.filename))}: {error.strerror}." if error.filename else error.strerror
    if isinstance(error, OverflowError):
        return f"A number is too large ({error}). Give a smaller one."
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    cause = " ".join(str(error).split())[:500]
    return f"Unexpected {type(error).__name__}: {cause}\nFor a traceback, run it again with PYTHONDEVMODE=1."
