"""Chats in OpenAI's Harmony format, which the gpt-oss models read."""

from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import takewhile
from typing import Any, NamedTuple

from .. import _native
from .._errors import ArgumentError, ArgumentTypeError
from .messages import INSTRUCTING, Chat, Message, Tool
from .typescript import declare_functions

_CHANNELS = ("analysis", "commentary", "final")
_EFFORTS = ("low", "medium", "high")
_SETTINGS = {
    "model_identity": "You are ChatGPT, a large language model trained by OpenAI.",
    "knowledge_cutoff": "2024-06",
    "current_date": None,
    "reasoning_effort": "medium",
}


class _Control(Enum):
    START = "<|start|>"
    CHANNEL = "<|channel|>"
    CONSTRAIN = "<|constrain|>"
    MESSAGE = "<|message|>"
    END = "<|end|>"
    CALL = "<|call|>"


class _Entry(NamedTuple):
    """A message of Harmony's. One of the assistant's in OpenAI's API can be several."""

    author: str
    text: str
    name: str | None = None
    channel: str | None = None
    recipient: str | None = None


class HarmonyFormat:
    def __init__(self, engine: _native.Engine, special_tokens: Mapping[str, int]) -> None:
        self._engine = engine
        self._controls = {control: special_tokens[control.value] for control in _Control}

    def encode(self, chat: Chat) -> list[int]:
        # The format's reference encodes each field of a header by itself, too.
        ids: list[int] = []
        for piece in _pieces(chat):
            ids += self._engine.encode(piece, None) if isinstance(piece, str) else [self._controls[piece]]
        return ids

    def count(self, chat: Chat) -> int:
        return sum(self._engine.count(piece) if isinstance(piece, str) else 1 for piece in _pieces(chat))

    def render(self, chat: Chat) -> str:
        return "".join(piece if isinstance(piece, str) else piece.value for piece in _pieces(chat))


def _pieces(chat: Chat) -> Iterator[str | _Control]:
    for entry in _without_old_analysis(list(_entries(chat))):
        is_call = entry.author == "assistant" and entry.recipient is not None
        yield from (_Control.START, entry.author)
        if entry.name:
            yield f":{entry.name}"
        if entry.recipient:
            yield f" to={entry.recipient}"
        if entry.channel:
            yield from (_Control.CHANNEL, entry.channel)
        if is_call:
            yield from (" ", _Control.CONSTRAIN, "json")
        yield from (_Control.MESSAGE, entry.text, _Control.CALL if is_call else _Control.END)
    if chat.add_generation_prompt:
        yield from (_Control.START, "assistant")


def _entries(chat: Chat) -> Iterator[_Entry]:
    yield _Entry("system", _system_text(chat.variables, bool(chat.tools)))
    opening = list(takewhile(lambda message: message.role in INSTRUCTING, chat.messages))
    if opening or chat.tools:
        yield _developer(opening, chat.tools)
    for message in chat.messages[len(opening) :]:
        if message.role in INSTRUCTING:
            yield _developer([message], None)
        elif message.role == "user":
            yield _Entry("user", message.content, message.name)
        elif message.role == "assistant":
            yield from _assistant(message)
        else:
            author = f"functions.{_tool_name(message)}"
            yield _Entry(author, message.content, channel="commentary", recipient="assistant")


def _tool_name(result: Message) -> str:
    call = result.answers[1] if result.answers else None
    if call and (not result.name or (call.id and call.id == result.given.get("tool_call_id"))):
        return call.name
    if not result.name:
        raise ArgumentError(f"messages[{result.position}] is the result of no earlier call; give it the tool's name")
    return result.name


def _system_text(variables: dict[str, Any], has_tools: bool) -> str:
    for name, value in variables.items():
        if name not in _SETTINGS:
            raise ArgumentTypeError(f"the Harmony format has no setting {name!r}; it has {', '.join(_SETTINGS)}")
        if value is not None and not isinstance(value, str):
            raise ArgumentTypeError(f"{name} must be a string or None, not {type(value).__name__}")
    identity, cutoff, date, effort = (_SETTINGS | variables).values()
    if effort is not None and effort not in _EFFORTS:
        raise ArgumentError(f"reasoning_effort must be one of {', '.join(_EFFORTS)}, not {effort!r:.60}")
    facts = [identity, cutoff and f"Knowledge cutoff: {cutoff}", date and f"Current date: {date}"]
    channels = f"# Valid channels: {', '.join(_CHANNELS)}. Channel must be included for every message."
    if has_tools:
        channels += "\nCalls to these tools must go to the commentary channel: 'functions'."
    return "\n\n".join(filter(None, ["\n".join(filter(None, facts)), effort and f"Reasoning: {effort}", channels]))


def _developer(messages: list[Message], tools: list[Tool] | None) -> _Entry:
    sections = ["# Instructions", *(message.content for message in messages)] if messages else []
    if tools:
        sections += ["# Tools", "## functions", declare_functions(tools)]
    return _Entry("developer", "\n\n".join(sections))


def _assistant(message: Message) -> Iterator[_Entry]:
    channel = message.given.get("channel", "commentary" if message.calls else "final")
    if channel not in _CHANNELS:
        raise ArgumentError(
            f"messages[{message.position}] has the channel {channel!r:.60}; the channels are {', '.join(_CHANNELS)}"
        )
    if message.reasoning:
        yield _Entry("assistant", message.reasoning, message.name, "analysis")
    if message.content or not (message.calls or message.reasoning):
        yield _Entry("assistant", message.content, message.name, channel)
    for call in message.calls:
        yield _Entry("assistant", call.arguments, message.name, "commentary", f"functions.{call.name}")


def _without_old_analysis(entries: list[_Entry]) -> list[_Entry]:
    """As the reference does: once the assistant's last word is final, the analysis before its first answer goes."""
    channels = [entry.channel for entry in entries if entry.author == "assistant"]
    if channels[-1:] != ["final"]:
        return entries
    first = [entry.channel for entry in entries].index("final")
    return [entry for entry in entries[:first] if entry.channel != "analysis"] + entries[first:]
