"""A compiled chat template."""

from collections.abc import Mapping

import jinja2
from jinja2 import nodes

from ..._errors import TemplateError
from .environment import Sandbox
from .meter import LimitError, Meter, over_limit
from .rewrite import Rewriter

# One of the longest published templates, Gemma 4's, has about 20,000 characters and 1,500 nodes.
MAX_SOURCE = 200_000
MAX_NODES = 20_000
# Compiling copies the table of variables for each branch, loop and macro, and no meter runs meanwhile.
MAX_VARIABLES_BY_BRANCHES = 200_000

_SANDBOX = Sandbox()


def _check_size(parts: list[nodes.Node]) -> None:
    if len(parts) > MAX_NODES:
        raise over_limit("is over the limit of {} nodes", MAX_NODES)
    variables = {part.name for part in parts if isinstance(part, nodes.Name | nodes.NSRef | nodes.Macro)}
    branches = sum(isinstance(part, nodes.If | nodes.For | nodes.Macro | nodes.CallBlock) for part in parts)
    if len(variables) * branches > MAX_VARIABLES_BY_BRANCHES:
        raise over_limit("is over the limit of {} for its variables times its branches", MAX_VARIABLES_BY_BRANCHES)


class Program:
    """`literals` holds the strings that the template's source spells."""

    def __init__(self, source: str) -> None:
        if len(source) > MAX_SOURCE:
            raise over_limit("is over the limit of {} characters", MAX_SOURCE, len(source))
        try:
            tree = _SANDBOX.parse(source)
            parts = list(tree.find_all(nodes.Node))
            _check_size(parts)
            self.literals = {part.data for part in parts if isinstance(part, nodes.TemplateData)} | {
                part.value for part in parts if isinstance(part, nodes.Const) and isinstance(part.value, str)
            }
            Rewriter().visit(tree)
            self._template = _SANDBOX.from_string(tree.set_environment(_SANDBOX))  # type: ignore[arg-type]
        except LimitError:
            raise
        except jinja2.TemplateSyntaxError as error:
            raise TemplateError(f"the chat template has an error in line {error.lineno}: {error.message}") from None
        except (RecursionError, MemoryError):
            raise over_limit("is nested too deeply") from None
        except Exception as error:  # Jinja's compiler also fails with its own assertions.
            raise TemplateError(f"the chat template cannot be compiled: {error!s:.500}") from None

    def render(self, variables: Mapping[str, object], meter: Meter) -> str:
        """The output, whose `runs` say which characters came from which of the traced variables."""
        try:
            with meter.running():
                return _SANDBOX.concat(self._template.root_render_func(self._template.new_context(dict(variables))))
        except (LimitError, MemoryError):
            raise
        except RecursionError:
            raise over_limit("calls itself too deeply") from None
        except Exception as error:
            # Only `raise_exception` raises the base class.
            verb = "refuses" if type(error) is jinja2.TemplateError else "fails on"
            raise TemplateError(f"the chat template {verb} this chat: {error!s:.500}") from None
