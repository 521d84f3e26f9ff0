"""Noticing that a `tokenizers.Tokenizer` has changed, at a cost that a call on one line of text can bear.

Even comparing its stages takes longer than encoding that line. So the few methods of `tokenizers` that change anything
are wrapped. After an edit to any stage, each backend's stages are compared once. A change to a vocabulary, which would
take far longer to compare, makes us forget what we know of that backend.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from .mirror import Mirror, mirror_of

_KNOWN_RELEASES = ("0.22.", "0.23.")
# The backend's attribute for what we know of it. `tokenizers` neither saves nor copies attributes.
_KEY = "_tokenwerk"
_LARGE_CHANGES = ("__setstate__", "add_special_tokens", "add_tokens", "train", "train_from_iterator")
_MODEL_SETTINGS = (
    "byte_fallback",
    "continuing_subword_prefix",
    "dropout",
    "end_of_word_suffix",
    "fuse_unk",
    "ignore_merges",
    "max_input_chars_per_word",
    "unk_token",
)
# A translation model changes its post-processor with the language, and each state costs an engine.
_MOST_STATES = 4

# Each edit puts a new object here.
_last_edit = object()


class _Known:
    """The mirrors of one backend, for as long as it keeps its model, normalizer and added tokens."""

    def __init__(self) -> None:
        self.by_state: dict[object, Mirror | str] = {}
        # The edit after which the mirror was chosen. It is one tuple, so that other threads see both or neither.
        self.current: tuple[object, Mirror | str] = None, ""


def mirror(backend: Any) -> Mirror | str:
    """The mirror of the backend as it stands, or the reason why it has none."""
    known: _Known | None = getattr(backend, _KEY, None)
    if known is None:
        tokenizers = sys.modules["tokenizers"]
        if not tokenizers.__version__.startswith(_KNOWN_RELEASES):
            return f"tokenizers {tokenizers.__version__} is not a release that tokenwerk is tested against"
        if type(backend) is not tokenizers.Tokenizer:
            return "another library has replaced the backend"
        _wrap_changes(tokenizers)
        known = vars(backend).setdefault(_KEY, _Known())
    edit, found = known.current
    if edit is not _last_edit:
        known.current = _, found = _last_edit, _choose(known.by_state, backend)
    return found


def _choose(by_state: dict[object, Mirror | str], backend: Any) -> Mirror | str:
    model, stages = backend.model, (backend.normalizer, backend.pre_tokenizer, backend.post_processor, backend.decoder)
    try:
        state = *map(_written, stages), *(getattr(model, name, None) for name in _MODEL_SETTINGS)
    except Exception:  # tokenizers raises no narrower one.
        return "the tokenizer has a step that is written in Python"
    if state not in by_state:
        if len(by_state) >= _MOST_STATES:
            return "the tokenizer's stages keep changing"
        by_state[state] = mirror_of(backend)
    return by_state[state]


def _written(stage: Any) -> object:
    """A character map is left out. It takes half a millisecond to write, and has nothing to edit."""
    if isinstance(stage, sys.modules["tokenizers"].normalizers.Sequence):
        return tuple(_written(stage[index]) for index in range(len(stage)))
    return None if stage is None or type(stage).__name__ == "Precompiled" else stage.__getstate__()


@cache
def _wrap_changes(tokenizers: Any) -> None:
    backend, modules = tokenizers.Tokenizer, (tokenizers.normalizers, tokenizers.pre_tokenizers, tokenizers.processors)
    for name in _LARGE_CHANGES:
        _wrap(backend, name, is_large=lambda _: True)
    _wrap(backend, "__setattr__", is_large=lambda arguments: arguments[0] in ("model", "normalizer"))
    stages = modules[0].Normalizer, modules[1].PreTokenizer, modules[2].PostProcessor, tokenizers.decoders.Decoder
    for kind in *stages, tokenizers.models.Model:
        _wrap(kind, "__setattr__")
    for module in modules:
        _wrap(module.Sequence, "__setitem__")


def _wrap(kind: type, name: str, is_large: Callable[[tuple[Any, ...]], bool] = lambda _: False) -> None:
    change = getattr(kind, name)

    @wraps(change)
    def method(self: Any, /, *arguments: Any, **options: Any) -> Any:
        global _last_edit
        try:
            return change(self, *arguments, **options)
        finally:
            _last_edit = object()
            if is_large(arguments):
                vars(self).pop(_KEY, None)

    setattr(kind, name, method)
