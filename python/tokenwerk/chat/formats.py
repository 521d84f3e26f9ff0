"""Chooses the format in which a tokenizer's model reads a chat, and reads the chat for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from .. import _native
from .._arguments import wrong_type
from .._config import Config
from .._errors import ArgumentError, Keyword, TemplateError
from . import options

if TYPE_CHECKING:
    from .requests import CountPart, Request

_HOSTED = ("cl100k_base", "o200k_base")
# What a hosted model's reply begins with when it must call one tool, apart from the name, and when it may call none.
_FORCED_CALL, _FORBIDDEN_CALL = 4, 1
# The variable in which Harmony takes the text that shows a response format.
_RESPONSE_FORMATS = "response_formats_section"


class _Format(NamedTuple):
    native: _native.ChatFormat
    variables: frozenset[str]


def _format(native: _native.ChatFormat) -> _Format:
    return _Format(native, frozenset(native.variables()))


class Formats:
    """One tokenizer's formats."""

    def __init__(self, name: str, openai_name: str | None, engine: _native.Engine, config: Config) -> None:
        """`openai_name` says which of OpenAI's encodings this is, if any. `name` is only for messages."""
        self._name, self._engine, self._templates = name, engine, config.chat_templates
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

    def read_request(
        self, body: object, count_part: CountPart | None, allow_loss: bool, *, is_conversation: bool = False
    ) -> tuple[_native.Chat, int]:
        """The chat of a request, and its tokens beside that. A conversation always ends in the generation prompt."""
        from .requests import Request

        request = Request(body, count_part)
        format = self._choose(bool(request.tools), request.chat_template)
        messages, variables = _with_response_format(request, format.variables)
        if not messages:
            raise ArgumentError("a chat needs at least one message")
        ending = options.ending(request.add_generation_prompt, request.continue_final_message)
        variables = options.with_unchecked({}, variables)
        chat = format.native.read(
            messages, request.tools, variables, "prompt" if is_conversation else ending, allow_loss
        )
        choice = request.tool_choice if chat.is_estimate and request.tools else None
        chosen = (
            0 if choice is None else _FORBIDDEN_CALL if choice == "none" else _FORCED_CALL + self._engine.count(choice)
        )
        return chat, request.other_tokens + chosen

    def stop_ids(self) -> list[int]:
        """Those that the model's formats show."""
        ids = self._built_in.native.stop_ids() if self._built_in else []
        for source in self._templates.values():
            with suppress(TemplateError):  # One that cannot be compiled shows none.
                ids += self._from_source(source).native.stop_ids()
        return ids

    def _choose(self, has_tools: bool, template: str | None) -> _Format:
        source = self.source(has_tools, template)
        return cast("_Format", self._built_in) if source is None else self._from_source(source)

    def source(self, has_tools: bool, template: str | None) -> str | None:
        """The source of the template to use, or `None` for the built-in format.

        `template` is the name of one of the model's templates, or the source of another.
        """
        templates = self._templates
        if template is None and templates:
            template = "tool_use" if has_tools and "tool_use" in templates else "default"
        if template is None:
            if self._built_in is None:
                raise ArgumentError(
                    f"the tokenizer {self._name!r} has no chat template; load the model's instruction-tuned version "
                    "with its tokenizer_config.json, or pass a template's source as ",
                    Keyword("chat_template="),
                )
            return None
        if not isinstance(template, str):
            raise wrong_type("chat_template", template, "a template's name or source")
        if template not in templates and "{" not in template:
            raise ArgumentError(
                f"the tokenizer has no chat template named {template!r:.60}; "
                f"pass as chat_template= a template's source, or one of the names {list(templates)}"
            )
        return templates.get(template, template)


def _with_response_format(request: Request, read: frozenset[str]) -> tuple[list[Any], dict[str, Any]]:
    """The messages and the variables. A format that has no place for a response format gets it as system text."""
    from .requests import format_as_text

    messages, variables, wanted = request.messages, request.variables, request.response_format
    if wanted is None:
        return messages, variables
    if "response_format" in read:
        return messages, {"response_format": wanted} | variables
    section = format_as_text(wanted)
    if _RESPONSE_FORMATS in read:
        return messages, variables | {_RESPONSE_FORMATS: section}
    if not messages or messages[0].get("role") not in options.INSTRUCTING:
        return [{"role": "system", "content": section}, *messages], variables
    content = messages[0].get("content") or ""
    if isinstance(content, str | list):
        content = (
            [*content, {"type": "text", "text": f"\n\n{section}"}]
            if isinstance(content, list)
            else f"{content}\n\n{section}"
        )
    return [messages[0] | {"content": content}, *messages[1:]], variables
