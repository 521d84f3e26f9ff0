"""The methods of a tokenizer that take a chat."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._cutting import Cutting
from ._lazy import lazy

if TYPE_CHECKING:
    from collections.abc import Iterable

    from .chat import FittedChat
    from .chat.fit import FormatSources, Overflow
    from .chat.formats import Format, Formats
    from .chat.messages import Chat
    from .cost import Usage


class Chatting(Cutting):
    @property
    def chat_is_estimate(self) -> bool:
        """Whether counts of chats are estimates, as they are for OpenAI's hosted models."""
        return self._chat_formats.is_estimate

    def encode_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        add_generation_prompt: bool = True,
        *,
        chat_template: str | None = None,
        **variables: Any,
    ) -> list[int]:
        """The IDs that the model reads for these messages and tools, which are spelled as in OpenAI's API.

        A control token's spelling in a message stays text. `chat_template` is the name of one of the model's
        templates or the source of another, and further keywords reach the template.
        """
        format, chat = self._read_chat(messages, tools, add_generation_prompt, chat_template, variables)
        return format.encode(chat)

    def count_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        add_generation_prompt: bool = True,
        *,
        chat_template: str | None = None,
        **variables: Any,
    ) -> int:
        """`len(encode_chat(...))`, or for OpenAI's hosted models an estimate."""
        format, chat = self._read_chat(messages, tools, add_generation_prompt, chat_template, variables)
        return format.count(chat)

    def render_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        add_generation_prompt: bool = True,
        *,
        chat_template: str | None = None,
        **variables: Any,
    ) -> str:
        """The text of `encode_chat`, for reading. Encoding it would turn spellings in messages into control tokens."""
        format, chat = self._read_chat(messages, tools, add_generation_prompt, chat_template, variables)
        return format.render(chat)

    def fit_chat(
        self,
        messages: Iterable[Any],
        window: int,
        reserve: int = 0,
        overflow: Overflow = "error",
        *,
        tools: Iterable[Any] | None = None,
        sources: Iterable[str] = (),
        format_sources: FormatSources | None = None,
        truncate: bool = False,
        add_generation_prompt: bool = True,
        chat_template: str | None = None,
        **variables: Any,
    ) -> FittedChat:
        """The chat within `window` tokens, of which `reserve` stay free for the answer.

        If the history is too long, "error" raises `ContextOverflow`, "drop_oldest" leaves out old turns, and a function
        `overflow(old_messages, max_tokens)` returns messages to stand in for them. `sources`, best first, join the
        question as far as they fit. `truncate` allows cutting one tool result or source short.
        """
        from ._figures import whole
        from .chat.fit import Fitting, sources_first
        from .chat.messages import Reader, as_list

        window, reserve = whole("window", window, least=1), whole("reserve", reserve)
        if not callable(overflow) and overflow not in ("error", "drop_oldest"):
            raise ValueError(f"overflow must be 'error', 'drop_oldest' or a function, not {overflow!r:.60}")
        texts = Reader().plain(as_list(sources, "sources"), "sources")
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("each source must be a string")
        given = as_list(messages, "messages")
        format, chat = self._read_chat(given, tools, add_generation_prompt, chat_template, variables)
        fitting = Fitting(self, format, chat, window, reserve, format_sources or sources_first)
        return fitting.fit(given, overflow, texts, truncate)

    def conversation_usage(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        *,
        cached: bool = False,
        chat_template: str | None = None,
        **variables: Any,
    ) -> list[Usage]:
        """The usage of each request in a conversation, every one of which sends the history again.

        Each assistant message is one request's output, and a conversation that ends without one ends in a request
        with no output yet. With `cached`, each request finds the input of the one before in the provider's cache.
        """
        from .chat.messages import INSTRUCTING
        from .cost import Usage

        format, chat = self._read_chat(messages, tools, True, chat_template, variables)
        spoken = [each for each in chat.messages if each.role not in INSTRUCTING]
        # An assistant who speaks first gives a greeting, which no request has asked for.
        replies = [(each.position, each.texts()) for each in spoken[1:] if each.role == "assistant"]
        if chat.messages[-1].role != "assistant":
            replies.append((len(chat.messages), []))
        usage: list[Usage] = []
        for position, texts in replies:
            sent = format.count(chat._replace(messages=chat.messages[:position]))
            known = min(usage[-1].input_tokens, sent) if cached and usage else 0
            usage.append(Usage(sent, sum(map(self.count, texts)), known))
        return usage

    @lazy
    def _chat_formats(self) -> Formats:
        from .chat.formats import Formats

        return Formats(self.name, self._engine, self._config, self._special_tokens)

    def _read_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None,
        add_generation_prompt: bool,
        template: str | None,
        variables: dict[str, Any],
    ) -> tuple[Format, Chat]:
        from .chat.messages import read_chat

        chat = read_chat(messages, tools, add_generation_prompt, variables)
        return self._chat_formats.choose(chat, template), chat
