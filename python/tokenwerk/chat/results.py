"""What `fit_chat` gives."""

from typing import Any, Literal, NamedTuple

from .._public import public


@public
class ChatParts(NamedTuple):
    """The tokens that each part takes. They add up to the chat's tokens and the reserve.

    `system`, `question` and `tool_results` are those texts alone. `tools`, `sources` and `history` are all that they
    add, markers included. `framing` is what the format puts around the system text and the question.
    """

    system: int
    tools: int
    history: int
    sources: int
    tool_results: int
    question: int
    framing: int
    reserve: int


@public
class Shortened(NamedTuple):
    """The characters `removed` were cut from `sources[position]`, or from the content of `messages[position]`."""

    kind: Literal["source", "tool_result"]
    position: int
    removed: tuple[int, int]


@public
class FittedChat(NamedTuple):
    """`messages` is ready to send and takes `tokens`, which leaves `free` beside the reserve.

    `dropped_messages` and `dropped_sources` are indices into the lists that were passed, and `condensed` holds the
    messages that the caller's function put in place of the dropped ones.
    """

    messages: list[Any]
    tokens: int
    free: int
    parts: ChatParts
    dropped_messages: list[int]
    dropped_sources: list[int]
    truncated: Shortened | None
    condensed: list[Any]
    is_estimate: bool
