"""The one path that every operation on a template's values takes: weigh, check, run, trace, and count the result."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .growth import GROWTH
from .meter import meter
from .traced import OWN, Traced, joined, runs
from .tracing import SPLITS, trace_pieces, trace_text
from .weighing import Once, Weight

_TEXT_METHODS = frozenset(
    """capitalize casefold center count endswith find format format_map index isalnum isalpha isascii isdecimal isdigit
    isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower lstrip partition removeprefix
    removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith strip swapcase title
    upper zfill""".split()  # noqa: SIM905
)


def apply(name: str, operation: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    weight = Weight(*args, *kwargs.values())
    if name in GROWTH:
        GROWTH[name](weight, *args, **kwargs)
    result = operation(*args, **kwargs)
    keep = meter().keep
    if name in SPLITS:
        result = trace_pieces(name, result, *args, **kwargs)
        for piece in result:
            keep(piece)
    elif isinstance(result, str) and weight.origins - {OWN}:
        result = trace_text(name, result, weight.origins, operation, args, kwargs)
    return keep(result, weight.items)


def call_text_method(lookup: Callable[[str, str], Any], name: str, text: str, /, *args: Any, **kwargs: Any) -> Any:
    if name not in _TEXT_METHODS:
        raise TypeError(f"the method {name} of strings is not available to templates")
    if name == "join":
        args = tuple(map(listed, args))
    return apply(name, lambda text, /, *args, **kwargs: lookup(text, name)(*args, **kwargs), text, *args, **kwargs)


def as_text(value: object) -> str:
    if type(value) is Traced or type(value) is str:
        return value
    return str(value if isinstance(value, str) else apply("string", str, value))


def concatenate(texts: Iterable[str]) -> str:
    pieces = list(texts)
    active = meter()
    active.afford(sum(map(len, pieces)))
    active.afford(items=sum([len(runs(piece)) for piece in pieces if type(piece) is not str]) // 3)
    return active.keep(joined(pieces))


def listed(items: Any) -> list[Any]:
    if hasattr(items, "__len__") and not isinstance(items, Iterator):
        meter().afford(items=len(items))
    return meter().keep(list(items))


def eagerly(items: Iterable[Any]) -> Once:
    return Once(listed(meter().each(items)))
