"""An exact, fast tokenizer library for language models, and a drop-in for tiktoken."""

from typing import TYPE_CHECKING

from ._base import Token
from ._caches import CacheUsage, cache_usage, set_cache_limits
from ._install import install
from ._tokenizer import Tokenizer
from .core import Encoding
from .model import encoding_for_model, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

__version__ = "0.1.0"

__all__ = [
    "CacheUsage",
    "Encoding",
    "Prices",
    "Token",
    "Tokenizer",
    "cache_usage",
    "corpus",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "get_tokenizer",
    "install",
    "list_encoding_names",
    "load",
    "set_cache_limits",
    "train",
]

# Names that are imported on first use, each with its module.
_DEFERRED = {
    "Prices": "_cost",
    "corpus": "corpus",
    "get_tokenizer": "_sources",
    "load": "load",
    "train": "_training",
}

if TYPE_CHECKING:
    from . import corpus, load
    from ._cost import Prices
    from ._sources import get_tokenizer
    from ._training import train
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _DEFERRED:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}.{_DEFERRED[name]}")
        value = globals()[name] = module if name == _DEFERRED[name] else getattr(module, name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_DEFERRED})
