"""The errors that tokenwerk raises. Each kind is also the built-in error that a caller would expect in its place.

An error carries its facts as fields. A layer that knows more, such as the file, adds a field and never edits a message.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Self


class Keyword(str):
    """An argument as a message names it, such as `max_tokens` or `skip_bad=True`. The command line shows its option."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return self.partition("=")[0]


def _joined(parts: tuple[str, ...], spell: Callable[[Keyword], str]) -> str:
    return "".join(spell(part) if isinstance(part, Keyword) else str(part) for part in parts)


class Error(Exception):
    """The base of all of tokenwerk's own errors. They all pickle, with their fields.

    Attributes:
        argument: The argument that the message names, because it is wrong or would mend the fault. Otherwise `None`.
        path: The file in which the fault lies, or `None`.
        record: The line, the row or the element of a JSON array in that file, counted from 1. Otherwise `None`.
    """

    record: int | None = None
    # What `record` counts. It is set once `at` has put a place before the message.
    unit: str | None = None

    def __init__(self, *parts: str, path: str | None = None) -> None:
        """The message is `parts` joined, in which each argument is a `Keyword`. `path` is a file that they name."""
        self.parts, self.path = parts, path
        super().__init__(str(self))

    @property
    def argument(self) -> str | None:
        return next((part.name for part in self.parts if isinstance(part, Keyword)), None)

    def at(self, path: str, record: int | None = None, unit: str = "line") -> Self:
        """Says where the fault lies, unless an inner layer has said so."""
        if self.path is None:
            self.path, self.record, self.unit = path, record, unit
            self.args = (str(self),)
        return self

    def advise(self, *parts: str) -> Self:
        """Adds a way out that only an outer layer has."""
        self.parts += parts
        self.args = (str(self),)
        return self

    def reason(self, spell: Callable[[Keyword], str] = str) -> str:
        """The message without its place, and with each argument as `spell` writes it."""
        return _joined(self.parts, spell)

    def __str__(self) -> str:
        if self.unit is None:
            return self.reason()
        place = self.path if self.record is None else f"{self.path!r}, {self.unit} {self.record}"
        return f"{place}: {self.reason()}"

    def __reduce__(self) -> tuple[Any, ...]:
        # By default `__init__` would run again on the finished message, and some kinds would then wrap it twice.
        return _blank, (type(self), self.args), vars(self)


def _blank(kind: type[Error], args: tuple[object, ...]) -> Error:
    return kind.__new__(kind, *args)


class ArgumentError(Error, ValueError):
    """An argument has a value that cannot be used, by itself or with the others."""


class ArgumentTypeError(Error, TypeError):
    """An argument, or a value inside one, has the wrong type."""


class InputError(Error, ValueError):
    """A file or a text is damaged, or is not what it should be."""

    def __str__(self) -> str:
        return super().__str__() if self.unit is None else f"cannot read {super().__str__()}"


class UnsupportedError(Error, ValueError):
    """The input is valid, but tokenwerk cannot handle it exactly.

    Attributes:
        setting: The setting that is refused, in the words of its file. `None` if no single one is the cause.
    """

    setting: str | None = None


class LimitError(Error, ValueError):
    """The input is past one of the [limits](limits.md).

    Attributes:
        limit: The most that is allowed.
        amount: How much there was, or `None` if the work stopped before that was known.
    """

    def __init__(
        self, *parts: str, limit: float | None = None, amount: float | None = None, path: str | None = None
    ) -> None:
        super().__init__(*parts, path=path)
        self.limit, self.amount = limit, amount


class SpecialTokenError(Error, ValueError):
    """The text spells a special token that is not allowed.

    Attributes:
        token: The spelling.
    """

    def __init__(self, token: str) -> None:
        # Programs that use tiktoken recognise this error by the words "disallowed special token".
        super().__init__(
            f"The text holds the disallowed special token {token!r}.\nTo encode it as that token, pass ",
            Keyword(f"allowed_special={{{token!r}}}"),
            ".\nTo encode it as plain text, pass ",
            Keyword("disallowed_special=()"),
            ".",
        )
        self.token = token


class UnknownIdError(Error, KeyError):
    """No token has an ID that is to be decoded.

    Attributes:
        id: The ID.
    """

    def __init__(self, id: int) -> None:
        super().__init__(f"Invalid token for decoding: {id}")  # tiktoken's words
        self.id = id


class TemplateError(Error, ValueError):
    """The chat template is faulty, refuses the chat, or would not show all of it faithfully.

    For a template that is over a limit, the error is also a `LimitError`.
    """


class TemplateLimitError(TemplateError, LimitError):
    pass


class ContextOverflow(Error, ValueError):
    """What must be kept of a chat does not fit its window.

    Attributes:
        tokens: What must be kept.
        window: The size of the window.
        reserve: The tokens that were to stay free for the answer.
        excess: How many tokens too many that makes.
    """

    def __init__(self, tokens: int, window: int, reserve: int, advice: str) -> None:
        self.tokens, self.window, self.reserve = tokens, window, reserve
        self.excess = tokens + reserve - window
        super().__init__(
            f"the chat is {self.excess} {'token' if self.excess == 1 else 'tokens'} over the window of {window}: "
            f"it takes {tokens}, and {reserve} are reserved for the answer; {advice}"
        )


class HubError(Error, OSError):
    """The hub did not give a repository's files, and its cache lacks them.

    It is also a `PermissionError` if access was denied, and otherwise a `ConnectionError`.

    Attributes:
        status: The HTTP status that the hub answered with, or `None` if a transfer broke off.
    """

    status: int | None = None


class HubPermissionError(HubError, PermissionError):
    pass


class HubConnectionError(HubError, ConnectionError):
    pass


class TrainingWarning(UserWarning):
    """Training gave a tokenizer that works, but is not quite the one that was asked for."""

    def __init__(self, *parts: str) -> None:
        super().__init__(_joined(parts, str))
        self.parts = parts

    def reason(self, spell: Callable[[Keyword], str] = str) -> str:
        return _joined(self.parts, spell)
