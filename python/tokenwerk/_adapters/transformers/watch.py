"""Noticing that a `tokenizers.Tokenizer` has changed, at a cost that a call on one line of text can bear.

Even comparing its stages takes longer than encoding that line. So the few methods of `tokenizers` that change anything
are wrapped. After an edit to anything, each backend's stages are compared once. Its added tokens and its character map
take longer still, and are compared only after a call that can change them.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from functools import cache, wraps
from typing import Any

from .mirror import Mirror, mirror_of

_KNOWN_RELEASES = ("0.22.", "0.23.")
# The backend's attribute for what we know of it. `tokenizers` neither saves nor copies attributes.
_KEY = "_tokenwerk"
_NEW_MODEL = ("__setstate__", "model", "train", "train_from_iterator")
_NEW_TOKENS = ("add_special_tokens", "add_tokens", "normalizer")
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
# Each state costs an engine, and a translation model has one for each language. After so many, a further state gets one
# only when it has lasted for some seconds. So a tokenizer that keeps changing is not rebuilt for every call.
_MOST_STATES = 4
_SETTLING_SECONDS = 2.0

# Each edit puts a new object here.
_last_edit = object()
# Threads that make their first calls together wait for one engine, and leave the backend alone while it is checked.
_choosing = threading.RLock()


def _renew_lock() -> None:
    """The thread that held it does not exist in a forked child."""
    global _choosing
    _choosing = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class _Known:
    """The mirrors of one backend."""

    def __init__(self) -> None:
        # The edit after which the mirror was chosen. It is one tuple, so that other threads see both or neither.
        self.current: tuple[object, Mirror | str] = None, ""
        # A new model gets a new object here, and anything that can change the added tokens clears the second.
        self.model = object()
        self.tokens: int | None = None
        # The ID that the next new token would get.
        self.free_id = 0
        self._by_state: dict[object, Mirror | str] = {}
        self._built = 0
        self._waiting: tuple[object, float] = None, 0.0

    def choose(self, backend: Any) -> Mirror | str:
        edit = _last_edit
        try:
            state = self._state(backend)
        except Exception:  # tokenizers raises no narrower one.
            return "the tokenizer has a step that is written in Python"
        if (found := self._by_state.get(state)) is None:
            if self._waiting[0] != state:
                self._waiting = state, time.monotonic()
            if self._built >= _MOST_STATES and time.monotonic() < self._waiting[1] + _SETTLING_SECONDS:
                return "the tokenizer keeps changing"
            found, self._built = mirror_of(backend), self._built + 1
            self._by_state = dict([*self._by_state.items(), (state, found)][-_MOST_STATES:])
        self.current, self._waiting = (edit, found), (None, 0.0)
        return found

    def _state(self, backend: Any) -> tuple[object, ...]:
        model, normalizer = backend.model, backend.normalizer
        if self.tokens is None or backend.id_to_token(self.free_id) is not None:
            added = backend.get_added_tokens_decoder()
            self.tokens = hash((repr(added), None if normalizer is None else normalizer.__getstate__()))
            self.free_id = max(backend.get_vocab_size(with_added_tokens=False), max(added, default=-1) + 1)
            while backend.id_to_token(self.free_id) is not None:
                self.free_id += 1
        stages = map(_written, (normalizer, backend.pre_tokenizer, backend.post_processor, backend.decoder))
        return self.model, self.tokens, *stages, *(getattr(model, name, None) for name in _MODEL_SETTINGS)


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
    # A program may have stored `add_tokens` before it was wrapped, so a new token is looked for all the same.
    if edit is _last_edit and backend.id_to_token(known.free_id) is None:
        return found
    with _choosing:
        return known.choose(backend)


def _written(stage: Any) -> object:
    """A character map is left out. It takes half a millisecond to write, and has nothing to edit."""
    if isinstance(stage, sys.modules["tokenizers"].normalizers.Sequence):
        return tuple(_written(stage[index]) for index in range(len(stage)))
    return None if stage is None or type(stage).__name__ == "Precompiled" else stage.__getstate__()


@cache
def _wrap_changes(tokenizers: Any) -> None:
    backend, modules = tokenizers.Tokenizer, (tokenizers.normalizers, tokenizers.pre_tokenizers, tokenizers.processors)
    for name in _NEW_MODEL + _NEW_TOKENS:
        # The others are attributes.
        if callable(vars(backend)[name]):
            _wrap(backend, name)
    stages = modules[0].Normalizer, modules[1].PreTokenizer, modules[2].PostProcessor, tokenizers.decoders.Decoder
    for kind in backend, tokenizers.models.Model, *stages:
        _wrap(kind, "__setattr__")
    for module in modules:
        _wrap(module.Sequence, "__setitem__")


def _wrap(kind: type, name: str) -> None:
    change = getattr(kind, name)

    @wraps(change)
    def method(self: Any, /, *arguments: Any, **options: Any) -> Any:
        try:
            return change(self, *arguments, **options)
        finally:
            _note_edit(getattr(self, _KEY, None), arguments[0] if name == "__setattr__" else name)

    setattr(kind, name, method)


def _note_edit(known: _Known | None, name: str) -> None:
    global _last_edit
    if known is not None and name in _NEW_MODEL + _NEW_TOKENS:
        known.model, known.tokens = object() if name in _NEW_MODEL else known.model, None
    _last_edit = object()
