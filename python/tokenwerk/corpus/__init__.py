"""Tokenize whole corpora into shards of IDs, read them back, and hand them to a trainer."""

from .._public import public
from ._pack import pack
from ._read import Corpus, Shard, Skipped, Source, read
from ._windows import Windows

__all__ = ["Corpus", "Shard", "Skipped", "Source", "Windows", "pack", "read"]

for _name in __all__:
    public(globals()[_name], __name__)
