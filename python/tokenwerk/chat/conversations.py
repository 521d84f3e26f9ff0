"""The requests that make up a conversation."""

from collections.abc import Callable, Iterator

from .. import _native
from .options import INSTRUCTING


def requests(
    chat: _native.Chat, other_tokens: int, count: Callable[[str], int], cached: bool
) -> Iterator[tuple[int, int, int]]:
    """The input, output and cached tokens of each. `other_tokens` are known only of the last."""
    messages = chat.messages()
    spoken = [each for each in messages if each.role not in INSTRUCTING]
    # An assistant who speaks first gives a greeting, which no request has asked for.
    replies = {each.position: each.texts() for each in spoken[1:] if each.role == "assistant"}
    if messages[-1].role != "assistant":
        replies[len(messages)] = []
    sent_before = 0
    inputs = chat.count_starts(list(replies))
    inputs[-1:] = [tokens + other_tokens for tokens in inputs[-1:]]
    for sent, texts in zip(inputs, replies.values(), strict=True):
        yield sent, sum(map(count, texts)), min(sent_before, sent) if cached else 0
        sent_before = sent
