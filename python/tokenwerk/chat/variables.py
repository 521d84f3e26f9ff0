"""Turns a chat into a template's variables, with each of the caller's strings traced to its source."""

import json
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

from .messages import Call, Chat, Message, Reader
from .sandbox import Origin, traced


class Source(NamedTuple):
    """A place in the chat. `strict` text may not spell the template's markers, even those that are not special."""

    kind: Literal["content", "call", "arguments", "tool", "other"]
    number: int = 0
    call: int = 0
    strict: bool = False


class Spelling(NamedTuple):
    """One way to write what OpenAI's API fixes, but templates disagree on."""

    no_content: Literal["as given", "empty", "null"]
    arguments: Literal["as given", "object", "string"]
    parts: bool


def spellings(chat: Chat) -> Iterator[Spelling]:
    """Those that differ for this chat. The first is what transformers passes, with text parts joined."""
    messages = chat.messages
    empty = any(not message.content and (message.calls or "content" not in message.given) for message in messages)
    kinds = {type(_function(call.given).get("arguments")) for message in messages for call in message.calls}
    no_content: list[Any] = ["as given", "empty", "null"] if empty else ["as given"]
    arguments: list[Any] = ["as given"] + ["object"] * bool(kinds - {dict}) + ["string"] * bool(kinds - {str})
    return (Spelling(null, form, parts) for parts, null, form in product([False, True], no_content, arguments))


def variables(chat: Chat, spelling: Spelling, knows_developer: bool) -> dict[str, Any]:
    tools = chat.tools and [_traced(tool.given, _origin("tool", number)) for number, tool in enumerate(chat.tools)]
    keywords = {
        # A keyword such as bos_token replaces one of the model's named tokens.
        name: value if name.endswith("_token") else _traced(value, _origin("other", strict=name == "documents"))
        for name, value in chat.variables.items()
    }
    messages = [_message(number, message, spelling, knows_developer) for number, message in enumerate(chat.messages)]
    fixed = {"messages": messages, "tools": tools, "add_generation_prompt": chat.add_generation_prompt}
    return {"documents": None} | keywords | fixed


def _origin(kind: Any, number: int = 0, call: int = 0, strict: bool = False) -> Origin:
    return frozenset([Source(kind, number, call, strict)])


_OTHER = {strict: _origin("other", strict=strict) for strict in (False, True)}


def _traced(value: Any, origin: Origin) -> Any:
    if isinstance(value, str):
        return traced(value, origin)
    if isinstance(value, dict):
        return {_traced(key, origin): _traced(item, origin) for key, item in value.items()}
    return [_traced(item, origin) for item in value] if isinstance(value, list) else value


def _message(number: int, message: Message, spelling: Spelling, knows_developer: bool) -> dict[str, Any]:
    strict = message.role in ("user", "tool")
    other = _OTHER[strict]
    fields: dict[str, Any] = {}
    for key, value in message.given.items():
        if key in ("role", "content", "tool_calls"):
            fields[key] = None  # Keeps its place in the order.
        else:
            fields[_traced(key, other)] = _traced(value, other)
    # The role is one of five known words, and so counts as the template's own: many build a marker from it.
    fields["role"] = "system" if message.role == "developer" and not knows_developer else message.role
    if not message.content and spelling.no_content == "null" and (message.calls or "content" not in message.given):
        fields["content"] = None
    elif message.content or "content" in message.given or spelling.no_content == "empty":
        content = traced(message.content, _origin("content", number, strict=strict))
        fields["content"] = [{"type": "text", "text": content}] if spelling.parts else content
    if "tool_calls" in fields:
        fields["tool_calls"] = [_call(call, number, index, spelling) for index, call in enumerate(message.calls)]
    if message.reasoning is not None:
        reasoning = traced(message.reasoning, other)
        fields = {"thinking": reasoning} | fields | {"reasoning_content": reasoning}
    return fields


def _function(call: dict[str, Any]) -> dict[str, Any]:
    function: dict[str, Any] = call.get("function", call)
    return function


def _call(call: Call, number: int, index: int, spelling: Spelling) -> dict[str, Any]:
    fields: dict[str, Any] = _traced(call.given, _OTHER[False])
    function = _function(fields)
    function["name"] = traced(call.name, _origin("call", number, index))
    arguments = _function(call.given).get("arguments")
    if spelling.arguments == "string" or (spelling.arguments == "as given" and arguments is None):
        arguments = call.arguments
    elif spelling.arguments == "object" and not isinstance(arguments, dict):
        arguments = _parsed(call.arguments)
    function["arguments"] = _traced(arguments, _origin("arguments", number, index))
    return fields


def _parsed(arguments: str) -> Any:
    try:
        return Reader().plain(json.loads(arguments.strip() or "{}"), "arguments")
    except (ValueError, RecursionError):
        return arguments  # Models do write faulty JSON, and a template may still be able to show it.
