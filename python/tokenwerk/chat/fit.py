"""Fits a chat into a context window."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate
from typing import Any, Literal, NoReturn, Protocol

from .._arguments import whole
from .._errors import ArgumentError, ArgumentTypeError, ContextOverflow, Keyword, TemplateError
from .._native import Chat
from .._native import ChatMessage as Message
from .._results import Truncation
from . import edits
from .options import INSTRUCTING, as_list
from .results import ChatParts, FittedChat, Shortened
from .search import most_that_fits
from .trim import Rounds, filled
from .turns import Turns

Condense = Callable[[list[Any], int], Iterable[Any]]
Overflow = Literal["error", "drop_oldest", "trim"] | Condense
FormatSources = Callable[[list[str], str], str]

# Stands where `overflow="trim"` has cut a result, so that the model knows that it has not seen all.
MARKER = "\n[... truncated ...]\n"
_CHARACTERS_PER_TOKEN = 4


class _Tokenizer(Protocol):
    def count(self, text: str, /) -> int: ...
    def truncate(self, text: str, max_tokens: int, /, keep: Any = ..., *, marker: str = ...) -> Truncation: ...


def sources_first(sources: list[str], question: str) -> str:
    return "\n\n".join([*sources, question])


def _share_of_each(sizes: list[int], total: int) -> int:
    """The most that each may have of `total`, where the small ones leave what they do not need to the others."""
    for left, size in zip(range(len(sizes), 0, -1), sorted(sizes), strict=True):
        if size * left > total:
            return total // left
        total -= size
    return max(sizes)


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
        # The choices made so far. A result that is cut is kept under its position, with what is left of it.
        self._sources: list[str] = []
        self._cut_source: Shortened | None = None
        self._cut_results: dict[int, tuple[Shortened, Message]] = {}
        self._counts: dict[object, int] = {}

    def fit(self, given: list[Any], overflow: Overflow, sources: Iterable[str], truncate: bool) -> FittedChat:
        if not callable(overflow) and overflow not in ("error", "drop_oldest", "trim"):
            problem = f" must be 'error', 'drop_oldest', 'trim' or a function, not {overflow!r:.60}"
            raise ArgumentError(Keyword("overflow"), problem)
        texts = as_list(sources, "sources")
        if not all(isinstance(text, str) for text in texts):
            raise ArgumentTypeError("each source must be a string")
        condensed: list[Any] = []
        if overflow == "trim":
            messages = self._trim(texts, truncate)
        else:
            messages, condensed = self._drop_turns(given, overflow, texts, truncate)
        edited = self._edited(messages)
        chat = self._chat.with_messages(edited)
        ids = None if chat.is_estimate else chat.encode()
        if (tokens := chat.count() if ids is None else len(ids)) > self._room:
            raise ContextOverflow(tokens, self._window, self._reserve, "the overflow function must return less")
        originals, kept = given + condensed, {message.position for message in messages}
        shortened = [cut for _, (cut, _) in sorted(self._cut_results.items())] + [*filter(None, [self._cut_source])]
        fitted = FittedChat(
            messages=[
                originals[old.position] if new is old else new.given()
                for old, new in zip(messages, edited, strict=True)
            ],
            tokens=tokens,
            free=self._room - tokens,
            parts=self._parts(messages, tokens),
            dropped_messages=[position for position in range(len(given)) if position not in kept],
            dropped_sources=list(range(len(self._sources), len(texts))),
            truncated=shortened[0] if shortened else None,
            condensed=condensed,
            is_estimate=chat.is_estimate,
        )
        fitted.ids, fitted.shortened = ids, tuple(shortened)
        return fitted

    def _edited(self, messages: list[Message]) -> list[Message]:
        edited = {position: message for position, (_, message) in self._cut_results.items()}
        if self._sources:
            question = self._question.text()
            content = self._place(list(self._sources), question)
            if not isinstance(content, str):
                raise ArgumentTypeError(f"format_sources must return a string, not {type(content).__name__}")
            given = edits.with_text(self._question.given(), question, content)
            edited[self._question.position] = self._chat.read_message(given, self._question.position)
        return [edited.get(message.position, message) for message in messages] if edited else messages

    def _count(self, messages: list[Message]) -> int:
        cuts = self._cut_source, *(cut for cut, _ in self._cut_results.values())
        key = tuple(message.position for message in messages), len(self._sources), cuts
        if key not in self._counts:
            self._counts[key] = self._chat.with_messages(self._edited(messages)).count()
        return self._counts[key]

    def _refuse(self, needed: list[Message], overflow: Overflow, truncate: bool) -> NoReturn:
        advice = "shorten what is always kept: the system text, the tools, the question and the latest tool results"
        results = sum(message.is_result for message in needed)
        if overflow == "error" and self._turns.dropping(0):
            advice = "pass overflow='trim' or 'drop_oldest', or a function that condenses old turns"
        elif results and not truncate:
            advice = "pass truncate=True to shorten a tool's result"
        elif overflow == "trim":
            advice = "shorten what is always kept: the system text, the tools, the task and the last exchange"
        elif results > 1:
            advice += ", or pass overflow='trim' to shorten several results"
        raise ContextOverflow(self._count(needed), self._window, self._reserve, advice)

    # Trimming.

    def _trim(self, sources: list[str], truncate: bool) -> list[Message]:
        rounds, room = Rounds(self._messages, self._chat.callers(), self._tokenizer.count), self._room
        needed = rounds.least()
        if self._count(needed) > room and not (truncate and self._share(needed)):
            self._refuse(needed, "trim", truncate)
        without_sources = self._count(needed)
        self._add_sources(needed, sources, truncate)
        # Earlier requests are taken to have had sources of this size. What they lost is no reason to refuse this one.
        earlier, added = self._chat.allowing_loss(), self._count(needed) - without_sources
        first = rounds.first_kept(self._count, lambda kept: earlier.with_messages(kept).count() + added, room)
        if truncate and first and self._count(rounds.keeping(first, rounds.count)) < filled(room):
            # The next older round is too large to keep whole. It gets one of a few fixed sizes, so that it stays the
            # same from request to request.
            more, older = rounds.keeping(first - 1, rounds.count), rounds.of(first - 1)
            results = [message for message in older if message.is_result and message.position not in self._cut_results]
            sizes = [self._tokenizer.count(result.text()) for result in results]
            for halved in range(4 if results else 0):
                if self._cut_each(results, _share_of_each(sizes, filled(room) >> halved)) and self._count(more) <= room:
                    return more
            self._cut_each(results, None)
        return rounds.keeping(first, rounds.count)

    def _share(self, messages: list[Message]) -> bool:
        """Cuts the results that are longer than the most that each can have, and says whether `messages` then fit."""
        results = [message for message in messages if message.is_result and message.text()]
        least, room = self._tokenizer.count(MARKER), self._room

        def count(more: int) -> int:
            self._cut_each(results, least + more)
            return self._count(messages)

        if results and count(0) <= room:
            count(most_that_fits(range(room + 1), count, room, 1 / len(results)))
            return True
        self._cut_each(results, None)
        return False

    def _cut_each(self, results: list[Message], tokens: int | None) -> bool:
        """Cuts the middle out of those that have more tokens, and says whether there was one. `None` undoes it."""
        for result in results:
            self._cut_results.pop(result.position, None)
            if tokens is not None:
                text = result.text()
                try:
                    start, end = self._tokenizer.truncate(text, tokens, keep="both", marker=MARKER).removed
                except ArgumentError:  # There is no room for a character beside the marker.
                    start, end = 0, len(text) if self._tokenizer.count(text) > tokens else 0
                if start < end:
                    self._cut_result(result, (start, end), MARKER)
        return any(result.position in self._cut_results for result in results)

    def _cut_result(self, result: Message, removed: tuple[int, int], marker: str) -> None:
        left = self._chat.read_message(edits.with_cut(result.given(), removed, marker), result.position)
        self._cut_results[result.position] = Shortened("tool_result", result.position, removed), left

    # Dropping the oldest turns.

    def _drop_turns(
        self, given: list[Any], overflow: Overflow, sources: list[str], truncate: bool
    ) -> tuple[list[Message], list[Any]]:
        """The messages to send, and those of them that the caller's function has made."""
        turns = self._turns
        kept = turns.all if overflow == "error" else 0
        needed = turns.keeping(kept)
        if self._count(needed) > self._room and not (truncate and self._cut_largest_result(needed)):
            self._refuse(needed, overflow, truncate)
        self._add_sources(needed, sources, truncate and not self._cut_results)
        if overflow != "error":
            kept = self._most_turns(self._room)
        condensed: list[Any] = []
        if callable(overflow) and turns.dropping(kept):
            kept, condensed = self._condense(given, overflow)
        return self._with_summary(kept, condensed), condensed

    def _cut_largest_result(self, messages: list[Message]) -> bool:
        if not (results := [message for message in messages if message.is_result and message.text()]):
            return False
        largest = max(results, key=lambda message: self._tokenizer.count(message.text()))
        text = largest.text()
        if self._shorten(text, lambda kept: self._cut_result(largest, (len(kept), len(text)), ""), messages):
            return True
        self._cut_results.clear()
        return False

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

    # Sources.

    def _add_sources(self, messages: list[Message], sources: list[str], truncate: bool) -> None:
        def count(number: int) -> int:
            self._sources = sources[:number]
            return self._count(messages)

        sizes = [0, *accumulate(len(source) + 1 for source in sources)]
        fitting = most_that_fits(sizes, count, self._room, _CHARACTERS_PER_TOKEN)

        def keep(text: str) -> None:
            self._sources = [*sources[:fitting], text]
            self._cut_source = Shortened("source", fitting, (len(text), len(sources[fitting])))

        if truncate and fitting < len(sources):
            if self._shorten(sources[fitting], keep, messages):
                return
            self._cut_source = None
        self._sources = sources[:fitting]

    def _shorten(self, text: str, keep: Callable[[str], None], messages: list[Message]) -> bool:
        """Keeps as much of the start of `text` as fits, and says whether any does."""

        def start(tokens: int) -> str:
            try:
                return self._tokenizer.truncate(text, tokens).text if tokens else ""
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

    # The parts of the result.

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
