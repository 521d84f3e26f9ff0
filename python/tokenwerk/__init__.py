"""An exact, fast tokenizer library for language models, and a drop-in for tiktoken."""

from typing import TYPE_CHECKING

from ._base import Token
from ._caches import CacheUsage, cache_usage, set_cache_limits
from ._cutting import Chunk, Counter, Totals, Truncation
from ._install import install
from ._sampling import Merge, PieceMerges
from ._tokenizer import Tokenizer
from .core import Encoding
from .model import encoding_for_model, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

__version__ = "0.1.0"

__all__ = [
    "CacheUsage",
    "ChatParts",
    "Chunk",
    "ContextOverflow",
    "Counter",
    "Encoding",
    "FittedChat",
    "Measurement",
    "Merge",
    "PieceMerges",
    "Prices",
    "Shortened",
    "Tally",
    "TemplateError",
    "Token",
    "Tokenizer",
    "Totals",
    "TrainingWarning",
    "Truncation",
    "Usage",
    "cache_usage",
    "capacity",
    "chat",
    "compare_counts",
    "compare_tokenizers",
    "corpus",
    "cost",
    "encoding_for_model",
    "encoding_name_for_model",
    "forecast",
    "get_encoding",
    "get_tokenizer",
    "install",
    "list_encoding_names",
    "load",
    "measuring",
    "set_cache_limits",
    "train",
]

# Modules that are imported on first use, and the names that come from each.
_DEFERRED = {
    "_sources": ["get_tokenizer"],
    "_training": ["TrainingWarning", "train"],
    "chat": ["ChatParts", "ContextOverflow", "FittedChat", "Shortened", "TemplateError", "chat"],
    "corpus": ["corpus"],
    "cost": ["Prices", "Usage", "capacity", "cost", "forecast"],
    "load": ["load"],
    "measuring": ["Measurement", "Tally", "compare_counts", "compare_tokenizers", "measuring"],
}

if TYPE_CHECKING:
    from . import chat, corpus, cost, load, measuring
    from ._sources import get_tokenizer
    from ._training import TrainingWarning, train
    from .chat import ChatParts, ContextOverflow, FittedChat, Shortened, TemplateError
    from .cost import Prices, Usage, capacity, forecast
    from .measuring import Measurement, Tally, compare_counts, compare_tokenizers
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for home, names in _DEFERRED.items():
            if name in names:
                module = import_module(f"{__name__}.{home}")
                value = globals()[name] = module if name == home else getattr(module, name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
