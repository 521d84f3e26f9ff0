"""Reads the counts of a usage record, in each provider's spelling. A count that is not understood is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from numbers import Number
from typing import Any, NamedTuple

from .._arguments import whole
from .._errors import InputError, UnsupportedError


class Counts(NamedTuple):
    """The fields of a `Usage`."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    web_searches: int


# The objects that break a count down, and the short name that stands for each in `_SPELLINGS`.
_DETAILS = {
    "in": "prompt_tokens_details input_tokens_details input_token_details",
    "out": "completion_tokens_details output_tokens_details output_token_details candidates_tokens_details "
    "response_tokens_details",
    "cache": "cache_tokens_details cached_tokens_details",
    "write": "cache_creation cache_creation_token_details cache_write_tokens_details",
    "tool": "server_tool_use tool_use_prompt_tokens_details",
}
# What each count means, and how it is spelled.
_SPELLINGS = {
    "input": "prompt_tokens input_tokens prompt_token_count",
    "output": "completion_tokens output_tokens candidates_token_count response_token_count",
    "total": "total_tokens total_token_count",
    "read": "in.cached_tokens in.cache_read in.priority_cache_read in.flex_cache_read cached_tokens "
    "prompt_cache_hit_tokens cached_prompt_text_tokens cached_content_token_count",
    "unread": "prompt_cache_miss_tokens",
    "written": "in.cache_write_tokens in.cache_creation_tokens in.cache_creation in.cache_creation_input_tokens "
    "cache_write_tokens",
    # Anthropic gives these two beside its input, and LiteLLM repeats them when they are inside.
    "read beside": "cache_read_input_tokens",
    "written beside": "cache_creation_input_tokens",
    "written briefly": "write.ephemeral_5m_input_tokens in.ephemeral_5m_input_tokens",
    "written for an hour": "write.ephemeral_1h_input_tokens in.ephemeral_1h_input_tokens cache_write_1h_tokens",
    "reasoning": "out.reasoning_tokens out.reasoning out.thinking_tokens out.priority_reasoning out.flex_reasoning "
    "reasoning_tokens",
    # Gemini gives these two beside its output and its input.
    "thoughts": "thoughts_token_count",
    "tool input": "tool_use_prompt_token_count",
    "searches": "tool.web_search_requests in.web_search_requests web_search_requests web_searches",
    "other rates": "in.audio_tokens in.audio out.audio_tokens out.audio cache.audio_tokens tool.audio_tokens "
    "out.image_tokens out.video_tokens",
    # These are parts of a count above at its price, or are free.
    "no matter": "in.text_tokens in.image_tokens in.video_tokens in.document_tokens in.tool_use_tokens in.priority "
    "in.flex in.initial_prompt_tokens out.text_tokens out.accepted_prediction_tokens out.rejected_prediction_tokens "
    "out.priority out.flex cache.text_tokens cache.image_tokens cache.video_tokens cache.document_tokens "
    "tool.text_tokens tool.image_tokens tool.video_tokens tool.document_tokens tool.web_fetch_requests "
    "tool.tool_search_requests write.ttl_30m_tokens write.ephemeral_30m_input_tokens prompt_text_tokens "
    "prompt_image_tokens",
}
_GROUPS = {name: group for group, names in _DETAILS.items() for name in names.split()}
_MEANINGS = {name: meaning for meaning, names in _SPELLINGS.items() for name in names.split()}
# Gateways add what they charged and how long it took.
_NO_COUNT = re.compile(r"cost|price|spend|time|latency|duration|per_sec|_ms$|max_|limit|budget|_id$")


def read_counts(usage: object, *, is_whole_record: bool) -> Counts:
    """A whole record is a line of a log, whose other numbers are passed over unless they count tokens."""
    found = _by_meaning(usage, is_whole_record)
    if "input" not in found:
        raise InputError(
            f"expected a usage record with prompt_tokens, or with input_tokens and output_tokens{_seen(usage)}"
        )
    (spelling, sent), count = found["input"], {meaning: number for meaning, (_, number) in found.items()}.get
    # An embedding has no output, and its total shows that. Gemini leaves out every count that is 0.
    if "output" not in found and count("total") != sent and spelling in ("prompt_tokens", "input_tokens"):
        problem = "no completion_tokens" if spelling == "prompt_tokens" else "needs both input_tokens and output_tokens"
        raise InputError(f"the usage record has {spelling} but {problem}{_seen(usage)}")
    read, written = count("read", 0), count("written", 0)
    beside = count("read beside", 0), count("written beside", 0)
    sent, received = _added_up(found, is_cache_beside=spelling == "input_tokens")
    for inner, outer in zip((read, written), beside, strict=True):
        if inner and outer and inner != outer:
            raise InputError(f"the record gives the same cached tokens as {inner} and as {outer}; mend it")
    read, written, long_lived = read or beside[0], written or beside[1], count("written for an hour", 0)
    by_lifetime = long_lived + count("written briefly", 0)
    if written and by_lifetime and "written briefly" in found and written != by_lifetime:
        raise InputError(f"the record's cache writes do not add up: {written} in all, and {by_lifetime} by lifetime")
    if "unread" in found and read + count("unread", 0) != sent:
        raise InputError(f"the record's cache hits and misses do not add up to its {sent} {spelling}")
    return Counts(sent, received, read, written or by_lifetime, long_lived, count("searches", 0))


