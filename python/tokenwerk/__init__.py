"""An exact, fast tokenizer library for language models, and a drop-in for tiktoken."""

import sys
from typing import TYPE_CHECKING

from . import _native, _public
from ._adapters.installing import install
from ._caches import cache_usage, set_cache_limits
from ._counting import Counter
from ._errors import (
    ArgumentError,
    ArgumentTypeError,
    ContextOverflow,
    Error,
    HubError,
    InputError,
    LimitError,
    SpecialTokenError,
    TemplateError,
    TrainingWarning,
    UnknownIdError,
    UnsupportedError,
)
from ._results import CacheUsage, Chunk, LeftOut, Merge, PieceMerges, Text, Token, Totals, Truncation
from ._tokenizer import Tokenizer
from .core import Encoding
from .model import encoding_for_model, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

__version__ = _native.__version__

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "CacheUsage",
    "ChatParts",
    "Chunk",
    "ContextOverflow",
    "Counter",
    "Encoding",
    "Error",
    "FittedChat",
    "HubError",
    "InputError",
    "LeftOut",
    "LimitError",
    "Measurement",
    "Merge",
    "PieceMerges",
    "Prices",
    "Report",
    "ReportRow",
    "ReportedText",
    "Shortened",
    "SpecialTokenError",
    "Tally",
    "TemplateError",
    "Text",
    "Texts",
    "Token",
    "Tokenizer",
    "Totals",
    "TrainingWarning",
    "Truncation",
    "UnknownIdError",
    "UnsupportedError",
    "Usage",
    "accelerate",
    "bill",
    "cache_usage",
    "capacity",
    "chat",
    "compare_counts",
    "compare_tokenizers",
    "corpus",
    "cost",
    "encoding_for_model",
    "encoding_name_for_model",
    "fallbacks",
    "forecast",
    "get_encoding",
    "get_tokenizer",
    "install",
    "list_encoding_names",
    "load",
    "measuring",
    "read_texts",
    "report",
    "set_cache_limits",
    "train",
]

# Modules that are imported on first use, and the names that come from each.
_DEFERRED = {
    "_adapters.transformers": ["accelerate", "fallbacks"],
    "_report": ["Report", "ReportRow", "ReportedText", "report"],
    "_sources": ["get_tokenizer"],
    "_texts.reading": ["Texts", "read_texts"],
    "_training": ["train"],
    "chat": ["ChatParts", "FittedChat", "Shortened", "chat"],
    "corpus": ["corpus"],
    "cost": ["Prices", "Usage", "bill", "capacity", "cost", "forecast"],
    "load": ["load"],
    "measuring": ["Measurement", "Tally", "compare_counts", "compare_tokenizers", "measuring"],
}
# Users' stored pickles name these modules, which are gone. All that they name there is public here.
_MOVED = ("_base", "_cutting", "_sampling", "chat.errors")
sys.modules.update({f"{__name__}.{module}": sys.modules[__name__] for module in _MOVED})

# The deferred names are marked where they are defined.
for _name in set(__all__) & set(globals()):
    _public.public(globals()[_name])

if TYPE_CHECKING:
    from . import chat, corpus, cost, load, measuring
    from ._adapters.transformers import accelerate, fallbacks
    from ._report import Report, ReportedText, ReportRow, report
    from ._sources import get_tokenizer
    from ._texts.reading import Texts, read_texts
    from ._training import train
    from .chat import ChatParts, FittedChat, Shortened
    from .cost import Prices, Usage, bill, capacity, forecast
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
