"""Chooses the format in which a tokenizer's model reads a chat, and reads the chat for it."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from .. import _native
from .._arguments import wrong_type
from .._config import Config
from .._errors import ArgumentError, Keyword
from . import options

_HOSTED = ("cl100k_base", "o200k_base")


class _Format(NamedTuple):
    native: _native.ChatFormat
    variables: frozenset[str]


def _format(native: _native.ChatFormat) -> _Format:
    return _Format(native, frozenset(native.variables()))


class Formats:
    """One tokenizer's formats."""

    def __init__(self, name: str, openai_name: str | None, engine: _native.Engine, config: Config) -> None:
        """`openai_name` says which of OpenAI's encodings this is, if any. `name` is only for messages."""
        self._name, self._templates = name, config.chat_templates
        self.is_estimate = openai_name in _HOSTED and not self._templates
        self._built_in = None
        if openai_name == "o200k_harmony":
            self._built_in = _format(_native.ChatFormat.harmony(engine))
        elif self.is_estimate:
            self._built_in = _format(_native.ChatFormat.hosted(engine, openai_name == "o200k_base"))

        @lru_cache(maxsize=8)
        def from_source(source: str) -> _Format:
            return _format(_native.ChatFormat.template(engine, source, config.named_tokens))

        self._from_source = from_source

    def read(
        self,
        method: Callable[..., object],
        messages: Iterable[Any],
        tools: Iterable[Any] | None,
        add_generation_prompt: bool,
        continue_final_message: bool | str,
        allow_loss: bool,
        template: str | None,
        unchecked: Mapping[str, Any] | None,
        keywords: dict[str, Any],
    ) -> _native.Chat:
        """`method` is the one that was called, whose arguments a misspelled keyword may have been meant for."""
        if not (messages := options.as_list(messages, "messages")):
            raise ArgumentError("a chat needs at least one message")
        tools = None if tools is None else options.as_list(tools, "tools")
        format = self._choose(bool(tools), template)
        if keywords:
            options.check_keywords(keywords, format.variables, method)
        variables = keywords if unchecked is None else options.with_unchecked(keywords, unchecked)
        ending = options.ending(add_generation_prompt, continue_final_message)
        return format.native.read(messages, tools, variables, ending, bool(allow_loss))

    def _choose(self, has_tools: bool, template: str | None) -> _Format:
        """`template` is the name of one of the model's templates, or the source of another."""
        templates = self._templates
        if template is None and templates:
            template = "tool_use" if has_tools and "tool_use" in templates else "default"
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
