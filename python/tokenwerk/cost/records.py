"""Finds the usage, the model and the tier in a provider's response, a line of Batch results or a line of a log."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, NamedTuple

from .._errors import ArgumentTypeError, UnsupportedError
from . import names
from .counts import Counts, read_counts

_USAGE = "usage", "usage_metadata", "usageMetadata"
_MODEL = "model", "model_name", "model_version", "modelVersion"
_TIER = "service_tier", "serviceTier", "traffic_type", "trafficType"
_TIME = "created", "created_at", "create_time", "createTime", "startTime", "timestamp", "time", "ts", "date"
# What lies around a response: Batch results, LiteLLM's logs, and LangChain's two ways to save a message.
_ENVELOPES = "response", "body", "result", "message", "kwargs", "data"
_USUAL_TIERS = frozenset(["", "auto", "default", "standard", "unspecified", "on_demand", "traffic_type_unspecified"])
_DEEPEST_ENVELOPE = 3
# In September 2001, in seconds. A smaller number under one of these names is a duration.
_EARLIEST_TIME = 1e9


class Call(NamedTuple):
    """What one model did for a request."""

    counts: Counts
    model: str | None
    # Such as "batch", "flex" or "priority". `None` for the usual one.
    tier: str | None
    time: datetime | None


def each_record(records: object) -> Iterable[object]:
    if hasattr(type(records), "columns"):
        raise ArgumentTypeError('a data frame would give only the names of its columns; pass its to_dict("records")')
    # The SDKs' objects are iterable too, over their fields.
    is_one = isinstance(records, Mapping | str | bytes) or hasattr(records, "model_dump")
    return records if isinstance(records, Iterable) and not is_one else [records]


def read_calls(record: object) -> list[Call]:
    """Mostly one call. A failed request of a batch has none, and one that asked a second model has several."""
    is_litellms = _first([record], ("call_type", "litellm_call_id")) is not None
    if is_litellms and (_field(record, "cache_hit") is True or _field(record, "status") == "failure"):
        return []  # LiteLLM answered from its own cache, or got no answer.
    layers = _layers(record, _DEEPEST_ENVELOPE) or [record]
    response, nested = layers[0], _first(layers[:1], _USAGE)
    if nested is None and _first([record], ("prompt_tokens", "input_tokens")) is None and _has_failed(record):
        return []
    _refuse_unpriced(response)
    usage = record if nested is None else nested
    # LangChain keeps the model's name, and Anthropic's own record, beside its counts. xAI's SDK keeps its message.
    beside = _field(response, "response_metadata")
    original = _field(beside, "usage") or usage
    places = [*layers, beside, _field(response, "proto"), usage]
    model = _model(places, response)
    counts = read_counts(usage, is_whole_record=nested is None)
    searches = counts.web_searches or _searches(response, original)
    # Before version 3, Gemini charges once for a prompt, however many queries it takes.
    counts = counts._replace(web_searches=min(searches, 1) if re.search(r"gemini-[12]\b", model or "") else searches)
    tier = "batch" if _is_of_batch(layers) else _tier([original, *places])
    call = Call(counts, model, tier, next(filter(None, (_time(_first(places, [name])) for name in _TIME)), None))
    # LiteLLM has added a compaction to its own counts.
    included = ("message", "compaction") if _field(usage, "prompt_tokens") is not None else ("message",)
    return [call, *filter(None, (_beside(call, step, included) for step in _list(_field(original, "iterations"))))]


def _layers(record: object, depth: int) -> list[object] | None:
    """From the response that holds the usage, outward to `record`."""
    if _first([record], _USAGE) is not None:
        return [record]
    for name in _ENVELOPES if depth else ():
        # Among the events of a stream, and in transcripts, a `message` repeats counts that come again later.
        is_final = name != "message" or _field(record, "type") == "succeeded"
        if is_final and (inner := _field(record, name)) is not None and (found := _layers(inner, depth - 1)):
            return [*found, record]
    return None


def _is_of_batch(layers: list[object]) -> bool:
    """Whether the response lies in one of the providers' own envelopes, and not in that of some log."""
    response, line = layers[0], layers[-1]
    if _field(line, "custom_id") is not None:
        return len(layers) == 3
    is_geminis = _first([response], _USAGE[1:]) is not None and _field(response, "response_metadata") is None
    keys = line if isinstance(line, Mapping) else getattr(line, "__dict__", ())
    has_key = _first([line, _field(line, "metadata")], ("key", "processed_time")) is not None
    is_enveloped = len(layers) == 2 and (has_key or {"error", "metadata"} <= {*keys})
    return (is_geminis and is_enveloped) or _field(response, "object") == "batch"


