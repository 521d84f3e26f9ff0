"""Whole columns of data frames, through the Arrow PyCapsule interface."""

from __future__ import annotations

import sys
from typing import Any

from . import _native
from ._base import BaseTokenizer, checked_threads


class Frames(BaseTokenizer):
    def encode_arrow(self, column: object, *, num_threads: int | None = None) -> Any:
        """`encode_ordinary` for each row of an Arrow string column, as a `large_list<uint32>` column. Nulls stay null.

        A column of pyarrow, Polars or pandas gives one of the same library. Any other gives an object that has
        `__arrow_c_array__`.
        """
        return _like(column, _native.encode_arrow(self._engine, _exportable(column), checked_threads(num_threads)))

    def count_arrow(self, column: object, *, num_threads: int | None = None) -> Any:
        """As `encode_arrow`, but gives the number of tokens in each row, as `int64`."""
        return _like(column, _native.count_arrow(self._engine, _exportable(column), checked_threads(num_threads)))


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
