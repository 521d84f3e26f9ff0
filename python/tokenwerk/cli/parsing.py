"""What tokenwerk adds to Click: a stricter reading of the command line, and help under headings."""

import inspect
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from .._errors import ArgumentError, Error
from . import failures, inputs, output

_TERM_WIDTH = 24


class Option(click.Option):
    def __init__(self, *names: Any, heading: str = "Options", **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.heading = heading
        self.shown_default = settings.get("default")


class Argument(click.Argument):
    """It takes any number of values. Each command says itself what is wrong with too many or too few."""

    def __init__(self, *names: Any, help: str, **settings: Any) -> None:
        super().__init__(*names, nargs=-1, **settings)
        self.help = help


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuses what Click would accept, but read as something else than was meant."""
        # The parser lists an option each time that it meets it, and it empties the list that it is given.
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        has_separator = "--" in args
        rest = super().parse_args(ctx, args)
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, click.Option) and _keeps_only_the_last(option):
                names = "/".join([*sorted(option.opts, key=len), *option.secondary_opts])
                fix = (
                    "To set tokenizers side by side, use: tokenwerk compare" if "-t" in option.opts else "Give it once."
                )
                raise ArgumentError(f"{names} is given {times} times, and {self.name} takes one. {fix}")
        if not has_separator and not ctx.params.get("files"):
            inputs.refuse_paths(ctx.params.get("texts", ()))
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            # Only here is it known how this command spells the arguments that the error names.
            failures.report(error)
            return output.FAILED

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        arguments = [param for param in self.params if isinstance(param, Argument)]
        options = [param for param in self.params if isinstance(param, click.Option)]
        required = [f"{option.opts[0]} {option.metavar}" for option in options if option.required]
        usage = " ".join([ctx.command_path, *required, "[OPTIONS]", *(str(each.metavar) for each in arguments)])
        rows = [("Arguments", str(each.metavar).strip("[]."), str(each.help)) for each in arguments]
        write_help(formatter, usage, self.help, rows + [help_row(option) for option in options])


def _keeps_only_the_last(option: click.Option) -> bool:
    """A flag that is repeated loses nothing, unless it has an opposite."""
    return bool(option.secondary_opts) if option.is_flag else not option.multiple


def help_row(option: click.Option) -> tuple[str, str, str]:
    """Its heading, its names and its meaning."""
    names = ", ".join([*sorted(option.opts, key=lambda name: name.startswith("--")), *option.secondary_opts])
    heading, default = (option.heading, option.shown_default) if isinstance(option, Option) else ("Options", None)
    meaning = f"{option.help} By default, {default}." if default not in (None, "", "0") else str(option.help)
    return heading, f"{names} {option.metavar or ''}".strip(), meaning


def write_help(
    formatter: click.HelpFormatter, usage: str, description: str | None, rows: Sequence[tuple[str, str, str]]
) -> None:
    """The description is never wrapped, so that its examples can be copied."""
    formatter.write(f"Usage: {usage}\n\n{inspect.cleandoc(description or '')}\n")
    width = min(_TERM_WIDTH, max(len(term) for _, term, _ in rows))
    sections: dict[str, list[tuple[str, str]]] = {}
    for heading, term, meaning in rows:
        sections.setdefault(heading, []).append((term.ljust(width), meaning))
    for heading, terms in sections.items():
        with formatter.section(heading):
            formatter.write_dl(terms, col_max=width)
