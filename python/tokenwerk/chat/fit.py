"""Fits a chat into a context window."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate
from typing import Any, Literal, NoReturn, Protocol

from .._arguments import whole
from .._errors import ArgumentError, ArgumentTypeError, ContextOverflow, Keyword, TemplateError
from .._native import Chat
from .._native import ChatMessage as Message
from .options import INSTRUCTING, as_list
from .results import ChatParts, FittedChat, Shortened
from .search import most_that_fits
from .turns import Turns

Condense = Callable[[list[Any], int], Iterable[Any]]
Overflow = Literal["error", "drop_oldest"] | Condense
FormatSources = Callable[[list[str], str], str]

_CHARACTERS_PER_TOKEN = 4


class _Tokenizer(Protocol):
    def count(self, text: str, /) -> int: ...
    def truncate(self, text: str, max_tokens: int, /) -> Any: ...


def sources_first(sources: list[str], question: str) -> str:
    return "\n\n".join([*sources, question])


class Fitting:
    """Room goes first to what is never dropped, then to the sources, and then to the history from its end."""

    def __init__(
        self, tokenizer: _Tokenizer, chat: Chat, window: int, reserve: int, place: FormatSources | None
    ) -> None:
        self._tokenizer, self._chat, self._place = tokenizer, chat, place or sources_first
        self._messages = chat.messages()
        window, reserve = whole("window", window, least=1), whole("reserve", reserve)
        self._window, self._reserve, self._room = window, reserve, window - reserve
        self._turns = Turns(self._messages, chat.callers())
        self._question = self._turns.question
        # The choices made so far.
        self._sources: list[str] = []
        self._cut: Shortened | None = None
        self._cut_result: Message | None = None
        self._counts: dict[object, int] = {}

    def fit(
        self, given: list[Any], overflow: Overflow, sources: Iterable[str], truncate: bool, is_estimate: bool
    ) -> FittedChat:
        if not callable(overflow) and overflow not in ("error", "drop_oldest"):
            problem = f" must be 'error', 'drop_oldest' or a function, not {overflow!r:.60}"
            raise ArgumentError(Keyword("overflow"), problem)
        texts = as_list(sources, "sources")
        if not all(isinstance(text, str) for text in texts):
            raise ArgumentTypeError("each source must be a string")
        turns = self._turns
        kept = turns.all if overflow == "error" else 0
        needed = turns.keeping(kept)
        if self._count(needed) > self._room and not (truncate and self._cut_tool_result(needed)):
            self._refuse(needed, overflow, truncate)
        self._add_sources(needed, texts, truncate and self._cut is None)
        if overflow != "error":
            kept = self._most_turns(self._room)
        condensed: list[Any] = []
        if callable(overflow) and turns.dropping(kept):
            kept, condensed = self._condense(given, overflow)
        messages = self._with_summary(kept, condensed)
        if (tokens := self._count(messages)) > self._room:
            raise ContextOverflow(tokens, self._window, self._reserve, "the overflow function must return less")
        originals = given + condensed
        return FittedChat(
            messages=[
                originals[old.position] if new is old else new.given()
                for old, new in zip(messages, self._edited(messages), strict=True)
            ],
            tokens=tokens,
            free=self._room - tokens,
            parts=self._parts(messages, tokens),
            dropped_messages=[message.position for message in turns.dropping(kept)],
            dropped_sources=list(range(len(self._sources), len(texts))),
            truncated=self._cut,
            condensed=condensed,
            is_estimate=is_estimate,
        )

    def _edited(self, messages: list[Message]) -> list[Message]:
        edits = {} if self._cut_result is None else {self._cut_result.position: self._cut_result}
        if self._sources:
            content = self._place(list(self._sources), self._question.text())
            if not isinstance(content, str):
                raise ArgumentTypeError(f"format_sources must return a string, not {type(content).__name__}")
            edits[self._question.position] = self._with_content(self._question, content)
        return [edits.get(message.position, message) for message in messages]

    def _with_content(self, message: Message, content: str) -> Message:
        return self._chat.read_message(message.given() | {"content": content}, message.position)

    def _count(self, messages: list[Message]) -> int:
        key = tuple(message.position for message in messages), len(self._sources), self._cut
        if key not in self._counts:
            self._counts[key] = self._chat.with_messages(self._edited(messages)).count()
        return self._counts[key]

    def _refuse(self, needed: list[Message], overflow: Overflow, truncate: bool) -> NoReturn:
        advice = "shorten what is always kept: the system text, the tools, the question and the latest tool results"
        if overflow == "error" and self._turns.dropping(0):
            advice = "pass overflow='drop_oldest', or a function that condenses old turns"
        elif not truncate and any(message.is_result for message in needed):
            advice = "pass truncate=True to shorten a tool's result"
        raise ContextOverflow(self._count(needed), self._window, self._reserve, advice)

    def _cut_tool_result(self, messages: list[Message]) -> bool:
        if not (results := [message for message in messages if message.is_result and message.text()]):
            return False
        largest = max(results, key=lambda message: self._tokenizer.count(message.text()))

        def keep(text: str) -> None:
            self._cut_result = self._with_content(largest, text)
            self._cut = Shortened("tool_result", largest.position, (len(text), len(largest.text())))

        if self._shorten(largest.text(), keep, messages):
            return True
        self._cut = self._cut_result = None
        return False

    def _add_sources(self, messages: list[Message], sources: list[str], truncate: bool) -> None:
        def count(number: int) -> int:
            self._sources = sources[:number]
            return self._count(messages)

        sizes = [0, *accumulate(len(source) + 1 for source in sources)]
        fitting = most_that_fits(sizes, count, self._room, _CHARACTERS_PER_TOKEN)

        def keep(text: str) -> None:
            self._sources = [*sources[:fitting], text]
            self._cut = Shortened("source", fitting, (len(text), len(sources[fitting])))

        if truncate and fitting < len(sources):
            if self._shorten(sources[fitting], keep, messages):
                return
            self._cut = None
        self._sources = sources[:fitting]

    def _shorten(self, text: str, keep: Callable[[str], None], messages: list[Message]) -> bool:
        """Keeps as much of the start of `text` as fits, and says whether any does."""

        def start(tokens: int) -> str:
            try:
                return str(self._tokenizer.truncate(text, tokens).text) if tokens else ""
            except ValueError:
                return ""  # Too few for the first character.

        def count(tokens: int) -> int:
            keep(start(tokens))
            return self._count(messages)

        if count(0) > self._room:
            return False
        kept = start(most_that_fits(range(self._room + 1), count, self._room, 1))
        keep(kept)
        return bool(kept)

    def _most_turns(self, room: int) -> int:
        turns = self._turns
        return most_that_fits(turns.sizes, lambda kept: self._count(turns.keeping(kept)), room, _CHARACTERS_PER_TOKEN)

    def _condense(self, given: list[Any], condense: Condense) -> tuple[int, list[Any]]:
        """The newest turns keep up to half of the room for history, and the function gets the rest."""
        turns = self._turns
        kept = self._most_turns((self._count(turns.keeping(0)) + self._room) // 2)
        old = [given[message.position] for message in turns.dropping(kept)]
        summary = condense(old, self._room - self._count(turns.keeping(kept)))
        return kept, as_list(summary, "the messages that the overflow function returns")

    def _with_summary(self, kept: int, condensed: list[Any]) -> list[Message]:
        messages = self._turns.keeping(kept)
        if not condensed:
            return messages
        first_dropped, count = self._turns.dropping(kept)[0].position, len(self._messages)
        place = sum(message.position < first_dropped for message in messages)
        summary = [self._chat.read_message(given, position) for position, given in enumerate(condensed, count)]
        return messages[:place] + summary + messages[place:]

    def _count_without_tools(self, chat: Chat) -> int:
        """A template for tools may loop over them unguarded. If it cannot do without any, they count as framing."""
        for as_empty_list in (False, True) if chat.has_tools else ():
            with suppress(TemplateError):
                return chat.without_tools(as_empty_list).count()
        return chat.count()

    def _parts(self, messages: list[Message], tokens: int) -> ChatParts:
        """Adds the parts one by one, since a template's output need not be the sum of its messages'."""

        def texts(messages: Iterable[Message], at_most: int) -> int:
            return max(0, min(sum(self._tokenizer.count(message.text()) for message in messages), at_most))

        count = len(self._messages)
        system = [message for message in messages if message.role in INSTRUCTING and message.position < count]
        core = self._chat.with_messages([*system, self._question])
        bare = self._count_without_tools(core)
        with_tools = core.count() if core.has_tools else bare
        with_sources = self._count([*system, self._question]) if self._sources else with_tools
        question = texts([self._question], bare)
        instructions = texts(system, bare - question)
        results = texts((message for message in self._edited(messages) if message.is_result), tokens - with_sources)
        return ChatParts(
            system=instructions,
            tools=with_tools - bare,
            history=tokens - with_sources - results,
            sources=with_sources - with_tools,
            tool_results=results,
            question=question,
            framing=bare - question - instructions,
            reserve=self._reserve,
        )
