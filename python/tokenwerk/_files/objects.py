"""Reading a tokenizer of tokenizers or transformers as it stands in memory. Neither library is imported."""

from __future__ import annotations

import json
from typing import Any

from .._errors import UnsupportedError
from . import folders
from .layout import TOKENIZER_CONFIG

# transformers' tokenizers have these as attributes, under the names of their settings.
_SETTINGS = (
    "chat_template",
    "model_input_names",
    "model_max_length",
    "padding_side",
    "split_special_tokens",
    "truncation_side",
)


def is_tokenizer(source: object) -> bool:
    # transformers answers for any attribute that ends like one of its own, so the class is asked.
    return hasattr(type(source), "to_str") or hasattr(type(source), "apply_chat_template")


def name_of(source: object) -> str:
    return str(getattr(source, "name_or_path", None) or type(source).__name__)


def load(source: Any, special_tokens: dict[str, int]) -> folders.Loaded:
    kind = type(source).__name__
    if hasattr(type(source), "to_str"):
        backend = source
        settings = {"split_special_tokens": getattr(source, "encode_special_tokens", False)}
    elif backend := getattr(source, "backend_tokenizer", None):
        roles = {role: token for role, token in source.special_tokens_map.items() if isinstance(token, str)}
        settings = {
            **{key: getattr(source, key, None) for key in _SETTINGS},
            "tokenizer_class": kind,
            "extra_special_tokens": roles,
        }
    else:
        raise UnsupportedError(
            f"{kind} tokenizes in Python, which no file describes; pass one that has a backend_tokenizer"
        )
    try:
        document = backend.to_str()
    except Exception as error:  # tokenizers raises no narrower one.
        raise UnsupportedError(f"this {kind} has a step written in Python, which no file describes ({error})") from None
    companions = {TOKENIZER_CONFIG: json.dumps(settings).encode()}
    return folders.parse(document.encode(), companions, {}, None, special_tokens, "object")
