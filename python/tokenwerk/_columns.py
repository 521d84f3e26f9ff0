"""Whole columns of data frames, through the Arrow PyCapsule interface."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    from collections.abc import Callable

    Work = Callable[[_native.Engine, object, int | None], _native.ArrowColumn]


def mapped(work: Work, engine: _native.Engine, column: object, threads: int | None) -> Any:
    """The result of `work` on a column, as a column of the same library."""
    return _like(column, work(engine, _exportable(column), threads))


def _exportable(column: object) -> object:
    """Before pandas 3, a series does not offer the interface itself."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(column, pandas.Series):
        return column
    import pyarrow

    return pyarrow.array(column)


def _like(column: Any, result: _native.ArrowColumn) -> Any:
    library = type(column).__module__.partition(".")[0]
    if library == "polars":
        return type(column)(result).alias(column.name)
    if library not in ("pyarrow", "pandas"):
        return result
    import pyarrow

    array = pyarrow.array(result)
    if library == "pandas":
        import pandas

        return pandas.Series(pandas.arrays.ArrowExtensionArray(array), index=column.index, name=column.name)
    return pyarrow.chunked_array([array]) if isinstance(column, pyarrow.ChunkedArray) else array
