"""Reads messages and tools as OpenAI's API spells them, into plain data that the chat formats share."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._arguments import wrong_type
from .._errors import ArgumentError, ArgumentTypeError, LimitError

ROLES = ("system", "developer", "user", "assistant", "tool")
INSTRUCTING = ("system", "developer")
# A chat's size is its characters, plus a fixed amount for each string, number, list and dict.
MAX_SIZE = 64_000_000
MAX_DEPTH = 64
_VALUE_SIZE = 32
_REASONING = ("reasoning_content", "thinking", "reasoning")


class Call(NamedTuple):
    id: str | None
    name: str
    arguments: str
    given: dict[str, Any]


class Message(NamedTuple):
    """`position` is its index in the caller's list, and `given` its fields other than null ones."""

    position: int
    role: str
    content: str
    name: str | None
    reasoning: str | None
    calls: tuple[Call, ...]
    given: dict[str, Any]
    size: int
    # For a tool's result: the position of the message that called the tool, and the call.
    answers: tuple[int, Call] | None = None

    def with_content(self, content: str) -> Message:
        return self._replace(content=content, given=self.given | {"content": content}, size=self.size + len(content))

    def texts(self) -> list[str]:
        """All that its author wrote."""
        return [self.content, self.reasoning or "", *(text for call in self.calls for text in call[1:3])]


class Tool(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any] | None
    given: dict[str, Any]


class Chat(NamedTuple):
    messages: list[Message]
    tools: list[Tool] | None
    add_generation_prompt: bool
    variables: dict[str, Any]
    # The size of the tools and variables.
    fixed_size: int


def read_chat(
    messages: Iterable[object], tools: Iterable[object] | None, add_generation_prompt: bool, variables: dict[str, Any]
) -> Chat:
    reader = Reader()
    read_tools = None if tools is None else [reader.tool(*each) for each in enumerate(as_list(tools, "tools"))]
    variables = {name: reader.plain(value, name) for name, value in variables.items()}
    fixed_size = reader.size
    if not (read := reader.messages(messages)):
        raise ArgumentError("a chat needs at least one message")
    return Chat(read, read_tools or None, bool(add_generation_prompt), variables, fixed_size)


