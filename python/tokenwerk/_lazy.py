"""Attributes that are computed on first use."""

from typing import TYPE_CHECKING

__all__ = ["lazy"]

if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """`functools.cached_property` without the lock that it holds before Python 3.12, which a fork could strand."""

        def __init__(self, compute: object) -> None:
            self.compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            value = self.compute(instance)
            setattr(instance, self.compute.__name__, value)
            return value
