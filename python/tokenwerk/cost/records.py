"""Finds the usage, the model and the tier in a provider's response, a line of Batch results or a line of a log."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, NamedTuple

from .._errors import ArgumentTypeError, UnsupportedError
from .counts import Counts, read_counts

_USAGE = "usage", "usage_metadata", "usageMetadata"
_MODEL = "model", "model_name", "model_version", "modelVersion"
_TIER = "service_tier", "serviceTier", "traffic_type", "trafficType"
_TIME = "created", "created_at", "create_time", "createTime", "startTime", "timestamp"
# What lies around a response: Batch results, LiteLLM's logs, and LangChain's two ways to save a message.
_ENVELOPES = "response", "body", "result", "message", "kwargs", "data"
_USUAL_TIERS = frozenset(["", "auto", "default", "standard", "unspecified", "on_demand", "traffic_type_unspecified"])
_DEEPEST_ENVELOPE = 3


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
    if _field(record, "cache_hit") is True:
        return []  # LiteLLM answered from its own cache.
    is_batch = _is_of_batch(record)
    layers = _layers(record, _DEEPEST_ENVELOPE) or [record]
    nested = _first(layers[:1], _USAGE)
    if nested is None and is_batch and _has_failed(record):
        return []
    usage = record if nested is None else nested
    # LangChain keeps the model's name beside the usage.
    places = [*layers, _field(layers[0], "response_metadata"), usage]
    model, tier = _text(_first(places, _MODEL)), "batch" if is_batch else _tier([usage, *places])
    call = Call(read_counts(usage, is_whole_record=nested is None), model, tier, _time(_first(places, _TIME)))
    if searches := sum(map(_is_search, _list(_field(layers[0], "output")))):
        call = call._replace(counts=call.counts._replace(web_searches=searches))
    return [call, *filter(None, (_beside(call, step) for step in _list(_field(usage, "iterations"))))]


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


def _is_of_batch(record: object) -> bool:
    """OpenAI and Anthropic give each line a `custom_id`. Gemini gives it a `key`, and Vertex AI a `processed_time`."""
    is_named = _first([record], ("custom_id", "key", "processed_time")) is not None
    is_inlined = type(record).__name__ == "InlinedResponse"
    return (is_named or is_inlined) and _first([record], ("response", "result", "error", "status")) is not None


def _has_failed(line: object) -> bool:
    is_refused = _field(_field(line, "response"), "status_code") not in (None, 200)
    is_unanswered = _field(_field(line, "result"), "type") in ("errored", "canceled", "expired")
    return is_refused or is_unanswered or bool(_field(line, "error") or _field(line, "status"))


def _is_search(item: object) -> bool:
    """In OpenAI's responses, opening a page and looking through it are free."""
    return _field(item, "type") == "web_search_call" and _field(_field(item, "action"), "type") in (None, "search")


def _beside(call: Call, step: object) -> Call | None:
    """Anthropic's top-level counts are the sum of the steps of the type "message", and leave the other steps out."""
    kind, model = _field(step, "type"), _text(_field(step, "model")) or call.model
    if kind == "message" and (model == call.model or call.model is None):
        return None
    if kind not in ("compaction", "advisor_message"):
        raise UnsupportedError(
            f"the record's iterations have a {kind!r:.40} of {model!r:.60}, and it is not known how that is charged; "
            "pass the iterations as records of their own"
        )
    return call._replace(counts=read_counts(step, is_whole_record=False), model=model)


def _tier(places: list[object]) -> str | None:
    if _field(places[0], "speed") == "fast":
        return "fast"
    tier = (_text(_first(places, _TIER)) or "").lower().removeprefix("service_tier_")
    return None if tier in _USUAL_TIERS else tier.removeprefix("on_demand_")


def _time(value: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) and value:
            # Logs count seconds or milliseconds.
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, timezone.utc)
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
    if not isinstance(value, datetime):
        return None
    return value if value.tzinfo else value.replace(tzinfo=timezone.utc)


def _field(record: object, name: str) -> Any:
    value = record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)
    # pandas writes NaN for what a row lacks.
    return None if isinstance(value, float) and value != value else value


def _first(places: Iterable[object], names: Iterable[str]) -> Any:
    return next((value for place in places for name in names if (value := _field(place, name)) is not None), None)


def _text(value: object) -> str | None:
    text = getattr(value, "value", value)
    return text.strip() or None if isinstance(text, str) else None


def _list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else []
