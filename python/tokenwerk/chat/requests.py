"""The requests that make up a conversation."""

from collections.abc import Callable, Iterator

from .formats import Format
from .messages import INSTRUCTING, Chat


def requests(format: Format, chat: Chat, count: Callable[[str], int], cached: bool) -> Iterator[tuple[int, int, int]]:
    """The input, output and cached tokens of each."""
    spoken = [each for each in chat.messages if each.role not in INSTRUCTING]
    # An assistant who speaks first gives a greeting, which no request has asked for.
    replies = [(each.position, each.texts()) for each in spoken[1:] if each.role == "assistant"]
    if chat.messages[-1].role != "assistant":
        replies.append((len(chat.messages), []))
    sent_before = 0
    for position, texts in replies:
        sent = format.count(chat._replace(messages=chat.messages[:position]))
        yield sent, sum(map(count, texts)), min(sent_before, sent) if cached else 0
        sent_before = sent
