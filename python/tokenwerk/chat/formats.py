"""Chooses the format in which a tokenizer's model reads a chat."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

from .. import _native
from .._config import Config
from .harmony import HarmonyFormat
from .hosted import PER_FUNCTION, HostedFormat
from .messages import Chat


class Format(Protocol):
    def encode(self, chat: Chat) -> list[int]: ...
    def count(self, chat: Chat) -> int: ...
    def render(self, chat: Chat) -> str: ...


class Formats:
    """One tokenizer's formats."""

    def __init__(self, name: str, engine: _native.Engine, config: Config, special_tokens: Mapping[str, int]) -> None:
        self._name, self._templates = name, config.chat_templates
        self.is_estimate = name in PER_FUNCTION and not self._templates
        self._built_in: Format | None = None
        if name == "o200k_harmony":
            self._built_in = HarmonyFormat(engine, special_tokens)
        elif self.is_estimate:
            self._built_in = HostedFormat(engine, name)

        @lru_cache(maxsize=8)
        def from_source(source: str) -> Format:
            from .template import TemplateFormat  # Loads Jinja.

            return TemplateFormat(engine, source, config.named_tokens)

        self._from_source = from_source

    def choose(self, chat: Chat, template: str | None) -> Format:
        """`template` is the name of one of the model's templates, or the source of another."""
        templates = self._templates
        if template is None and templates:
            template = "tool_use" if chat.tools and "tool_use" in templates else "default"
        if template is None:
            if self._built_in is None:
                raise ValueError(
                    f"the tokenizer {self._name!r} has no chat template; load the model's instruction-tuned version "
                    "with its tokenizer_config.json, or pass a template's source as chat_template="
                )
            return self._built_in
        if not isinstance(template, str):
            raise TypeError(f"chat_template must be a template's name or source, not {type(template).__name__}")
        if template not in templates and "{" not in template:
            raise ValueError(
                f"the tokenizer has no chat template named {template!r:.60}; "
                f"pass as chat_template= a template's source, or one of the names {list(templates)}"
            )
        return self._from_source(templates.get(template, template))