def as_list(items: Iterable[Any], name: str) -> list[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise wrong_type(name, items, "a list")
    return list(items)


class Reader:
    def __init__(self) -> None:
        self.size = 0

    def plain(self, value: Any, where: str, depth: int = 0) -> Any:
        """A copy made of JSON's types only, since a template could call the methods of anything else."""
        self._grow(_VALUE_SIZE + (len(value) if isinstance(value, str) else 0))
        if isinstance(value, str):
            return str.__str__(value)
        if depth > MAX_DEPTH:
            raise LimitError(f"{where} is nested over the limit of {MAX_DEPTH} levels", limit=MAX_DEPTH)
        if type(value) is dict and all(type(key) is str is type(item) for key, item in value.items()):
            # Most messages are such a dict, and reading them is all the work that a long history adds.
            self._grow(sum(map(len, [*value, *value.values()])) + 2 * _VALUE_SIZE * len(value))
            return value.copy()
        if isinstance(value, Mapping):
            return {self._key(key, where): self.plain(item, where, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.plain(item, where, depth + 1) for item in value]
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float):
            return int(value) if isinstance(value, int) else float(value)
        if callable(getattr(value, "model_dump", None)):
            return self.plain(value.model_dump(), where, depth + 1)
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return self.plain(fields, where, depth + 1)
        raise ArgumentTypeError(f"{where} holds a {type(value).__name__}; pass only strings, numbers, lists and dicts")

    def _grow(self, size: int) -> None:
        self.size += size
        if self.size > MAX_SIZE:
            raise LimitError(f"the chat is over the limit of {MAX_SIZE} characters", limit=MAX_SIZE)

    def _key(self, key: object, where: str) -> Any:
        if not isinstance(key, str | int):
            raise ArgumentTypeError(f"{where} has a {type(key).__name__} as a key; keys must be strings")
        return self.plain(key, where)

    def messages(self, messages: Iterable[object]) -> list[Message]:
        read = []
        by_id: dict[str, tuple[int, Call]] = {}
        waiting: dict[int, tuple[int, Call]] = {}
        for position, given in enumerate(as_list(messages, "messages")):
            message = self._message(position, given)
            if message.calls:
                waiting = {id(call): (position, call) for call in reversed(message.calls)}
                by_id.update((call.id, (position, call)) for call in message.calls if call.id is not None)
            elif message.role == "tool":
                # Without a known ID, results answer the latest calls in order.
                answers = by_id.get(message.given.get("tool_call_id", "")) or (
                    waiting.popitem()[1] if waiting else None
                )
                message = message._replace(answers=answers)
            read.append(message)
        return read

    def _message(self, position: int, value: object) -> Message:
        where, before = f"messages[{position}]", self.size
        given = _dict(self.plain(value, where), where)
        role = given.get("role")
        if role not in ROLES:
            raise ArgumentError(f"{where} has the role {role!r:.60}; the roles are {', '.join(ROLES)}")
        if len(given) == 2 and isinstance(content := given.get("content"), str):
            return Message(position, role, content, None, None, (), given, self.size - before)
        for key in "audio", "images":
            if given.get(key):
                raise ArgumentError(
                    f"{where} has {key}, and only text can be counted; remove it and count it separately"
                )
        if given.get("function_call"):
            raise ArgumentError(f"{where} has the outdated function_call; spell it as tool_calls")
        calls = as_list(given.get("tool_calls") or [], f"{where}.tool_calls")
        if calls and role != "assistant":
            raise ArgumentError(f"{where} has tool_calls, which only the assistant can make")
        reasoning = next((_text(given, key, where) for key in _REASONING if given.get(key) is not None), None)
        refusal = _text(given, "refusal", where)
        if "content" not in given and not (calls or reasoning or refusal):
            raise ArgumentError(f"{where} has no content; its keys are {', '.join(map(repr, given)):.200}")
        _text(given, "tool_call_id", where)
        return Message(
            position,
            role,
            _content(given.get("content"), where) + (refusal or ""),
            _text(given, "name", where),
            reasoning,
            tuple(_call(call, f"{where}.tool_calls[{index}]") for index, call in enumerate(calls)),
            {key: item for key, item in given.items() if item is not None},
            self.size - before,
        )

    def tool(self, index: int, value: object) -> Tool:
        where = f"tools[{index}]"
        given = _dict(self.plain(value, where), where)
        function, name = _function(given, where)
        if (parameters := function.get("parameters")) is not None:
            _dict(parameters, f"{where}.parameters")
        elif "input_schema" in function:
            raise ArgumentError(f"{where} has input_schema; spell it as parameters")
        return Tool(name, _text(function, "description", where) or "", parameters, given)


def _dict(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ArgumentTypeError(f"{where} must be a dict, not {type(value).__name__}")
    return value


def _text(fields: dict[str, Any], key: str, where: str) -> str | None:
    value = fields.get(key)
    if value is not None and not isinstance(value, str):
        raise ArgumentTypeError(f"{where}.{key} must be a string, not {type(value).__name__}")
    return value


def _content(content: object, where: str) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise ArgumentTypeError(
            f"{where}.content must be a string, a list of parts or None, not {type(content).__name__}"
        )
    return "".join(_part(part, f"{where}.content[{index}]") for index, part in enumerate(content))


def _part(value: object, where: str) -> str:
    part = _dict(value, where)
    kind = part.get("type")
    if kind not in ("text", "input_text", "output_text", "refusal"):
        raise ArgumentError(
            f"{where} has the type {kind!r:.60}, and only text can be counted; remove it and count it separately"
        )
    key = "refusal" if kind == "refusal" else "text"
    if (text := _text(part, key, where)) is None:
        raise ArgumentError(f"{where} has no {key}")
    return text


def _function(given: dict[str, Any], where: str) -> tuple[dict[str, Any], str]:
    if given.get("type") not in (None, "function"):
        raise ArgumentError(f"{where} has the type {given['type']!r:.60}, and only functions can be counted")
    function = _dict(given.get("function", given), f"{where}.function")
    if not (name := _text(function, "name", where)):
        raise ArgumentError(f"{where} has no name")
    return function, name


def _call(value: object, where: str) -> Call:
    given = _dict(value, where)
    function, name = _function(given, where)
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = json.dumps({} if arguments is None else _dict(arguments, f"{where}.arguments"), ensure_ascii=False)
    return Call(_text(given, "id", where), name, arguments, given)
