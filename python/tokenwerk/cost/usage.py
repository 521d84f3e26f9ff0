"""The tokens of a request, and the records in which providers report them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .._arguments import whole
from .._errors import ArgumentError, InputError, UnsupportedError
from .._public import public


@public
@dataclass(frozen=True)
class Usage:
    """The tokens of one request or of many. Two of them can be added with `+`.

    Args:
        input_tokens: All that are sent, with those that are read from a cache or written to one.
        output_tokens: Those that are received.
        cached_tokens: How much of the input is read from a cache.
        cache_write_tokens: How much of the input is written to one.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, whole(field.name, getattr(self, field.name)))
        cached = self.cached_tokens + self.cache_write_tokens
        if cached > self.input_tokens:
            raise ArgumentError(
                f"{cached} cached tokens are more than the {self.input_tokens} input tokens; "
                "input_tokens must include the cached ones"
            )

    def __add__(self, other: Usage) -> Usage:
        if not isinstance(other, Usage):
            return NotImplemented
        return Usage(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @classmethod
    def from_record(cls, record: object) -> Usage:
        """Reads the counts in a [usage record](cost.md#usage-records) of OpenAI or Anthropic.

        Args:
            record: The record, or a response that holds one, as a dict or an SDK's object.
        """
        record = _field(record, "usage") or record
        _refuse_audio(record)
        if _field(record, "prompt_tokens") is not None:
            sent, received = _count(record, "prompt_tokens"), _count(record, "completion_tokens")
            # OpenAI's records of embeddings have no output, and their total shows it.
            if _field(record, "completion_tokens") is None and _field(record, "total_tokens") != sent:
                raise InputError(f"the usage record has prompt_tokens but no completion_tokens: {record!r:.200}")
            return cls(sent, received, *_cached_inside(_field(record, "prompt_tokens_details")))
        if _field(record, "input_tokens") is None or _field(record, "output_tokens") is None:
            raise InputError(
                f"expected a usage record with prompt_tokens, or with input_tokens and output_tokens: {record!r:.200}"
            )
        sent, received = _count(record, "input_tokens"), _count(record, "output_tokens")
        inside = _cached_inside(_field(record, "input_tokens_details"))
        beside = _count(record, "cache_read_input_tokens"), _count(record, "cache_creation_input_tokens")
        if any(inside) and any(beside):
            raise InputError(
                "the record gives cached tokens in both OpenAI's and Anthropic's way, so input_tokens may or may not "
                "include them; pass Usage(input_tokens, output_tokens, cached_tokens) instead"
            )
        return cls(sent + sum(beside), received, *(beside if any(beside) else inside))


def _field(record: object, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def _count(record: object, name: str) -> int:
    value = _field(record, name)
    return 0 if value is None else whole(f"the record's {name}", value)


def _refuse_audio(record: object) -> None:
    """Audio is inside the counts, and costs many times as much as text."""
    for side in "prompt_tokens", "completion_tokens", "input_tokens", "output_tokens", "input_token", "output_token":
        if tokens := _count(_field(record, f"{side}_details"), "audio_tokens"):
            raise UnsupportedError(
                f"the usage record has {tokens} audio tokens, which would be priced as text; "
                "price the audio and the text apart, each by its own counts"
            )


def _cached_inside(details: object) -> tuple[int, int]:
    return _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
