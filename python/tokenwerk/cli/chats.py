"""Reads chats from JSON: a list of messages, or a request as it is sent to an API."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._errors import InputError
from .._texts.files import TextFile
from .._texts.json_values import json_values
from .inputs import Inputs


class Chat(NamedTuple):
    line: int | None
    request: dict[str, Any]


def read(inputs: Inputs, file: TextFile) -> Iterator[Chat]:
    """One chat for a JSON file, and one for each line of JSON Lines."""
    for value, line in json_values(file, inputs.on_error):
        with inputs.blamed(file, line):
            yield Chat(line, _request(value))


def _request(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | list):
        raise InputError('this is not a chat. Give a list of messages, or {"messages": [...]}.')
    if isinstance(value, list) and any(isinstance(item, dict) and "custom_id" in item for item in value[:1]):
        raise InputError("this is a list of requests. Give them as JSON Lines, with one on each line.")
    return {key.lower(): part for key, part in value.items()} if isinstance(value, dict) else {"messages": value}
