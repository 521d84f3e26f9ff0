"""The arguments and options that several commands share."""

from typing import Annotated, Any

from typer import Argument, CallbackParam, Option

from .._numbers import read_whole
from .loading import DEFAULT, VARIABLE

INPUT = "Input"
TOKENIZER = "Tokenizer"


def whole(*names: str, least: int = 0, most: int | None = None, **settings: Any) -> Any:
    """An option that takes a whole number. Typer's own `int` would read 10.000 as ten."""

    def read(param: CallbackParam, typed: str | None) -> int | None:
        return None if typed is None else read_whole(param.opts[0], typed, least, most)

    return Option(*names, metavar="N", parser=str, callback=read, **settings)


Text = Annotated[
    list[str] | None,
    Argument(metavar="[TEXT]", help="The text. Without it or -f, standard input is read."),
]
Files = Annotated[
    list[str] | None,
    Option("--file", "-f", metavar="PATH...", help="Read files or folders instead.", rich_help_panel=INPUT),
]
File = Annotated[
    list[str] | None, Option("--file", "-f", metavar="PATH", help="Read a file instead.", rich_help_panel=INPUT)
]
Encoding = Annotated[str, Option(metavar="NAME", help="The files' character encoding.", rich_help_panel=INPUT)]
Field = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Read JSON Lines, and take the text from this field. For .jsonl files, the default is text.",
        rich_help_panel=INPUT,
    ),
]
Plain = Annotated[bool, Option("--plain", help="Read .jsonl files as plain text.", rich_help_panel=INPUT)]

TokenizerSource = Annotated[
    str | None,
    Option(
        "--tokenizer",
        "-t",
        metavar="SOURCE",
        help=f"An encoding, model, hub repository, file or folder. By default ${VARIABLE}, or else {DEFAULT}.",
        rich_help_panel=TOKENIZER,
    ),
]
TokenizerSources = Annotated[
    list[str] | None,
    Option(
        "--tokenizer",
        "-t",
        metavar="SOURCE",
        help="An encoding, model, hub repository, file or folder. Repeat it for several.",
        rich_help_panel=TOKENIZER,
    ),
]
Pattern = Annotated[
    str | None,
    Option(metavar="NAME", help="How a rank file splits: gpt2, cl100k, o200k or a regex.", rich_help_panel=TOKENIZER),
]
Revision = Annotated[
    str | None, Option(metavar="REF", help="A hub repository's branch, tag or commit.", rich_help_panel=TOKENIZER)
]

AddSpecialTokens = Annotated[bool, Option("--add-special-tokens", help="Count the model's start and end tokens too.")]
Threads = Annotated[int | None, whole(least=1, help="By default, all cores.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Leave out the summary on standard error.")]
