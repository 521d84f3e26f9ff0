"""The list of commands, and the running of one."""

from importlib import import_module

import click

from .. import _native
from . import output, parsing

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
    "report": ("report", "Budgets"),
    "fetch": ("vocabularies", "Vocabularies and corpora"),
    "convert": ("vocabularies", "Vocabularies and corpora"),
    "train": ("train", "Vocabularies and corpora"),
    "pack": ("pack", "Vocabularies and corpora"),
    "export": ("export", "Vocabularies and corpora"),
    "run": ("run", "Other programs"),
}
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


def _command(name: str) -> click.Command:
    """Only the command that runs is imported."""
    command: click.Command = getattr(import_module(f"{__package__}.commands.{COMMANDS[name][0]}"), name)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return _command(cmd_name)
        from difflib import get_close_matches

        guesses = get_close_matches(cmd_name, COMMANDS, 1)
        ctx.fail(f"No such command {cmd_name!r}." + (f" Did you mean {guesses[0]!r}?" if guesses else ""))

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(heading, name, str(_command(name).help).split("\n")[0]) for name, (_, heading) in COMMANDS.items()]
        rows += [parsing.help_row(param) for param in self.get_params(ctx) if isinstance(param, click.Option)]
        parsing.write_help(formatter, f"{ctx.command_path} COMMAND [OPTIONS]", self.help, rows)


@click.group(cls=_Commands, context_settings=_SETTINGS)
@click.version_option(_native.__version__, message="tokenwerk %(version)s")
def _tokenwerk() -> None:
    """Count, cut, price and look at the tokens of language models.

    Example:
      tokenwerk show -t gpt2 "Tokens are not words."
    """


def run(arguments: list[str]) -> int:
    """Gives the exit status. Click's own `main` is not used, since it ends with status 1 at Ctrl-C or a closed pipe."""
    try:
        with _tokenwerk.make_context("tokenwerk", list(arguments) or ["--help"]) as context:
            return _tokenwerk.invoke(context) or 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        name = f" {arguments[0]}" if arguments[0] in COMMANDS else ""
        output.error(f"{' '.join(error.format_message().split())}\nSee: tokenwerk{name} --help")
        return output.FAILED
