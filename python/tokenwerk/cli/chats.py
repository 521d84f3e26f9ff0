"""Reads chats from JSON: a list of messages, or a request as OpenAI's API spells it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .source import Source

# Parts of a request that a model reads but that would not be counted, each with the way to have it counted.
_UNCOUNTED = {
    "system": 'Make it the first message, with the role "system".',
    "instructions": 'Make them the first message, with the role "system".',
    "functions": 'List them under "tools".',
}


class Chat(NamedTuple):
    line: int | None
    messages: list[Any]
    tools: list[Any] | None


def read(source: Source) -> Iterator[Chat]:
    """One chat for a JSON file, and one for each line of JSON Lines."""
    for line, value in source.json_values():
        request = {key.lower(): part for key, part in value.items()} if isinstance(value, dict) else {"messages": value}
        if not isinstance(request.get("messages"), list):
            raise ValueError(f'{source.place(line)} is not a chat. Give a list of messages, or {{"messages": [...]}}.')
        for key, fix in _UNCOUNTED.items():
            if request.get(key):
                raise ValueError(f'{source.place(line)}: "{key}" would not be counted. {fix}')
        yield Chat(line, request["messages"], request.get("tools"))
