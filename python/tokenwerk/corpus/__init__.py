"""Tokenize whole corpora into shards of IDs, and read them back."""

from ._pack import pack
from ._read import Corpus, Shard, Skipped, Source, read

__all__ = ["Corpus", "Shard", "Skipped", "Source", "pack", "read"]
