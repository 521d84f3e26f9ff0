"""The objects that can stand for a dict in a chat. The engine asks here for each value that it does not know."""

import dataclasses
from collections.abc import Mapping
from typing import Any


def fields_of(value: Any) -> Any:
    """The fields of a mapping, a dataclass or an SDK's model, or `None` for anything else."""
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, type):
        return None
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None
