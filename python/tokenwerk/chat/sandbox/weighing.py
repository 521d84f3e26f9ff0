"""The full size of a value.

`x = [x, x]`, sixty times over, is small in memory, but printing, comparing or hashing it would never end, and could
not be interrupted. So a value is weighed before anything looks all the way into it.
"""

from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType
from typing import Any

from jinja2 import Undefined
from jinja2.runtime import Macro
from jinja2.utils import Namespace

from .meter import meter, over_limit
from .traced import OWN, Origin, Traced, runs

MAX_DEPTH = 100
_ITEM_SIZE = 16
_FLAT = (type(None), float, Undefined, BuiltinFunctionType)


class Once(Iterator[Any]):
    """Stands in for the generator that a filter such as `select` gives, with items that can be weighed."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items
        self._rest = iter(items)

    def __next__(self) -> Any:
        return next(self._rest)


_COLLECTIONS: tuple[type[Any], ...] = (list, tuple, range, type({}.keys()), type({}.values()), type({}.items()))


class Weight:
    """About how many characters some values print as, their items and depth, and the origins of their strings."""

    def __init__(self, *values: object) -> None:
        self.size = self.items = self.depth = 0
        self.origins: set[Origin] = set()
        self._meter = meter()
        self._add(values, 0)

    def _add(self, values: Iterable[object], depth: int) -> None:
        if depth > MAX_DEPTH:
            raise over_limit("nests a value over the limit of {} levels", MAX_DEPTH)
        self.depth = max(self.depth, depth)
        self._meter.step()
        for value in values:
            self.items += 1
            self.size += _ITEM_SIZE
            if isinstance(value, Traced):
                self.size += len(value)
                self.origins.update([origin for _, origin in runs(value)])
            elif isinstance(value, str):
                self.size += len(value)
                self.origins.add(OWN)
            elif isinstance(value, int):
                self.size += value.bit_length() // 3
            elif not isinstance(value, _FLAT):
                self._add(_contents(value), depth + 1)
            if self.size > self._meter.max_text:
                self._meter.afford(self.size)


def _contents(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, _COLLECTIONS) and isinstance(value, Iterable):
        return value
    if isinstance(value, Once):
        return value._items
    if isinstance(value, Macro):
        return [value.name, value.arguments]
    if isinstance(value, Namespace):
        return [value._Namespace__attrs]
    raise TypeError(f"a {type(value).__name__} cannot be printed, compared or passed to a filter")
