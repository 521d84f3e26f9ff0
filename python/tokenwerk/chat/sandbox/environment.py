"""Jinja's sandbox with transformers' settings, in which every operator and call is checked."""

from collections.abc import MappingView
from inspect import unwrap
from types import FunctionType
from typing import Any

from jinja2 import Undefined, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Cycler, Joiner

from .library import FILTERS, FUNCTIONS, TESTS, TemplateNamespace, fromkeys
from .meter import meter
from .operations import apply, call_text_method, concatenate
from .rewrite import HOOKS
from .traced import Traced, labelled, runs
from .weighing import Weight

_PLAIN_TEXT = (str, Traced)
_AFFIX_TESTS = ("startswith", "endswith")
_DICT_ATTRIBUTES = frozenset(dir(dict))
_SAFE_ATTRIBUTES = {LoopContext: ("index", "index0", "first", "last"), str: _AFFIX_TESTS, Traced: _AFFIX_TESTS}
_FUNCTIONS = {*FUNCTIONS.values(), fromkeys}


class _Generation(Extension):
    """transformers' tag around what the assistant says. It changes no output."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True), lineno=line)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(ImmutableSandboxedEnvironment.default_binop_table)
    concat = staticmethod(concatenate)

    def __init__(self) -> None:
        extensions = [_Generation, loopcontrols]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions, optimized=False)
        self.filters, self.tests, self.globals = FILTERS | HOOKS, TESTS, dict(FUNCTIONS)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # The `mapping` of a dict's keys leads to its values, which are not weighed with the keys.
        return not (attr == "mapping" and isinstance(obj, MappingView)) and super().is_safe_attribute(obj, attr, value)

    def call_filter(self, name: str, *args: Any, **kwargs: Any) -> Any:
        # `map` takes any string as a filter's name, even one that a template's source cannot spell.
        if name in HOOKS:
            raise TypeError(f"the filter {name} is not available to templates")
        return super().call_filter(name, *args, **kwargs)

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
        # Most of a template's work is these look-ups, for which Jinja's general checks are slow.
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if attribute in _SAFE_ATTRIBUTES.get(kind, ()):
            return getattr(obj, attribute)
        if kind is TemplateNamespace and attribute in (attributes := obj._Namespace__attrs):
            return attributes[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        meter().step(1 + len(args) + len(kwargs))
        # Jinja passes these for functions that take the context, and there are none.
        kwargs.pop("_loop_vars", None)
        kwargs.pop("_block_vars", None)
        if isinstance(function, (Macro, LoopContext, Joiner, Undefined)):
            return context.call(function, *args, **kwargs)
        if isinstance(function, (FunctionType, type)) and function in _FUNCTIONS:
            return function(*args, **kwargs)
        # The sandbox hands out `str.format` in a wrapper.
        method = unwrap(function) if isinstance(function, FunctionType) else function
        owner, name = getattr(method, "__self__", None), getattr(method, "__name__", type(function).__name__)
        if isinstance(owner, str):
            if name in _AFFIX_TESTS and args and isinstance(args[0], str):
                return function(*args, **kwargs)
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
