"""Tokenize whole corpora into shards of IDs, and read them back."""

from .._public import public
from ._pack import pack
from ._read import Corpus, Shard, Skipped, Source, read

__all__ = ["Corpus", "Shard", "Skipped", "Source", "pack", "read"]

for _name in __all__:
    public(globals()[_name], __name__)
