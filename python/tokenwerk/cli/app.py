"""The list of commands, and the parsing of their arguments."""

from importlib import import_module
from typing import Annotated

import typer

from .. import __version__
from . import help, output, parsing

# Each command, with the module in `commands` that holds it and its heading in the help.
COMMANDS = {
    "encode": ("codec", "Tokens"),
    "decode": ("codec", "Tokens"),
    "show": ("show", "Tokens"),
    "view": ("view", "Tokens"),
    "count": ("count", "Budgets"),
    "compare": ("compare", "Budgets"),
    "truncate": ("cut", "Budgets"),
    "chunk": ("cut", "Budgets"),
    "cost": ("cost", "Budgets"),
    "fetch": ("vocabularies", "Vocabularies and corpora"),
    "convert": ("vocabularies", "Vocabularies and corpora"),
    "train": ("train", "Vocabularies and corpora"),
    "pack": ("pack", "Vocabularies and corpora"),
}
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


def _print_version(wanted: bool) -> None:
    if wanted:
        output.line(f"tokenwerk {__version__}")
        raise typer.Exit


def _tokenwerk(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Count, cut, price and look at the tokens of language models.

    Example:
      tokenwerk show -t gpt2 "Tokens are not words."
    """


def run(arguments: list[str]) -> int:
    app = typer.Typer(cls=help.Group, add_completion=False, context_settings=_SETTINGS)
    app.callback()(_tokenwerk)
    # Only the command that runs is imported.
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        module, heading = COMMANDS[name]
        function = getattr(import_module(f"{__package__}.commands.{module}"), name)
        app.command(name, cls=parsing.Command, rich_help_panel=heading)(function)
    if arguments[:1] == ["pack"]:
        from .commands.pack import with_ray_address

        arguments = with_ray_address(arguments)
    try:
        command = typer.main.get_command(app)
        with command.make_context("tokenwerk", list(arguments) or ["--help"]) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        name = f" {arguments[0]}" if arguments[0] in COMMANDS else ""
        output.error(f"{' '.join(error.format_message().split())}\nSee: tokenwerk{name} --help")
        return output.FAILED
    return 0
