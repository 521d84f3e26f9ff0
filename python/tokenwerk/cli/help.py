"""Lays out `--help`: examples that are never wrapped, so they can be copied, and options under headings."""

import inspect
from collections.abc import Sequence
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

_TERM_WIDTH = 24


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        arguments = [param for param in self.params if isinstance(param, TyperArgument)]
        options = [param for param in self.params if isinstance(param, TyperOption)]
        required = [f"{option.opts[0]} {option.metavar}" for option in options if option.required]
        usage = " ".join([ctx.command_path, *required, "[OPTIONS]", *(str(each.metavar) for each in arguments)])
        rows = [("Arguments", str(each.metavar).strip("[]."), each.help or "") for each in arguments]
        _write(formatter, usage, self.help, rows + [_option_row(option) for option in options])


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        commands: dict[str, Any] = dict(self.commands)
        rows = [(each.rich_help_panel, name, each.help.split("\n")[0]) for name, each in commands.items()]
        rows += [_option_row(param) for param in self.get_params(ctx) if isinstance(param, TyperOption)]
        _write(formatter, f"{ctx.command_path} COMMAND [OPTIONS]", self.help, rows)


def _option_row(option: TyperOption) -> tuple[str, str, str]:
    names = ", ".join([*sorted(option.opts, key=lambda name: name.startswith("--")), *option.secondary_opts])
    default = f" By default, {option.default}." if option.default and not option.is_flag else ""
    return option.rich_help_panel or "Options", f"{names} {option.metavar or ''}".strip(), f"{option.help}{default}"


def _write(formatter: Any, usage: str, description: str | None, rows: Sequence[tuple[str, str, str]]) -> None:
    formatter.write(f"Usage: {usage}\n\n{inspect.cleandoc(description or '')}\n")
    width = min(_TERM_WIDTH, max(len(term) for _, term, _ in rows))
    sections: dict[str, list[tuple[str, str]]] = {}
    for heading, term, meaning in rows:
        sections.setdefault(heading, []).append((term.ljust(width), meaning))
    for heading, terms in sections.items():
        with formatter.section(heading):
            formatter.write_dl(terms, col_max=width)
