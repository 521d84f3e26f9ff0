"""The choices that packed chats depend on. A fingerprint covers none of them, so the manifest records them."""

from __future__ import annotations

import datetime
import hashlib
import json
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from .. import _native
from .._arguments import wrong_type
from .._errors import ArgumentError, ArgumentTypeError, InputError, Keyword, UnsupportedError
from .._texts.formats import Reading
from .._tokenizer import Tokenizer
from ..chat.options import with_unchecked
from ._format import Json
from ._inputs import Input

_FORMATS = ("jsonl", "json", "parquet")


class ChatOptions(NamedTuple):
    """Plain data, from which a worker needs only the engine to render chats."""

    # The templates for chats without tools and for those with. `None` stands for Harmony.
    sources: tuple[str | None, str | None]
    named_tokens: dict[str, str]
    field: str | None
    # A JSON object.
    variables: str
    allow_loss: bool
    # Only for a template that asks for the day. With the clock's, shards would depend on when and where they are made.
    date: str | None

    def formats(self, engine: _native.Engine) -> list[_native.ChatFormat]:
        @cache
        def compiled(source: str | None) -> _native.ChatFormat:
            if source is None:
                return _native.ChatFormat.harmony(engine)
            return _native.ChatFormat.template(engine, source, self.named_tokens)

        return list(map(compiled, self.sources))

    def compiled(self, engine: _native.Engine) -> _native.Chats:
        formats, loss = self.formats(engine), self.allow_loss
        return _native.Chats(
            engine, formats, field=self.field, variables=self.variables, allows_loss=loss, date=self.date
        )

    def on_the_day_of(self, job: Json | None) -> ChatOptions:
        """The same, with the day of an earlier run if there was one."""
        return self._replace(date=(job or {}).get("chat", {}).get("date") or self.date)

    def described(self) -> Json:
        without_tools, with_tools = (
            "harmony" if source is None else hashlib.sha256(source.encode()).hexdigest() for source in self.sources
        )
        return {
            "template": without_tools,
            "template_with_tools": with_tools,
            "named_tokens": dict(sorted(self.named_tokens.items())),
            "field": self.field,
            "chat_template_kwargs": json.loads(self.variables),
            "allow_loss": self.allow_loss,
            "date": self.date,
        }


def checked(
    tokenizer: Tokenizer,
    reading: Reading,
    template: str | None,
    variables: Mapping[str, Any] | None,
    allow_loss: bool,
    date: datetime.date | str | None,
) -> ChatOptions:
    """Refuses now what would fail on every record."""
    if reading.separator is not None or reading.format == "text":
        option = Keyword('format="text"' if reading.separator is None else "separator")
        raise ArgumentError(option, " is for plain text, and ", Keyword("chat=True"), " reads records; leave one out")
    formats = tokenizer._chat_formats
    if formats.is_estimate and template is None:
        raise UnsupportedError(
            f"OpenAI does not publish how the models of {tokenizer.name!r} frame a chat, so there are no IDs to pack."
            " Use the tokenizer of the model that you train, or pass a template as ",
            Keyword("chat_template="),
        )
    sources = formats.source(False, template), formats.source(True, template)
    variables = dict(sorted(with_unchecked({}, {} if variables is None else variables).items()))
    try:
        as_json = json.dumps(variables, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ArgumentTypeError(Keyword("chat_template_kwargs"), f" can hold only what JSON can ({error})") from None
    field, day = reading.checked().field, _day(date).isoformat()
    options = ChatOptions(sources, tokenizer._config.named_tokens, field, as_json, bool(allow_loss), day)
    compiled = options.formats(tokenizer._engine)
    if not any(format.reads_clock for format in compiled):
        if date is not None:
            raise ArgumentError(Keyword("date"), " would be ignored, since the chat format does not ask for the day")
        options = options._replace(date=None)
    read = {name for format in compiled for name in format.variables()}
    for name in variables:
        if name not in read and not name.endswith("_token"):
            settings = ", ".join(sorted(read - {"messages", "tools", "add_generation_prompt"})) or "none"
            problem = f" has {name!r:.60}, which the chat format would ignore; it reads {settings:.300}"
            raise ArgumentError(Keyword("chat_template_kwargs"), problem)
    return options


def _day(date: datetime.date | str | None) -> datetime.date:
    if date is None:
        return datetime.date.today()
    if isinstance(date, datetime.date):
        return datetime.date(date.year, date.month, date.day)
    if not isinstance(date, str):
        raise wrong_type("date", date, "a date or a str")
    try:
        return datetime.date.fromisoformat(date)
    except ValueError:
        raise ArgumentError(Keyword("date"), f" is {date!r:.60}; write a day as in 2025-01-31") from None


def refuse_options(**options: object) -> None:
    """For a corpus of texts, which would ignore them."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise ArgumentError(Keyword(name), " is only for chats; leave it out, or pass ", Keyword("chat=True"))


def check_inputs(inputs: list[Input]) -> None:
    for file in inputs:
        if file.format not in _FORMATS:
            problem = "chats are read only from JSON Lines, JSON and Parquet. Pass over this file with "
            raise InputError(problem, Keyword("exclude="), ", or say what it holds with ", Keyword("format=")).at(
                file.path
            )


def difference(earlier: Json | None, now: Json | None) -> str | None:
    """The first reason why two runs would read a record differently. Each is as `described`, or `None` for texts."""
    if earlier is None or now is None:
        return None if earlier is now else f"it packed {'texts, not chats' if earlier is None else 'chats, not texts'}"
    for key, value in now.items():
        # As JSON, 1 differs from True, and a dict from one in another order. So do they for a template.
        if json.dumps(earlier.get(key)) != json.dumps(value):
            if key.startswith("template"):
                return "the chat template was another"
            return f"for chats, {key} was {earlier.get(key)!r:.200} and is now {value!r:.200}"
    return None
