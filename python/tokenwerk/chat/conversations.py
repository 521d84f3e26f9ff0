"""The requests that make up a conversation."""

from collections.abc import Callable, Iterator

from .. import _native
from .options import INSTRUCTING


def requests(chat: _native.Chat, count: Callable[[str], int], cached: bool) -> Iterator[tuple[int, int, int]]:
    """The input, output and cached tokens of each."""
    messages = chat.messages()
    spoken = [each for each in messages if each.role not in INSTRUCTING]
    # An assistant who speaks first gives a greeting, which no request has asked for.
    replies = {each.position: each.texts() for each in spoken[1:] if each.role == "assistant"}
    if messages[-1].role != "assistant":
        replies[len(messages)] = []
    sent_before = 0
    for sent, texts in zip(chat.count_starts(list(replies)), replies.values(), strict=True):
        yield sent, sum(map(count, texts)), min(sent_before, sent) if cached else 0
        sent_before = sent
