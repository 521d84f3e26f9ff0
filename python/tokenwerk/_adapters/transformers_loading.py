"""Passes each tokenizer that transformers loads to `accelerate`."""

from __future__ import annotations

from functools import wraps
from typing import TYPE_CHECKING, Any

from .import_watch import ImportWatch

if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

_MARK = "_accelerated_by_tokenwerk"


def accelerate_from_now_on() -> None:
    """A second call changes nothing."""
    _WATCH.start()


def _accelerate(tokenizer: Any) -> Any:
    # A program may import transformers and load no tokenizer.
    from .transformers import accelerate

    return accelerate(tokenizer)


def _after_from_pretrained(method: Any) -> Any:
    @wraps(method.__func__)
    def from_pretrained(*arguments: Any, **keywords: Any) -> Any:
        return _accelerate(method.__func__(*arguments, **keywords))

    return classmethod(from_pretrained)


def _after_init(method: Any) -> Any:
    """A subclass may go on to change the tokenizer. That is safe, since the engine is built only when it is needed."""

    @wraps(method)
    def __init__(self: Any, /, *arguments: Any, **keywords: Any) -> None:
        method(self, *arguments, **keywords)
        _accelerate(self)

    return __init__


# For each module: a class, its method, and the wrapper. AutoTokenizer, pipelines and processors all end in these.
_METHODS: dict[str, tuple[str, str, Callable[[Any], Any]]] = {
    # Every tokenizer with a backend from the library `tokenizers` is made here, also one that a program makes from a
    # file or an object. The first name is that of transformers 4.
    "transformers.tokenization_utils_fast": ("PreTrainedTokenizerFast", "__init__", _after_init),
    "transformers.tokenization_utils_tokenizers": ("TokenizersBackend", "__init__", _after_init),
    # The others run on the original. They are passed on all the same, so that `fallbacks` can tell why.
    "transformers.tokenization_utils_base": ("PreTrainedTokenizerBase", "from_pretrained", _after_from_pretrained),
    "transformers.tokenization_mistral_common": ("MistralCommonBackend", "from_pretrained", _after_from_pretrained),
}


def _wrap(module: ModuleType) -> None:
    class_name, method_name, wrapper = _METHODS[module.__name__]
    # Not every release has each class, and in transformers 5 two of the names are of one class.
    owner = vars(module).get(class_name)
    if owner is not None and _MARK not in vars(owner) and method_name in vars(owner):
        setattr(owner, method_name, wrapper(vars(owner)[method_name]))
        setattr(owner, _MARK, True)


_WATCH = ImportWatch(_METHODS, _wrap)
