"""The calls that ran on the original. A tokenizer's attributes cannot hold them, since those are pickled."""

from __future__ import annotations

import weakref
from collections import Counter

_BY_TOKENIZER: dict[int, Counter[str]] = {}


def of(tokenizer: object) -> Counter[str]:
    """The counts by their reason."""
    try:
        return _BY_TOKENIZER[id(tokenizer)]
    except KeyError:
        weakref.finalize(tokenizer, _BY_TOKENIZER.pop, id(tokenizer), None).atexit = False
        return _BY_TOKENIZER.setdefault(id(tokenizer), Counter())
