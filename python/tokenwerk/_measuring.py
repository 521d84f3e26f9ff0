"""The methods of a tokenizer that measure and compare texts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar

from . import _native
from ._base import BaseTokenizer

if TYPE_CHECKING:
    from .measuring import Comparison, Measurement

    _Item = TypeVar("_Item")

_BATCH_CHARACTERS = 4 << 20
_BATCH_TEXTS = 10_000


class Measuring(BaseTokenizer):
    def count_unknown(self, text: str) -> int:
        """The characters that the vocabulary cannot spell: they become the unknown token or, without one, vanish."""
        return _native.count_unknown(self._engine, [text])[0]

    def measure(self, texts: Iterable[str], window: int | None = None) -> Measurement:
        """Tokens, words, bytes and the spread of lengths. `texts` is read once and never held as a whole."""
        from .measuring import Tally

        tally = Tally(window)
        for batch in batches([texts] if isinstance(texts, str) else texts, _checked_length):
            counts = self.count_batch(batch), _native.count_unknown(self._engine, batch)
            for text, tokens, unknown in zip(batch, *counts, strict=True):
                size = len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))
                tally.add(tokens, _native.count_words(text), size, unknown)
        return tally.result()

    def compare_languages(self, translations: Mapping[str, str], base: str | None = None) -> list[Comparison]:
        """Each translation's count against that of the language `base`, which is the first unless given."""
        from .measuring import compare_counts

        counts = dict(zip(translations, self.count_batch(list(translations.values())), strict=True))
        unknown = {language: self.count_unknown(text) for language, text in translations.items()}
        return compare_counts(counts, base, unknown=unknown)


def batches(items: Iterable[_Item], characters: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    """Lists that are large enough to keep all cores busy, and small enough to hold."""
    batch: list[_Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += characters(item)
        if size >= _BATCH_CHARACTERS or len(batch) == _BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    yield batch


def _checked_length(text: str) -> int:
    if not isinstance(text, str):
        raise TypeError(f"each text must be a str, not {type(text).__name__}")
    return len(text)
