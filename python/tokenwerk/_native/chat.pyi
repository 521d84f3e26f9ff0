from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, final

import numpy as np
from numpy.typing import NDArray

from .engine import Engine

def parse_reply(engine: Engine, ids: Iterable[SupportsIndex], /) -> dict[str, Any]: ...

@final
class ChatFormat:
    @staticmethod
    def template(engine: Engine, source: str, named_tokens: Mapping[str, str], /) -> ChatFormat: ...
    @staticmethod
    def harmony(engine: Engine, /) -> ChatFormat: ...
    @staticmethod
    def hosted(engine: Engine, is_gpt_4o: bool, /) -> ChatFormat: ...
    def variables(self) -> list[str]:
        """The names that it reads."""

    @property
    def reads_clock(self) -> bool: ...
    def stop_ids(self) -> list[int]:
        """The control tokens with which it ends an answer and a call."""

    def read(
        self,
        messages: list[Any],
        tools: list[Any] | None,
        variables: dict[str, Any],
        ending: Literal["closed", "prompt", "content", "reasoning"],
        allows_loss: bool,
        /,
    ) -> Chat:
        """Copies and checks a chat. It ends in the generation prompt, with its last message, or in a field of that."""

@final
class Chat:
    def encode(self) -> list[int]: ...
    def count(self) -> int: ...
    def count_starts(self, lengths: Sequence[int], /) -> list[int]:
        """For each length, the count of the first so many messages."""

    def render(self) -> str: ...
    def prepare(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """The IDs with no generation prompt, the assistant's mask, and each token's message or -1."""

    def continued(self, sampled: Iterable[SupportsIndex], answer: int, stop_ids: Sequence[int], /) -> list[int]:
        """`sampled`, which ends with the message `answer`, and then the IDs of the rest of the chat."""

    @property
    def is_estimate(self) -> bool: ...
    def allowing_loss(self) -> Chat: ...
    def messages(self) -> list[ChatMessage]: ...
    def callers(self) -> list[int | None]:
        """For each message that is a tool's result, the index of the message that made the call."""

    @property
    def has_tools(self) -> bool: ...
    def read_message(self, given: object, position: int, /) -> ChatMessage:
        """Checks a further message for this chat's format. Errors name it by `position`."""

    def with_messages(self, messages: Sequence[ChatMessage], /) -> Chat: ...
    def without_tools(self, as_empty_list: bool, /) -> Chat: ...

@final
class ChatMessage:
    @property
    def position(self) -> int: ...
    @property
    def size(self) -> int:
        """Its bytes of text, plus a fixed amount for each value."""

    @property
    def role(self) -> str: ...
    @property
    def is_result(self) -> bool:
        """Whether it has the role `tool`, or one of the template's own."""

    def text(self) -> str:
        """Its content, with text parts joined and a refusal added."""

    def texts(self) -> list[str]:
        """All that its author wrote: the text, the reasoning, and the name and the arguments of each call."""

    def given(self) -> dict[str, Any]:
        """A new copy of it, made of plain dicts and lists."""
