"""Reading a model's config.json."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from .._errors import InputError
from .storage import read_local

# Models that take more than text keep their language model's settings under one of these.
_SECTIONS = ("text_config", "llm_config", "language_config", "encoder", "decoder")


def vocab_size(config: str | os.PathLike[str] | Mapping[str, Any]) -> int:
    """The number of IDs that the model has an entry for."""
    name, fields = "The model's config", config
    if isinstance(config, str | os.PathLike):
        name = os.path.join(config, "config.json") if os.path.isdir(config) else os.fspath(config)
        try:
            fields = json.loads(read_local(name))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not a valid config.json: {error}", path=name) from None
    elif hasattr(config, "to_dict"):  # transformers' own classes
        fields = config.to_dict()
    sections = [*map(fields.get, _SECTIONS), fields] if isinstance(fields, Mapping) else []
    for section in sections:
        if isinstance(section, Mapping) and type(size := section.get("vocab_size")) is int:
            return size
    raise InputError(f"{name} has no vocab_size that is a whole number")
