"""Chooses the format in which a tokenizer's model reads a chat."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Protocol

from .. import _native
from .._arguments import wrong_type
from .._config import Config
from .._errors import ArgumentError, Keyword
from .harmony import HarmonyFormat
from .hosted import PER_FUNCTION, HostedFormat
from .messages import Chat, read_chat


class Format(Protocol):
    def encode(self, chat: Chat) -> list[int]: ...
    def count(self, chat: Chat) -> int: ...
    def render(self, chat: Chat) -> str: ...


class Formats:
    """One tokenizer's formats."""

    def __init__(
        self,
        name: str,
        openai_name: str | None,
        engine: _native.Engine,
        config: Config,
        special_tokens: Mapping[str, int],
    ) -> None:
        """`openai_name` says which of OpenAI's encodings this is, if any. `name` is only for messages."""
        self._name, self._templates = name, config.chat_templates
        self.is_estimate = openai_name in PER_FUNCTION and not self._templates
        self._built_in: Format | None = None
        if openai_name == "o200k_harmony":
            self._built_in = HarmonyFormat(engine, special_tokens)
        elif openai_name and self.is_estimate:
            self._built_in = HostedFormat(engine, openai_name)

        @lru_cache(maxsize=8)
        def from_source(source: str) -> Format:
            from .template import TemplateFormat  # Loads Jinja.

            return TemplateFormat(engine, source, config.named_tokens)

        self._from_source = from_source

    def read(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None,
        add_generation_prompt: bool,
        template: str | None,
        variables: dict[str, Any],
    ) -> tuple[Format, Chat]:
        chat = read_chat(messages, tools, add_generation_prompt, variables)
        return self._choose(chat, template), chat

    def _choose(self, chat: Chat, template: str | None) -> Format:
        """`template` is the name of one of the model's templates, or the source of another."""
        templates = self._templates
        if template is None and templates:
            template = "tool_use" if chat.tools and "tool_use" in templates else "default"
        if template is None:
            if self._built_in is None:
                raise ArgumentError(
                    f"the tokenizer {self._name!r} has no chat template; load the model's instruction-tuned version "
                    "with its tokenizer_config.json, or in Python pass a template's source as ",
                    Keyword("chat_template="),
                )
            return self._built_in
        if not isinstance(template, str):
            raise wrong_type("chat_template", template, "a template's name or source")
        if template not in templates and "{" not in template:
            raise ArgumentError(
                f"the tokenizer has no chat template named {template!r:.60}; "
                f"pass as chat_template= a template's source, or one of the names {list(templates)}"
            )
        return self._from_source(templates.get(template, template))
