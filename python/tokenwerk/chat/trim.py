"""Chooses the rounds of a long history to keep, so that the start of the prompt seldom changes.

A provider's cache holds the start of the last prompt. So nothing is dropped until the room is full, and then much at
once. No state is needed for that, because the history shows all earlier requests: they are gone through again, and
each gets the choice that it got then.
"""

from array import array
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from .._errors import ArgumentError
from .._native import ChatMessage as Message
from .options import INSTRUCTING
from .search import most_that_fits

# The share of the room that stays filled, in per cent.
_FILLED = 60
_SIZE_PER_TOKEN = 5
# The most tokens with which a format opens and closes an answer's reasoning.
_FRAMING_OF_REASONING = 8

CountMessages = Callable[[list[Message]], int]
# The tokens of `Rounds.keeping(first, end)`.
Count = Callable[[int, int], int]


class Rounds:
    """The history after the task. A round is a message of the assistant, with the results and replies to it."""

    def __init__(self, messages: list[Message], callers: list[int | None], count_text: Callable[[str], int]) -> None:
        """`callers` has, for each tool's result, the position of the message that made the call."""
        roles = [message.role for message in messages]
        if "user" not in roles:
            raise ArgumentError("fit_chat needs a user message, which is the task that it keeps")
        self._messages, task = messages, roles.index("user")
        # A task may come as several messages, such as the context and then the request.
        head = roles.index("assistant", task) if "assistant" in roles[task:] else task + 1
        self._starts, earliest_call = [len(messages)], len(messages)
        for position in reversed(range(head, len(messages))):
            earliest_call = min(earliest_call, position if (caller := callers[position]) is None else caller)
            begins = roles[position] == "assistant" or roles[position] == roles[position - 1] == "user"
            if begins and earliest_call >= position:
                self._starts.append(position)
        self._starts.reverse()
        self.count = len(self._starts) - 1
        self._instructions = [at for at in range(self._starts[0], len(roles)) if roles[at] in INSTRUCTING]
        # For each number of rounds, those among them that hold the last user message and the answer before it.
        self._exchanges: list[tuple[int, ...]] = [()]
        # The rounds that hold a user message, each with the tokens of the reasoning since the one before. Many formats
        # drop that reasoning at that round, so the count can fall there by up to that much.
        self._questions: list[int] = []
        self._falls: list[int] = []
        answer: tuple[int, ...] = ()
        reasoning: list[str] = []
        for number, (start, end) in enumerate(zip(self._starts, self._starts[1:], strict=False)):
            answer = (number,) if roles[start] == "assistant" else answer
            if "user" in roles[start:end]:
                self._exchanges.append((*answer, number))
                self._questions.append(number)
                self._falls.append(sum(count_text(text) + _FRAMING_OF_REASONING for text in reasoning))
                reasoning = []
            else:
                self._exchanges.append(self._exchanges[-1])
                # Reasoning may stand in the text, too.
                reasoning += filter(None, messages[start].texts()[:2] if answer == (number,) else ())
        behind = [0, *accumulate(message.size for message in messages)]
        # Views, since a search takes a slice of each that may be as long as the history.
        self._ahead = memoryview(array("q", [behind[start] for start in self._starts]))
        self._back = memoryview(array("q", [-behind[start] for start in reversed(self._starts)]))

    def of(self, number: int) -> list[Message]:
        return self._messages[self._starts[number] : self._starts[number + 1]]

    def keeping(self, first: int, end: int) -> list[Message]:
        """The rounds from `first` to before `end`, and what is always kept of the messages before them."""
        start = self._starts[first]
        pinned = set(self._instructions[: bisect_left(self._instructions, start)])
        pinned.update(each.position for number in self._exchanges[end] if number < first for each in self.of(number))
        kept = [*self._messages[: self._starts[0]], *(self._messages[position] for position in sorted(pinned))]
        return kept + self._messages[start : self._starts[end]]

    def least(self) -> list[Message]:
        """What is never dropped."""
        return self.keeping(max(self.count - 1, 0), self.count)

    def first_kept(self, count_this: CountMessages, count_earlier: CountMessages, room: int) -> int:
        """The oldest round to keep. `least` must fit. `count_earlier` counts the requests before this one."""
        count, end = self._by_rounds(count_this), self.count
        if end <= 1 or self._going_back(count, end, room) == 0:
            return 0
        first = self._as_before(self._by_rounds(count_earlier), room)
        return first if filled(room) <= count(first, end) <= room else self._after_step(count, end, room)

    def _by_rounds(self, count: CountMessages) -> Count:
        return cache(lambda first, end: count(self.keeping(first, end)))

    def _as_before(self, count: Count, room: int) -> int:
        """The oldest round that the request before this one has kept."""
        first, end = 0, 1
        while end < self.count:
            question = bisect_left(self._questions, end - 1)
            asked = self._questions[question] + 1 if first and question < len(self._questions) else self.count
            change = self._first_over(count, first, range(end, asked), room)
            # The next question may remove so much reasoning that older rounds must come back.
            if change == asked < self.count and count(first, asked) >= filled(room):
                change = self._first_over(count, first, range(asked, self.count), room)
            if change < self.count:
                first = self._after_step(count, change, room)
            end = change + 1
        return first

    def _first_over(self, count: Count, first: int, ends: range, room: int) -> int:
        """The first of `ends` with which the rounds from `first` are too many, or else the one after them."""
        start = ends.start

        def search(limit: int) -> int:
            sizes = self._ahead[start:limit]
            return start + 1 + most_that_fits(sizes, lambda more: count(first, start + more), room, _SIZE_PER_TOKEN)

        if not ends or count(first, start) > room:
            return start
        # The search takes counts to grow, so it can miss a peak just before a question.
        found = search(ends.stop)
        peak, lowest = None, count(first, found - 1)
        for index in reversed(range(bisect_left(self._questions, start), bisect_left(self._questions, found))):
            if lowest + self._falls[index] > room:
                tokens = count(first, self._questions[index])
                peak, lowest = self._questions[index] if tokens > room else peak, min(lowest, tokens)
        return found if peak is None else search(peak)

    def _after_step(self, count: Count, end: int, room: int) -> int:
        """The oldest round once as many are dropped as may be."""
        least = count(end - 1, end)
        if least >= room:
            return end - 1
        # Where what is always kept fills much of the room by itself, the history still gets a part of the rest.
        target = max(filled(room), least + (room - least) // 5)
        first = self._going_back(count, end, target - 1)
        return first - 1 if first and least < target and count(first - 1, end) <= room else first

    def _going_back(self, count: Count, end: int, room: int) -> int:
        """The oldest round with which those before `end` fit."""
        sizes = self._back[self.count - end + 1 :]
        return end - 1 - most_that_fits(sizes, lambda more: count(end - 1 - more, end), room, _SIZE_PER_TOKEN)


def filled(room: int) -> int:
    """The tokens that a trimmed chat has at least, where the size of its rounds allows."""
    return -(-room * _FILLED // 100)
