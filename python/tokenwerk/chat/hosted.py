"""An estimate for OpenAI's hosted models, whose framing is not published.

The overheads are those of "How to count tokens with tiktoken" in the OpenAI Cookbook. It covers neither tool calls
nor nested schemas, which are counted here by their text.
"""

import json
from typing import Any, NoReturn

from .. import _native
from .._errors import ArgumentTypeError, UnsupportedError
from .messages import Chat, Message, Tool

PER_FUNCTION = {"cl100k_base": 10, "o200k_base": 7}
_PER_MESSAGE = _PER_REPLY = _PER_CALL = _PER_PROPERTY = _PER_CHOICE = 3
_PER_NAME = 1
_BEFORE_PROPERTIES = 3
_AFTER_FUNCTIONS = 12
_UNSEEN = ("type", "properties", "required", "additionalProperties")


class HostedFormat:
    def __init__(self, engine: _native.Engine, name: str) -> None:
        self._count = engine.count
        self._name = name

    def encode(self, chat: Chat) -> NoReturn:
        raise UnsupportedError(
            f"OpenAI does not publish how its hosted models frame a chat, so {self._name} has no text or IDs for one; "
            "count_chat gives an estimate, and o200k_harmony has the exact format of gpt-oss"
        )

    render = encode

    def count(self, chat: Chat) -> int:
        if chat.variables:
            raise ArgumentTypeError(f"{self._name} has no chat template that could take {', '.join(chat.variables)}")
        tools = sum(map(self._tool, chat.tools)) + _AFTER_FUNCTIONS if chat.tools else 0
        return sum(map(self._message, chat.messages)) + tools + _PER_REPLY * chat.add_generation_prompt

    def _message(self, message: Message) -> int:
        name = 0 if message.name is None else _PER_NAME + self._count(message.name)
        texts = sum(map(self._count, [message.role, *message.texts()]))
        return _PER_MESSAGE + texts + name + _PER_CALL * len(message.calls)

    def _tool(self, tool: Tool) -> int:
        heading = self._count(f"{tool.name}:{tool.description.removesuffix('.')}")
        return PER_FUNCTION[self._name] + heading + self._inside(tool.parameters or {})

    def _inside(self, schema: dict[str, Any]) -> int:
        """An object's properties, and as JSON whatever else the schema says."""
        properties = schema.get("properties")
        tokens = 0
        if isinstance(properties, dict) and properties:
            tokens = _BEFORE_PROPERTIES + sum(self._property(*each) for each in properties.items())
        rest = {key: value for key, value in schema.items() if key not in _UNSEEN}
        return tokens + (self._count(_text(rest)) if rest else 0)

    def _property(self, name: str, schema: object) -> int:
        rest = dict(schema) if isinstance(schema, dict) else {}
        kind, description = _text(rest.get("type", "")), _text(rest.pop("description", ""))
        tokens = _PER_PROPERTY + self._count(f"{name}:{kind}:{description.removesuffix('.')}")
        if isinstance(rest.get("enum"), list) and (choices := rest.pop("enum")):
            tokens += _PER_CHOICE * (len(choices) - 1) + sum(self._count(_text(choice)) for choice in choices)
        return tokens + self._inside(rest)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
