"""Finds the tokenizer that a command is to use."""

import os
from collections.abc import Sequence

from .._sources import get_tokenizer
from .._tokenizer import Tokenizer

VARIABLE = "TOKENWERK_TOKENIZER"
DEFAULT = "o200k_base"


def load(source: str | None, pattern: str | None = None, revision: str | None = None) -> Tokenizer:
    if source is None:
        source = os.environ.get(VARIABLE) or DEFAULT
    return get_tokenizer(source, pattern=pattern, revision=revision)


def load_several(sources: Sequence[str], pattern: str | None, revision: str | None) -> dict[str, Tokenizer]:
    """By the names that the user gave. Among several, the pattern is for rank files and the revision for the hub."""
    if len(sources) == 1:
        return {sources[0]: load(sources[0], pattern, revision)}
    loaded = {}
    for source in sources:
        is_repository = "/" in source and not os.path.exists(source)
        try:
            loaded[source] = load(source, None, revision if is_repository else None)
        except ValueError:
            if pattern is None or not os.path.exists(source):
                raise
            loaded[source] = load(source, pattern)
    return loaded
