"""transformers' `BatchEncoding`, with its `Encoding` objects made only if they are asked for.

`tokens`, `char_to_token` and their like read those, and may be called after any call. Few callers do.
"""

from __future__ import annotations

import sys
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections import Counter
    from collections.abc import Callable

    from ... import _native
    from ..._model_input import Layout
    from .mirror import Mirror

INEXACT = "the offsets of this text could differ"


class Pending(NamedTuple):
    """All that is needed to encode a batch once more."""

    fallbacks: Counter[str]
    mirror: Mirror
    rows: _native.KeptInputs | str
    are_words: bool
    layout: Layout
    pad_token: str
    threads: int | None

    def _rows(self) -> list[Any]:
        return [self.rows] if isinstance(self.rows, str) else self.rows.rows()

    def numbers(self, name: str) -> list[list[int | None]] | None:
        """The `word_ids` or `sequence_ids` of all rows, or `None` if only the encodings can tell."""
        if not self.mirror.spells_frames:
            return None
        done = self.mirror.native.encode_batch(
            self._rows(), self.are_words, self.layout, [name], False, self.pad_token, self.threads
        )
        return None if done is None else done[0][name]

    def encodings(self) -> list[Any]:
        rows, states = self._rows(), None
        if self.mirror.spells_frames:
            states = self.mirror.native.encoding_states(rows, self.are_words, self.layout, self.pad_token, self.threads)
        if states is None:
            self.fallbacks[INEXACT] += 1
            return self._from_tokenizers(rows)
        encodings = [sys.modules["tokenizers"].Encoding() for _ in states]
        for encoding, state in zip(encodings, states, strict=True):
            encoding.__setstate__(state)
        return encodings

    def _from_tokenizers(self, rows: list[Any]) -> list[Any]:
        """The tokenizer may have changed since the call, so this takes a copy of it as it was."""
        backend, layout = sys.modules["tokenizers"].Tokenizer.from_str(self.mirror.document), self.layout
        if layout.max_length is not None:
            side = "left" if layout.truncate_left else "right"
            backend.enable_truncation(
                layout.max_length, stride=layout.stride, strategy=layout.truncation, direction=side
            )
        if layout.padding is not None:
            id_, type_id, length, multiple, is_left = layout.padding
            token = {"pad_id": id_, "pad_type_id": type_id, "pad_token": self.pad_token}
            backend.enable_padding(
                direction="left" if is_left else "right", length=length, pad_to_multiple_of=multiple, **token
            )
        batch = backend.encode_batch(rows, is_pretokenized=self.are_words, add_special_tokens=layout.add_special_tokens)
        return [each for first in batch for each in (first, *(first.overflowing if layout.overflow else ()))]


class _LazyEncodings:
    """Stands on the class, where Python looks only if the object has no `_encodings`. Ours begin with none."""

    def __get__(self, batch: Any, owner: type | None = None) -> Any:
        fields = {} if batch is None else vars(batch)
        if (pending := fields.get("_pending")) is None:
            raise AttributeError("_encodings")
        encodings = fields.setdefault("_encodings", Pending._make(pending).encodings())
        fields.pop("_pending", None)
        return encodings


def _without_encodings(method: Callable[..., Any]) -> Callable[..., Any]:
    """Tagging and question answering ask for these numbers in every batch. Making the encodings takes far longer."""
    name, key = method.__name__, f"_{method.__name__}"

    @wraps(method)
    def numbers(self: Any, batch_index: int = 0) -> Any:
        fields = vars(self)
        if "_encodings" not in fields and (pending := fields.get("_pending")) is not None:
            if key not in fields:
                fields[key] = Pending._make(pending).numbers(name)
            if fields[key] is not None and type(batch_index) is int:
                return fields[key][batch_index].copy()
        return method(self, batch_index)

    return numbers


@cache
def _batch_class() -> Any:
    kind = sys.modules["transformers.tokenization_utils_base"].BatchEncoding
    kind._encodings = _LazyEncodings()
    kind.word_ids, kind.sequence_ids = _without_encodings(kind.word_ids), _without_encodings(kind.sequence_ids)
    return kind


def new(data: dict[str, Any], texts: int, pending: tuple[Any, ...]) -> Any:
    """`texts` is how many the first row has. `pending` has the fields of `Pending`, which takes longer to make."""
    batch = object.__new__(_batch_class())
    batch.__dict__ = {"data": data, "_n_sequences": texts, "_pending": pending}
    return batch