def _has_failed(line: object) -> bool:
    """Only the providers' own shapes count. Any other record with no usage is an error."""
    if _field(line, "custom_id") is not None:
        is_refused = _field(_field(line, "response"), "status_code") not in (None, 200)
        is_refused |= _field(_field(_field(line, "response"), "body"), "status") == "failed"
        is_unanswered = _field(_field(line, "result"), "type") in ("errored", "canceled", "expired")
        return is_refused or is_unanswered or _field(_field(line, "error"), "code") is not None
    if _field(line, "key") is not None or type(line).__name__ == "InlinedResponse":
        return _field(_first([line], ("error", "status")), "code") is not None
    if _field(line, "processed_time") is not None:
        return bool(_field(line, "status")) and not _field(line, "response")
    return _field(line, "object") == "response" and _field(line, "status") in ("failed", "cancelled")


def _refuse_unpriced(response: object) -> None:
    is_drawn = any(_field(item, "type") == "image_generation_call" for item in _list(_field(response, "output")))
    if is_drawn or _field(_field(_field(response, "tool_usage"), "image_gen"), "total_tokens"):
        raise UnsupportedError("the response has a generated picture, which has rates of its own; price it apart")
    choices = _list(_field(response, "choices")) if _field(response, "object") == "chat.completion.chunk" else []
    if any(_field(choice, "finish_reason") is None for choice in choices):
        raise UnsupportedError("the record is from the middle of a stream; keep only each stream's last chunk")


def _model(places: list[object], response: object) -> str | None:
    """Groq and OpenRouter call a model by its maker's name for it, and have prices of their own."""
    model = _text(_first(places, _MODEL))
    is_routed = (_text(_field(response, "id")) or "").startswith("gen-")
    host = "groq/" if _field(response, "x_groq") is not None else "openrouter/" if is_routed else ""
    return model and host + model.removeprefix(host)


def _searches(response: object, usage: object) -> int:
    """Those that the counts do not show."""
    stated = _field(_field(usage, "server_tool_use"), "web_search_requests")
    stated = stated or _field(_field(_field(response, "tool_usage"), "web_search"), "num_requests")
    items = _list(_field(response, "output")) or _list(_field(response, "content"))
    # In OpenAI's responses, opening a page and looking through it are free.
    actions = [_field(_field(item, "action"), "type") for item in items if _field(item, "type") == "web_search_call"]
    grounds = (
        _first([each], ("grounding_metadata", "groundingMetadata")) for each in _list(_field(response, "candidates"))
    )
    queries = sum(len(_list(_first([each], ("web_search_queries", "webSearchQueries")))) for each in grounds)
    return int(stated or 0) or sum(action in (None, "search") for action in actions) or queries


def _beside(call: Call, step: object, included: tuple[str, ...]) -> Call | None:
    """Anthropic's top-level counts are the sum of the steps of the type "message", and leave the other steps out."""
    kind, own = _field(step, "type"), _text(_field(step, "model"))
    if kind in included and (own is None or call.model is None or names.family(own) == names.family(call.model)):
        return None
    if kind not in ("compaction", "advisor_message"):
        raise UnsupportedError(
            f"the record's iterations have a {kind!r:.40} of {own!r:.60}, and it is not known how that is charged; "
            "pass the iterations as records of their own"
        )
    return call._replace(counts=read_counts(step, is_whole_record=False), model=own or call.model)


def _tier(places: list[object]) -> str | None:
    if _field(places[0], "speed") == "fast":
        return "fast"
    # A log's own `tier` may be a customer's, and LangChain has the tier among its counts.
    details = _field(places[0], "input_token_details")
    if plain := [tier for tier in names.TIERS if _first(places, ["tier"]) == tier or _field(details, tier)]:
        return plain[0]
    tier = (_text(_first(places, _TIER)) or "").lower().removeprefix("service_tier_")
    return None if tier in _USUAL_TIERS else tier.removeprefix("on_demand_")


def _time(value: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) and value > _EARLIEST_TIME:
            # Logs count seconds or milliseconds.
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, timezone.utc)
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
    if not isinstance(value, datetime):
        return None
    return value if value.tzinfo else value.replace(tzinfo=timezone.utc)


def _field(record: object, name: str) -> Any:
    # Most records lack most fields, and this runs about a hundred times for each.
    if record is None or (type(record) is dict and name not in record):
        return None
    value = record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)
    if type(value) is int and hasattr(record, "DESCRIPTOR"):
        # Protocol Buffers give the member of an enumeration as its number.
        choices = record.DESCRIPTOR.fields_by_name[name].enum_type
        return choices.values_by_number[value].name if choices else value
    # pandas writes NaN for what a row lacks.
    return None if isinstance(value, float) and value != value else value


def _first(places: Iterable[object], keys: Iterable[str]) -> Any:
    for place in places:
        for key in keys:
            if (value := _field(place, key)) is not None:
                return value
    return None


def _text(value: object) -> str | None:
    text = getattr(value, "value", value)
    return text.strip() or None if isinstance(text, str) else None


def _list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else []
