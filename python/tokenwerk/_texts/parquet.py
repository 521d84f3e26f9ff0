"""Streams one column of a Parquet file, through pyarrow."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from .._errors import InputError, Keyword

# Rows are decoded a few at a time, since a page of repeated values can stand for any amount of text.
_BATCH_BYTES = 1 << 20
_BATCH_ROWS = 256
# They are tokenized in larger runs, which keep several threads busy.
_RUN_BYTES = 8 << 20


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError as error:
        fix = 'Install tokenwerk with its extra "arrow", or run: pip install pyarrow'
        raise ImportError(f"Reading Parquet needs pyarrow. {fix}") from error
    try:
        # By default pyarrow holds a whole row group in memory, and ignores the checksums of pages.
        with pyarrow.OSFile(path) as source:
            yield pyarrow.parquet.ParquetFile(
                source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
    except MemoryError:  # pyarrow's own is an ArrowException too.
        raise
    except (pyarrow.ArrowException, OSError) as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise
        raise InputError(f"it is not a whole Parquet file ({error}); copy it again").at(path) from error


def _group_sizes(file: Any, column: str) -> list[int]:
    leaf = [file.schema.column(index).path for index in range(len(file.schema))].index(column)
    return [file.metadata.row_group(group).column(leaf).total_uncompressed_size for group in range(file.num_row_groups)]


def group_sizes(path: str, column: str) -> list[int]:
    """The column's size in each row group. Refuses a column that is missing or holds no strings."""
    with _opened(path) as file:
        _check_column(path, file, column)
        return _group_sizes(file, column)


def _check_column(path: str, file: Any, column: str) -> None:
    schema = file.schema_arrow
    if schema.names.count(column) != 1:
        problem = f"it needs one column {column!r}, but has {schema.names[:20]}; name the one that holds the text with "
        raise InputError(problem, Keyword("field=")).at(path)
    kind = schema.field(column).type
    values = kind.value_type if str(kind).startswith("dictionary") else kind
    if str(values) not in ("string", "large_string", "string_view", "null"):
        problem = f"the column {column!r} holds {str(kind)!r}, not strings; name another with "
        raise InputError(problem, Keyword("field=")).at(path)


def runs(path: str, column: str, start: int = 0, end: int | None = None) -> Generator[tuple[int, Any], None, None]:
    """The column in these row groups, in runs, each with the number of rows before it. It reads one run ahead."""
    with _opened(path) as file, ThreadPoolExecutor(1) as pool:
        _check_column(path, file, column)
        rows_before = sum(file.metadata.row_group(group).num_rows for group in range(start))
        batches = _batches(file, column, start, end)
        coming = pool.submit(_next_run, batches)
        while (run := coming.result()) is not None:
            coming = pool.submit(_next_run, batches)
            yield rows_before, run
            rows_before += len(run)


def _batches(file: Any, column: str, start: int, end: int | None) -> Iterator[Any]:
    import pyarrow

    for group, size in enumerate(_group_sizes(file, column)[start:end], start):
        rows = min(_BATCH_ROWS, 1 + file.metadata.row_group(group).num_rows * _BATCH_BYTES // max(size, 1))
        for batch in file.iter_batches(rows, row_groups=[group], columns=[column], use_threads=False):
            values = batch.column(column)
            yield values.dictionary_decode() if isinstance(values, pyarrow.DictionaryArray) else values


def _next_run(batches: Iterator[Any]) -> Any:
    import pyarrow

    chunks, size = [], 0
    while size < _RUN_BYTES and (chunk := next(batches, None)) is not None:
        chunks.append(chunk)
        # Each row is borrowed through a pointer and a length.
        size += chunk.get_total_buffer_size() + 16 * len(chunk)
    return pyarrow.chunked_array(chunks) if chunks else None