def _added_up(found: dict[str, tuple[str, int]], is_cache_beside: bool) -> tuple[int, int]:
    """All input and all output. Providers differ in what their two main counts include, so the total decides."""
    count = {meaning: number for meaning, (_, number) in found.items()}.get
    sent, received, total = count("input", 0), count("output", 0), count("total")
    cache, reasoning = count("read beside", 0) + count("written beside", 0), count("reasoning", 0)
    is_cache_inside_too = bool(count("read") or count("written"))
    # The usual reading comes first.
    more_input = [cache] if is_cache_beside and not is_cache_inside_too else [0, cache]
    more_output = [reasoning] if reasoning > received else [0, reasoning]
    if thoughts := count("thoughts", 0):
        more_output = [thoughts, 0]
    readings = [(sent + count("tool input", 0) + a, received + b) for a, b in product(more_input, more_output)]
    if total is None and is_cache_beside and cache and is_cache_inside_too:
        raise InputError(
            "the record gives cached tokens in both OpenAI's and Anthropic's way, so input_tokens may or may not "
            "include them; pass Usage(input_tokens, output_tokens, cached_tokens) instead"
        )
    if fitting := [reading for reading in readings if total in (None, sum(reading))]:
        return fitting[0]
    raise InputError(
        f"the record's {found['total'][0]} of {total} does not add up: its counts make {readings[0][0]} of input and "
        f"{readings[0][1]} of output. If the rest is reasoning, add it as reasoning_tokens"
    )


def _by_meaning(usage: object, is_whole_record: bool) -> dict[str, tuple[str, int]]:
    found: dict[str, tuple[str, int]] = {}
    for name, spelled, value in _leaves(usage, "", "", is_whole_record):
        meaning = _MEANINGS.get(name)
        if meaning is None:
            is_count = isinstance(value, Number) and not isinstance(value, bool) and not _NO_COUNT.search(name)
            if is_count and value and (not is_whole_record or "token" in name or "." in name):
                raise UnsupportedError(
                    f"the record has the count {spelled:.80} ({value}), which is not known and could change the price; "
                    "price it apart, and take it out of the record"
                )
        elif meaning != "no matter":
            # pandas writes whole numbers as 5.0.
            number = int(value) if isinstance(value, float) and value.is_integer() else value
            number = whole(f"the record's {spelled}", number)
            if meaning == "other rates" and number:
                kind = name.partition(".")[2].removesuffix("_tokens")
                raise UnsupportedError(
                    f"the usage record has {number} {kind} tokens, which would be priced as text; "
                    f"price the {kind} and the text apart, each by its own counts"
                )
            first, earlier = found.get(meaning, (spelled, 0))
            if earlier and number and earlier != number:
                raise InputError(f"the record's {first} ({earlier}) and {spelled} ({number}) differ; mend it")
            found[meaning] = first, earlier or number
    return found


def _leaves(usage: object, group: str, path: str, only_details: bool) -> Iterator[tuple[str, str, Any]]:
    """Each value, with its name as in `_SPELLINGS` and as in the record."""
    for key, value in _fields(usage).items():
        name = _snake_case(str(key))
        if value is None or (isinstance(value, float) and value != value) or name.startswith("_"):
            continue
        if isinstance(value, str | Number):
            yield group + name, f"{path}{key}", value
        elif name in _GROUPS and isinstance(value, list):
            # Gemini lists the tokens of each modality.
            for part in ({_snake_case(key): item for key, item in _fields(each).items()} for each in value):
                modality = str(getattr(part.get("modality"), "value", part.get("modality"))).lower()
                yield f"{_GROUPS[name]}.{modality}_tokens", f"{path}{key}.{modality}", part.get("token_count") or 0
        elif name == "server_side_tools_used":
            yield name, name, len(value)
        elif (name in _GROUPS or not only_details) and path.count(".") < 3:
            yield from _leaves(value, f"{_GROUPS.get(name, group + name)}.", f"{path}{key}.", False)


def _fields(record: Any) -> Mapping[Any, Any]:
    if isinstance(record, Mapping):
        return record
    if hasattr(record, "model_dump"):
        return dict(record)
    if hasattr(record, "DESCRIPTOR"):  # xAI's SDK gives messages of Protocol Buffers.
        return {field.name: getattr(record, field.name) for field in record.DESCRIPTOR.fields}
    names = getattr(record, "__dict__", None) or getattr(record, "_fields", None) or getattr(record, "__slots__", ())
    return {name: getattr(record, name) for name in names}


@lru_cache(1024)
def _snake_case(name: str) -> str:
    """Gemini's JSON has promptTokenCount where its SDK has prompt_token_count."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _seen(record: object) -> str:
    """Only the keys are shown, since a line of a log can hold a user's prompt."""
    keys = [f"{key} (None)" if value is None else str(key) for key, value in _fields(record).items()]
    return (
        f"; this one has {', '.join(key[:40] for key in keys[:12])}{', ...' * (len(keys) > 12)}"
        if keys
        else f", not {type(record).__name__}"
    )
