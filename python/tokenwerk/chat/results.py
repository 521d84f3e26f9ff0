"""What `fit_chat` gives."""

from typing import Any, Literal, NamedTuple

from .._public import public


@public
class ChatParts(NamedTuple):
    """The tokens that each part of a fitted chat takes. They add up to the chat's tokens and the reserve.

    Attributes:
        system: The system and developer texts.
        tools: All that the tools add to the chat, markers included.
        history: All that the earlier turns add.
        sources: All that the sources add.
        tool_results: The texts of tools' results.
        question: The text of the last user message.
        framing: The markers around the system text and the question, any default system prompt, and the generation
            prompt. Under a template that cannot render without a tool, also the tools.
        reserve: The tokens that stay free for the answer.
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
    """A text that `fit_chat` has cut.

    Attributes:
        kind: `"source"` or `"tool_result"`.
        position: Its index in the list of sources, or of messages.
        removed: The start and end of the characters that were cut, in a message's text with its parts joined.
    """

    kind: Literal["source", "tool_result"]
    position: int
    removed: tuple[int, int]


class _Fitted(NamedTuple):
    messages: list[Any]
    tokens: int
    free: int
    parts: ChatParts
    dropped_messages: list[int]
    dropped_sources: list[int]
    truncated: Shortened | None
    condensed: list[Any]
    is_estimate: bool


@public
class FittedChat(_Fitted):
    """A chat that fits its window, and what was done to make it fit. It unpacks as its first nine attributes.

    Attributes:
        messages: The chat to send. Unchanged messages are your own objects, and yours are never modified.
        tokens: Its count.
        free: The room that is left beside the reserve.
        parts: How the tokens are divided, as `ChatParts`.
        dropped_messages: Indices into the messages that you passed.
        dropped_sources: Indices into the sources that you passed.
        truncated: The first of `shortened`, or `None`.
        condensed: The messages that your function put in place of the dropped ones.
        is_estimate: Whether the counts are estimates.
        ids: The IDs of `messages`, or `None` if the format gives only an estimate.
        shortened: A `Shortened` for each text that was cut.
    """

    ids: list[int] | None = None
    shortened: tuple[Shortened, ...] = ()
