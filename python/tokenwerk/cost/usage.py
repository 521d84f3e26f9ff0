"""The tokens of a request."""

from __future__ import annotations

from dataclasses import dataclass

from .._arguments import whole
from .._errors import ArgumentError
from .._public import public
from .counts import Counts
from .records import read_calls


@public
@dataclass(frozen=True)
class Usage:
    """The tokens of one request or of many. Two of them can be added with `+`.

    Args:
        input_tokens: All that are sent, with those that are read from a cache or written to one.
        output_tokens: Those that are received, reasoning included.
        cached_tokens: How much of the input is read from a cache.
        cache_write_tokens: How much of the input is written to one.
        cache_write_1h_tokens: How much of that is kept there for an hour, which Anthropic charges more for.
        web_searches: The searches that the provider ran for the model.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    web_searches: int = 0

    def __post_init__(self) -> None:
        for name in Counts._fields:
            object.__setattr__(self, name, whole(name, getattr(self, name)))
        cached = self.cached_tokens + self.cache_write_tokens
        if cached > self.input_tokens:
            raise ArgumentError(
                f"{cached} cached tokens are more than the {self.input_tokens} input tokens; "
                "input_tokens must include the cached ones"
            )
        if self.cache_write_1h_tokens > self.cache_write_tokens:
            raise ArgumentError(
                f"{self.cache_write_1h_tokens} cache_write_1h_tokens are more than the {self.cache_write_tokens} "
                "cache_write_tokens, which must include them"
            )

    def __add__(self, other: Usage) -> Usage:
        if not isinstance(other, Usage):
            return NotImplemented
        return Usage(*(getattr(self, name) + getattr(other, name) for name in Counts._fields))

    @classmethod
    def from_record(cls, record: object) -> Usage:
        """Reads the counts in a [usage record](bills.md#usage-records).

        Args:
            record: The record, or a response or a Batch result that holds one, as a dict or an SDK's object.
        """
        return sum((cls(*call.counts) for call in read_calls(record)), cls())
