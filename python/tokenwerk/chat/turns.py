"""Where a chat's history can be cut."""

from itertools import accumulate

from .._errors import ArgumentError
from .._native import ChatMessage as Message
from .options import INSTRUCTING


class Turns:
    """The history in turns, counted back from the end: `keeping(0)` is what is never dropped.

    A turn runs from one user message to the next. After the last of those, each round of tool calls is a turn, and
    the latest is always kept.
    """

    def __init__(self, messages: list[Message], callers: list[int | None]) -> None:
        """`callers` has, for each tool's result, the position of the message that made the call."""
        self._messages = messages
        question = next((message for message in reversed(messages) if message.role == "user"), None)
        if question is None:
            raise ArgumentError("fit_chat needs a user message, which is the question that it keeps")
        self.question = question
        self._pinned = [message for message in messages if message.role in INSTRUCTING or message is question]
        self._starts = self._find_starts(callers)
        # The tokens of a message's framing weigh about as much as its keys do.
        behind = [0, *accumulate(message.size for message in messages)]
        self.sizes = [behind[-1] - behind[start] for start in self._starts]
        self.all = len(self._starts) - 1

    def _find_starts(self, callers: list[int | None]) -> list[int]:
        starts, question = [], self.question.position
        earliest_call = len(self._messages)
        for message in reversed(self._messages):
            position = message.position
            if (caller := callers[position]) is not None:
                earliest_call = min(earliest_call, caller)
            begins = message.role == "user" or (message.role == "assistant" and position > question)
            if position == 0 or (begins and earliest_call >= position):
                starts.append(position)
        return starts

    def keeping(self, turns: int) -> list[Message]:
        start = self._starts[turns]
        return [message for message in self._pinned if message.position < start] + self._messages[start:]

    def dropping(self, turns: int) -> list[Message]:
        """The messages that `keeping(turns)` leaves out."""
        pinned = {message.position for message in self._pinned}
        return [message for message in self._messages[: self._starts[turns]] if message.position not in pinned]
