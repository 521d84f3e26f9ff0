"""Ways to declare an option, and the options that several commands share.

An option that sets an argument of the library has that argument's name, so that the library's errors can name it.
"""

from __future__ import annotations

from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from . import parsing
from .inputs import Inputs
from .loading import DEFAULT, VARIABLE, Loader

if TYPE_CHECKING:
    from collections.abc import Callable

    Declaration = Callable[[Callable[..., Any]], Callable[..., Any]]

INPUT = "Input"
_TOKENIZER = "Tokenizer"


def command(function: Callable[..., Any]) -> click.Command:
    return click.command(cls=parsing.Command)(function)


def argument(name: str, metavar: str, help: str) -> Declaration:
    return click.argument(name, cls=parsing.Argument, metavar=metavar, help=help)


def value(names: str, metavar: str, help: str, **settings: Any) -> Declaration:
    """`names` has the option's spellings, and last the name of its parameter if that is another."""
    return click.option(*names.split(), cls=parsing.Option, metavar=metavar, help=help, **settings)


def flag(names: str, help: str, **settings: Any) -> Declaration:
    return click.option(*names.split(), cls=parsing.Option, is_flag=True, help=help, **settings)


def choice(names: str, choices: str, help: str, **settings: Any) -> Declaration:
    """`choices` has a bar between each two."""
    return value(names, choices, help, type=click.Choice(choices.split("|"), case_sensitive=False), **settings)


def number(names: str, metavar: str, help: str, reader: str, limits: dict[str, Any], **settings: Any) -> Declaration:
    """An option that is read by one of the functions in `_numbers`. Click's own `int` would refuse 10,000."""

    def read(context: click.Context, option: click.Parameter, typed: str | None) -> object:
        if typed is None:
            return None
        # Its import takes a few milliseconds, which a command with no number need not spend.
        from .. import _numbers

        return getattr(_numbers, reader)(option.opts[0], typed, **limits)

    return value(names, metavar, help, type=str, callback=read, **settings)


def whole(names: str, help: str, least: int = 0, most: int | None = None, **settings: Any) -> Declaration:
    return number(names, "N", help, "read_whole", {"least": least, "most": most}, **settings)


def share(names: str, help: str, *, may_be_one: bool = False, **settings: Any) -> Declaration:
    return number(names, "SHARE", help, "read_share", {"may_be_one": may_be_one}, **settings)


def price(names: str, help: str, **settings: Any) -> Declaration:
    return number(names, "PRICE", help, "read_decimal", {}, **settings)


def bundle(name: str, make: Callable[..., object], *declarations: Declaration) -> Declaration:
    """Options that reach the command as one parameter, `name`, which `make` builds from their values."""

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def bundled(**values: Any) -> Any:
            made = make(**{key: values.pop(key) for key in keys})
            return function(**values, **{name: made})

        before = len(getattr(function, "__click_params__", ()))
        declared: Any = bundled
        for declaration in reversed(declarations):
            declared = declaration(declared)
        keys = [param.name for param in declared.__click_params__[before:]]
        return declared  # type: ignore[no-any-return]

    return declare


text = argument("texts", "[TEXT]", "The text. Without it or -f, standard input is read.")
files = value("--file -f files", "PATH...", "Read files, folders or globs.", multiple=True, heading=INPUT)
file = value("--file -f files", "PATH", "Read a file.", multiple=True, heading=INPUT)
encoding = value(
    "--encoding", "NAME", "The encoding of files that have no byte-order mark.", default="utf-8", heading=INPUT
)
plain = flag("--plain", "Read each file as plain text, whatever its name or its NUL bytes.", heading=INPUT)
extract = flag("--extract", "Read the visible text of a web page, and not its HTML.", heading=INPUT)
# How the files of a folder are chosen, and how their texts are found.
walking = (
    files,
    value(
        "--field --column",
        "NAME",
        "Read records or rows, with the text in this field or column. In .jsonl and .parquet, the default is text.",
        heading=INPUT,
    ),
    encoding,
    extract,
    value(
        "--exclude", "GLOB", "Pass over such files and folders. Repeat it for several.", multiple=True, heading=INPUT
    ),
    flag("--gitignore", "Pass over what .gitignore files list.", heading=INPUT),
)
keep_going = flag("--keep-going", "Go on after a file or a record that cannot be read, and exit with 2.", heading=INPUT)

one_text = bundle("inputs", Inputs, text, file, encoding, extract, plain)
many_texts = bundle("inputs", Inputs, text, *walking, plain, keep_going)

_SOURCE = "An encoding, model, hub repository, file or folder."
_loading = (
    value("--pattern", "NAME", "How a rank file splits: gpt2, cl100k, o200k or a regex.", heading=_TOKENIZER),
    value("--revision", "REF", "A hub repository's branch, tag or commit.", heading=_TOKENIZER),
    value("--subfolder", "PATH", "Where in the folder or repository the tokenizer is.", heading=_TOKENIZER),
    value("--tokenizer-file filename", "NAME", "One file there, such as one of several GGUFs.", heading=_TOKENIZER),
)
tokenizer = bundle(
    "loader",
    Loader,
    value(
        "--tokenizer -t source", "SOURCE", f"{_SOURCE} By default ${VARIABLE}, or else {DEFAULT}.", heading=_TOKENIZER
    ),
    *_loading,
)
tokenizers = bundle(
    "loader",
    Loader,
    value("--tokenizer -t sources", "SOURCE", f"{_SOURCE} Repeat it for several.", multiple=True, heading=_TOKENIZER),
    *_loading,
)

allow_loss = flag("--allow-loss", "With --chat: the template may drop a part, as on a server.", heading=INPUT)
add_special_tokens = flag("--add-special-tokens", "Count the model's start and end tokens too.")
threads = whole("--threads", "By default, all cores.", least=1)
force = flag("--force", "Replace a file or a tokenizer that is already there.")
as_json = flag("--json as_json", "Print JSON.")
quiet = flag("--quiet -q", "Leave out the summary on standard error.")
