"""Refuses command lines that Typer would accept, but read as something else than was meant."""

from collections import Counter
from typing import Any

from typer.core import TyperOption

from . import help, inputs


class Command(help.Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # The parser lists an option each time that it meets it, and it empties the list that it is given.
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        has_separator = "--" in args
        rest = super().parse_args(ctx, args)
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and _keeps_only_the_last(option):
                raise ValueError(self._repeated(option, times))
        if not has_separator and not values.get("files"):
            inputs.refuse_paths(values.get("text") or values.get("texts") or ())
        return rest

    def _repeated(self, option: TyperOption, times: int) -> str:
        names = "/".join([*sorted(option.opts, key=len), *option.secondary_opts])
        fix = "To set tokenizers side by side, use: tokenwerk compare" if "-t" in option.opts else "Give it once."
        return f"{names} is given {times} times, and {self.name} takes one. {fix}"


def _keeps_only_the_last(option: TyperOption) -> bool:
    """A flag that is repeated loses nothing, unless it has an opposite."""
    return bool(option.secondary_opts) if option.is_flag else not option.multiple
