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
    repositories = [source for source in sources if "/" in source and not os.path.exists(os.path.expanduser(source))]
    if revision is not None and not repositories:
        raise ValueError("--revision is for a hub repository, and no tokenizer here is one. Leave it out.")
    loaded, is_pattern_used = {}, False
    for source in sources:
        own_revision = revision if source in repositories else None
        try:
            loaded[source] = load(source, pattern, own_revision)
            is_pattern_used = True
        except ValueError as refusal:
            if pattern is None:
                raise
            try:
                loaded[source] = load(source, None, own_revision)
            except ValueError:
                raise refusal from None
    if pattern is not None and not is_pattern_used:
        raise ValueError("--pattern is for a rank file, and no tokenizer here takes it. Leave it out.")
    return loaded
