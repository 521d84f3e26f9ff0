"""Chats in the format of a model's own template."""

import json
from collections.abc import Mapping
from functools import lru_cache

from .. import _native
from .._errors import ArgumentTypeError, TemplateError
from .messages import Chat
from .sandbox import LimitError, Meter, Program, runs, stretches
from .shield import Shield
from .variables import Source, Spelling, spellings, variables

_compile = lru_cache(maxsize=32)(Program)
# As variables of the template, these would silently do nothing.
_OPTIONS_OF_TRANSFORMERS = frozenset(
    ["continue_final_message", "max_length", "padding", "return_dict", "return_tensors", "tokenize", "truncation"]
)


class TemplateFormat:
    def __init__(self, engine: _native.Engine, source: str, named_tokens: Mapping[str, str]) -> None:
        self._program = _compile(source)
        self._named_tokens = dict(named_tokens)
        self._knows_developer = "developer" in self._program.literals
        self._shield = Shield(engine, [*self._program.literals, *named_tokens.values()])

    def encode(self, chat: Chat) -> list[int]:
        return self._shield.encode(self._traced(chat))

    def count(self, chat: Chat) -> int:
        return len(self.encode(chat))

    def render(self, chat: Chat) -> str:
        return str.__str__(self._traced(chat))

    def _traced(self, chat: Chat) -> str:
        """The output for the first spelling of the chat of which the template shows everything."""
        if options := sorted(_OPTIONS_OF_TRANSFORMERS & chat.variables.keys()):
            raise ArgumentTypeError(
                f"{options[0]} is an option of transformers, which tokenwerk does not have; leave it out"
            )
        meter = Meter(chat.fixed_size + sum(message.size for message in chat.messages))
        failures, losses = [], []
        for spelling in spellings(chat):
            try:
                text = self._run(chat, spelling, meter)
                lost = self._lost(chat, spelling, meter, text)
            except LimitError:
                raise
            except TemplateError as failure:
                failures.append(failure)
                continue
            if not lost:
                return text
            losses.append(lost)
        if not losses:
            raise failures[0]
        lost = min(losses, key=len)
        names = ", ".join(lost[:5]) + (f" and {len(lost) - 5} more" if len(lost) > 5 else "")
        raise TemplateError(
            f"the chat template would silently drop or garble {names}; "
            "leave that out, or pass a template that can show it as chat_template="
        )

    def _run(self, chat: Chat, spelling: Spelling, meter: Meter) -> str:
        return self._program.render(self._named_tokens | variables(chat, spelling, self._knows_developer), meter)

    def _lost(self, chat: Chat, spelling: Spelling, meter: Meter, text: str) -> list[str]:
        shown = _shown(text)
        lost = [
            f"the tool {tool.name!r:.60}"
            for number, tool in enumerate(chat.tools or [])
            if ("tool", number, 0) not in shown
        ]
        if spelling.parts and _prints_parts(text):
            lost.append("the text parts")
        missing = set()
        for number, message in enumerate(chat.messages):
            if ("content", number, 0) not in shown and (message.content.strip() or not message.calls):
                missing.add(number)
            for index, call in enumerate(message.calls):
                where = f"the call of {call.name!r:.60} in messages[{message.position}]"
                start = shown.get(("arguments", number, index))
                if ("call", number, index) not in shown:
                    lost.append(where)
                elif call.arguments.strip(" \n{}") if start is None else _is_quoted(call.arguments, text, start):
                    lost.append(f"the arguments of {where}")
        # A blank message leaves no trace, nor does an answer of nothing but reasoning. See if other text would.
        doubtful = {n for n in missing if chat.messages[n].role == "assistant" or not chat.messages[n].content.strip()}
        if doubtful:
            filled = [
                message.with_content("x") if n in doubtful else message for n, message in enumerate(chat.messages)
            ]
            shown = _shown(self._run(chat._replace(messages=filled), spelling, meter))
            missing -= {number for number in doubtful if ("content", number, 0) in shown}
        dropped = [chat.messages[number] for number in sorted(missing)]
        return [f"the {message.role} message messages[{message.position}]" for message in dropped] + lost


def _shown(text: str) -> dict[tuple[str, int, int], int]:
    """Where in the output each source is first seen."""
    shown: dict[tuple[str, int, int], int] = {}
    start, seen = 0, set()
    for length, origin in runs(text):
        if origin not in seen:
            seen.add(origin)
            for source in origin:
                if isinstance(source, Source):
                    shown.setdefault(source[:3], start)
        start += length
    return shown


def _is_quoted(arguments: str, text: str, start: int) -> bool:
    """A template that expects an object turns a string of JSON into JSON again, which the model has never seen."""
    twice = (json.dumps(arguments, ensure_ascii=escape) for escape in (False, True))
    return arguments.lstrip().startswith("{") and any(
        text.startswith(quoted, at) for quoted in twice for at in (start, max(start - 1, 0))
    )


def _prints_parts(text: str) -> bool:
    """A template that expects a string may print a list of parts as Python would. A message may quote that."""
    return any(None in origin and "[{'type': 'text', 'text': " in piece for piece, origin in stretches(text))
