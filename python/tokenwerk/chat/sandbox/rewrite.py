"""Rewrites a template's syntax tree, so that what Jinja compiles to bare Python also passes through the checks."""

from collections.abc import Callable
from typing import Any, TypeVar

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from .meter import meter, over_limit
from .operations import as_text, concatenate
from .weighing import Weight

MAX_UNPACKED = 100
_SMALL_CONSTANT = 256

_Value = TypeVar("_Value")
_UNSUPPORTED = (nodes.Block, nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport, nodes.EvalContextModifier)


def _step(context: object, value: _Value) -> _Value:
    meter().step()
    return value


def _output(context: object, value: object) -> str:
    meter().step()
    return as_text(value)


def _weighed(context: object, value: _Value) -> _Value:
    Weight(value)
    return value


def _unpacked(context: object, values: Any) -> Any:
    if len(values) > MAX_UNPACKED:
        raise over_limit("unpacks over the limit of {} arguments", MAX_UNPACKED)
    return values


_HOOKS: dict[str, Callable[..., Any]] = {
    "<concatenate>": lambda context, values: concatenate(map(as_text, values)),
    "<keep>": lambda context, value: meter().keep(value),
    "<output>": _output,
    "<step>": _step,
    "<steps>": lambda context, steps: meter().step(steps),
    "<unpacked>": _unpacked,
    "<weighed>": _weighed,
}
HOOKS = {name: jinja2.pass_context(hook) for name, hook in _HOOKS.items()}


def _through(hook: str, node: nodes.Expr) -> nodes.Expr:
    return nodes.Filter(node, hook, [], [], None, None, lineno=node.lineno)


def _is_small_constant(node: nodes.Node) -> bool:
    """Only a small one goes unweighed, since `in` may compare all of it with each item of a long list."""
    items = node.items if isinstance(node, nodes.Tuple) else [node]
    values = [item.value for item in items if isinstance(item, nodes.Const)]
    return len(values) == len(items) and len(repr(values)) <= _SMALL_CONSTANT


class Rewriter(NodeTransformer):
    def __init__(self) -> None:
        self._names: set[str] = set()

    def _visit_repeated(self, node: nodes.For | nodes.Macro | nodes.CallBlock) -> None:
        """Each run of the body takes steps by its number of variables, since a closure could keep them all."""
        outer, self._names = self._names, set()
        self.generic_visit(node)
        steps = nodes.Const(1 + len(self._names), lineno=node.lineno)
        node.body.insert(0, nodes.ExprStmt(_through("<steps>", steps), lineno=node.lineno))
        self._names |= outer

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, _UNSUPPORTED):
            raise TypeError("block, extends, include, import and autoescape are not available to chat templates")
        if isinstance(node, nodes.For | nodes.Macro | nodes.CallBlock):
            self._visit_repeated(node)
        else:
            self.generic_visit(node)
        match node:
            case nodes.Output():
                node.nodes = [_through("<output>", child) for child in node.nodes]
            case nodes.For() if isinstance(node.test, nodes.Expr):
                node.test = _through("<step>", node.test)
            case nodes.Concat():
                return _through("<concatenate>", nodes.List(node.nodes, lineno=node.lineno))
            case nodes.Compare():
                _check_comparison(node)
            case nodes.Pair() if not _is_small_constant(node.key):
                node.key = _through("<weighed>", node.key)
            case nodes.Slice():
                # From Python 3.12 on, a dict hashes a slice, and so its bounds.
                node.start, node.stop, node.step = (
                    bound if bound is None or _is_small_constant(bound) else _through("<weighed>", bound)
                    for bound in (node.start, node.stop, node.step)
                )
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load") | nodes.Getitem(arg=nodes.Slice()):
                # A tuple of constants is one object, made when the template is compiled.
                return node if isinstance(node, nodes.Tuple) and _is_small_constant(node) else _through("<keep>", node)
            case nodes.Call() | nodes.Filter() | nodes.Test():
                node.dyn_args = node.dyn_args and _through("<unpacked>", node.dyn_args)
                node.dyn_kwargs = node.dyn_kwargs and _through("<unpacked>", node.dyn_kwargs)
            case nodes.Name():
                self._names.add(node.name)
        return node


def _check_comparison(node: nodes.Compare) -> None:
    first, *more = node.ops
    if not more and (_is_small_constant(node.expr) or _is_small_constant(first.expr)):
        # The constant bounds the work, except that `in` scans its right side once.
        if first.op in ("in", "notin"):
            first.expr = _through("<step>", first.expr)
        return
    node.expr = _through("<weighed>", node.expr)
    for operand in node.ops:
        operand.expr = _through("<weighed>", operand.expr)
