"""Jinja's sandbox with transformers' settings, in which every operator and call is checked."""

from types import FunctionType
from typing import Any

from jinja2 import Undefined, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Cycler, Joiner

from .library import FILTERS, FUNCTIONS, TESTS, fromkeys
from .meter import meter
from .operations import apply, call_text_method, concatenate
from .rewrite import HOOKS
from .traced import Traced, labelled, runs
from .weighing import Weight

_PLAIN_TEXT = (str, Traced)
_FUNCTIONS = {*FUNCTIONS.values(), fromkeys}


class _Generation(Extension):
    """transformers' tag around what the assistant says. It changes no output."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True), lineno=line)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(ImmutableSandboxedEnvironment.default_binop_table)
    concat = staticmethod(concatenate)  # type: ignore[assignment]

    def __init__(self) -> None:
        extensions = [_Generation, loopcontrols]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions, optimized=False)
        self.filters, self.tests, self.globals = FILTERS | HOOKS, TESTS, dict(FUNCTIONS)  # type: ignore[assignment]

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "+" and type(left) in _PLAIN_TEXT and type(right) in _PLAIN_TEXT:
            if type(left) is str is type(right):
                return meter().keep(left + right)
            return meter().keep(labelled(left + right, runs(left) + runs(right)))
        if operator in "+-" and type(left) is type(right) and type(left) in (int, list):
            return meter().keep(self.binop_table[operator](left, right))
        return apply(operator, self.binop_table[operator], left, right)

    def getitem(self, obj: Any, argument: Any) -> Any:
        meter().step()
        if not isinstance(argument, (str, int)):
            Weight(argument)
        return super().getitem(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # Jinja reaches a dict's keys by way of an exception, and most of a template's work is this look-up.
        if type(obj) is dict and attribute in obj and not hasattr(dict, attribute):
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        meter().step(1 + len(args) + len(kwargs))
        # Jinja passes these for functions that take the context, and there are none.
        kwargs.pop("_loop_vars", None)
        kwargs.pop("_block_vars", None)
        if isinstance(function, Macro | LoopContext | Joiner | Undefined):
            return context.call(function, *args, **kwargs)
        if isinstance(function, FunctionType | type) and function in _FUNCTIONS:
            return function(*args, **kwargs)
        # The sandbox hands out `str.format` in a wrapper.
        method = function.__wrapped__ if isinstance(function, FunctionType) else function
        owner, name = getattr(method, "__self__", None), getattr(method, "__name__", type(function).__name__)
        if isinstance(owner, str):
            return call_text_method(self.getattr, name, owner, *args, **kwargs)
        if isinstance(owner, dict) and name in ("get", "items", "keys", "values"):
            if args and not isinstance(args[0], str):
                Weight(args[0])
            return function(*args, **kwargs)
        if isinstance(owner, list | tuple | dict) and name in ("copy", "count", "index"):
            return apply(name, lambda owner, *args: function(*args), owner, *args, **kwargs)
        if isinstance(owner, LoopContext | Cycler):
            Weight(*args)
            return function(*args, **kwargs)
        raise TypeError(f"{name} cannot be called by a template")
