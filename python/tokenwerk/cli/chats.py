"""Reads chats from JSON: a list of messages, or a request as OpenAI's API spells it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._errors import InputError
from .._texts.files import TextFile
from .._texts.json_values import json_values
from .inputs import Inputs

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


def read(inputs: Inputs, file: TextFile) -> Iterator[Chat]:
    """One chat for a JSON file, and one for each line of JSON Lines."""
    for value, line in json_values(file, inputs.on_error):
        with inputs.blamed(file, line):
            yield _chat(value, line)


def _chat(value: Any, line: int | None) -> Chat:
    request = {key.lower(): part for key, part in value.items()} if isinstance(value, dict) else {"messages": value}
    if not isinstance(messages := request.get("messages"), list):
        raise InputError('this is not a chat. Give a list of messages, or {"messages": [...]}.')
    for key, fix in _UNCOUNTED.items():
        if request.get(key):
            raise InputError(f'"{key}" would not be counted. {fix}')
    return Chat(line, messages, request.get("tools"))
