"""Noticing that a tokenizer's backend has changed, at a cost that a call on one line of text can bear.

The stages are compared before each call. Comparing the added tokens and the model takes longer than many calls, so that
is done only if other code can have reached the backend: if it was asked for, or if someone else holds it.
"""

from __future__ import annotations

import sys
import weakref
from collections import Counter
from typing import Any

from .mirror import Mirror, mirror_of

# A normalizer with a character map takes half a millisecond to write itself, so it waits for the full comparison.
_SMALL_STAGE = 4096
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
_WATCHES: dict[int, Watch] = {}


def _holders(fields: dict[str, Any]) -> int:
    return sys.getrefcount(fields["_tokenizer"])


_ONE_HOLDER = _holders({"_tokenizer": object()})


class Watch:
    """What we keep for one tokenizer. It is not among the object's attributes, since those are pickled and hashed.

    Attributes:
        is_exposed: Whether other code can have reached the backend since the last full comparison.
        fallbacks: The calls that ran on the original, by the reason.
        replaced: The names of the backend's methods that have been replaced on the object itself.
    """

    def __init__(self) -> None:
        self.is_exposed = True
        self.fallbacks: Counter[str] = Counter()
        self.replaced: frozenset[str] = frozenset()
        # One tuple, so that other threads see all of an update or none.
        self._known: tuple[Mirror | str, bool, object, object] = "", False, None, None

    def mirror(self, fields: dict[str, Any]) -> Mirror | str:
        """The mirror of the backend among the tokenizer's `fields`, or the reason why it has none."""
        mirror, with_normalizer, stages, rest = self._known
        if not self.is_exposed and _stages(fields["_tokenizer"], with_normalizer) == stages:
            return mirror
        is_held, backend = _holders(fields) > _ONE_HOLDER, fields["_tokenizer"]
        self.replaced = frozenset(getattr(backend, "__dict__", ()))
        normalizer = _written(backend.normalizer)
        with_normalizer = len(normalizer) < _SMALL_STAGE
        now = _stages(backend, with_normalizer), (normalizer, _tokens_and_model(backend))
        if now != (stages, rest):
            mirror = mirror_of(backend)
            self._known = mirror, with_normalizer, *now
        self.is_exposed = is_held
        return mirror


def of(tokenizer: object) -> Watch:
    try:
        return _WATCHES[id(tokenizer)]
    except KeyError:
        weakref.finalize(tokenizer, _WATCHES.pop, id(tokenizer), None).atexit = False
        return _WATCHES.setdefault(id(tokenizer), Watch())


def _written(stage: Any) -> bytes:
    try:
        return b"" if stage is None else stage.__getstate__()
    except Exception:  # tokenizers raises no narrower one for a stage that is written in Python.
        return b"in Python"


def _stages(backend: Any, with_normalizer: bool) -> tuple[bytes, ...]:
    return (
        _written(backend.normalizer) if with_normalizer else b"",
        _written(backend.pre_tokenizer),
        _written(backend.post_processor),
        _written(backend.decoder),
    )


def _tokens_and_model(backend: Any) -> tuple[object, ...]:
    """Writing a model out takes a tenth of a second, so it is known by its settings and by a sample of its work."""
    model, size = backend.model, backend.get_vocab_size(with_added_tokens=False)
    sample = [model.id_to_token(id_) for id_ in range(size - 1, -1, -1 - size // 16)]
    settings = [getattr(model, name, None) for name in _MODEL_SETTINGS]
    try:
        work = (
            None if getattr(model, "dropout", None) else [it.id for it in model.tokenize("".join(filter(None, sample)))]
        )
    except Exception:  # A model without an unknown token can refuse a text.
        work = None
    return id(backend), repr(backend.get_added_tokens_decoder()), type(model), size, sample, settings, work
