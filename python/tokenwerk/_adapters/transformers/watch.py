"""Noticing that a `tokenizers.Tokenizer` has changed, at a cost that a call on one line of text can bear.

What is small is compared before each call: the stages, and the model's settings. The vocabulary, the added tokens and a
character map take milliseconds to compare. So the few methods that can change those are wrapped, and make us forget
what we know of that backend.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from operator import attrgetter
from typing import Any

from .mirror import Mirror, mirror_of

_KNOWN_RELEASES = ("0.22.", "0.23.")
# The backend's attribute for what we know of it. `tokenizers` neither saves nor copies attributes.
_KEY = "_tokenwerk"
_CHANGING_METHODS = ("__setstate__", "add_special_tokens", "add_tokens", "train", "train_from_iterator")
_LARGE_PARTS = ("model", "normalizer")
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


def mirror(backend: Any) -> Mirror | str:
    """The mirror of the backend as it stands, or the reason why it has none."""
    known: _Known | None = getattr(backend, _KEY, None)
    if known is not None:
        return known.mirror(backend)
    tokenizers = sys.modules["tokenizers"]
    if not tokenizers.__version__.startswith(_KNOWN_RELEASES):
        return f"tokenizers {tokenizers.__version__} is not a release that tokenwerk is tested against"
    if type(backend) is not tokenizers.Tokenizer:
        return "another library has replaced the backend"
    _wrap_changes(tokenizers.Tokenizer)
    known = backend.__dict__[_KEY] = _Known(backend)
    return known.mirror(backend)


class _Known:
    """The mirrors of one backend, for as long as it keeps its vocabulary, added tokens and normalizer."""

    def __init__(self, backend: Any) -> None:
        # These objects share their state with the backend, so they show an edit through any other reference.
        model, normalizer = backend.model, backend.normalizer
        settings = [name for name in _MODEL_SETTINGS if hasattr(model, name)]
        self._readers: list[Callable[[], object]] = [partial(attrgetter(*settings), model)] if settings else []
        if type(normalizer).__name__ == "Sequence" and "Precompiled" in str(normalizer):
            self._readers += [partial(_step, normalizer, index) for index in range(len(normalizer))]
        elif normalizer is not None and type(normalizer).__name__ != "Precompiled":
            self._readers.append(normalizer.__getstate__)
        self._mirrors: dict[object, Mirror | str] = {}

    def mirror(self, backend: Any) -> Mirror | str:
        try:
            state = [read() for read in self._readers]
            for stage in backend.pre_tokenizer, backend.post_processor, backend.decoder:
                state.append(None if stage is None else stage.__getstate__())
        except Exception:  # tokenizers raises no narrower one.
            return "the tokenizer has a step that is written in Python"
        if (found := self._mirrors.get(key := tuple(state))) is not None:
            return found
        if len(self._mirrors) >= _MOST_STATES:
            return "the tokenizer's stages keep changing"
        return self._mirrors.setdefault(key, mirror_of(backend))


def _step(normalizers: Any, index: int) -> object:
    """A character map cannot be edited."""
    step = normalizers[index]
    return None if type(step).__name__ == "Precompiled" else step.__getstate__()


@cache
def _wrap_changes(kind: type) -> None:
    for name in _CHANGING_METHODS:
        setattr(kind, name, _forgetting(getattr(kind, name)))
    for name in _LARGE_PARTS:
        part = vars(kind)[name]
        setattr(kind, name, property(part.__get__, _forgetting(part.__set__), doc=part.__doc__))


def _forgetting(change: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(change)
    def method(backend: Any, /, *arguments: Any, **options: Any) -> Any:
        try:
            return change(backend, *arguments, **options)
        finally:
            backend.__dict__.pop(_KEY, None)

    return method
