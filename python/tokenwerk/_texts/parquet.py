"""Streams one column of a Parquet file, or some columns as records, through pyarrow."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

from .. import _native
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
    return _sizes_of_leaves(file, [leaf])


def _sizes_of_leaves(file: Any, leaves: list[int]) -> list[int]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return [sum(group.column(leaf).total_uncompressed_size for leaf in leaves) for group in groups]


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

    for batch in _decoded(file, [column], _group_sizes(file, column), start, end):
        values = batch.column(column)
        yield values.dictionary_decode() if isinstance(values, pyarrow.DictionaryArray) else values


def _decoded(file: Any, columns: list[str], sizes: list[int], start: int, end: int | None) -> Iterator[Any]:
    for group, size in enumerate(sizes[start:end], start):
        rows = min(_BATCH_ROWS, 1 + file.metadata.row_group(group).num_rows * _BATCH_BYTES // max(size, 1))
        yield from file.iter_batches(rows, row_groups=[group], columns=columns, use_threads=False)


def _next_run(batches: Iterator[Any]) -> Any:
    import pyarrow

    chunks, size = [], 0
    while size < _RUN_BYTES and (chunk := next(batches, None)) is not None:
        chunks.append(chunk)
        # Each row is borrowed through a pointer and a length.
        size += chunk.get_total_buffer_size() + 16 * len(chunk)
    return pyarrow.chunked_array(chunks) if chunks else None


def record_sizes(path: str, is_wanted: Callable[[str], bool]) -> list[int]:
    """The size of the wanted columns in each row group."""
    with _opened(path) as file:
        return _wanted(path, file, is_wanted)[1]


def _wanted(path: str, file: Any, is_wanted: Callable[[str], bool]) -> tuple[list[str], list[int]]:
    """The columns, and their size in each row group."""
    names = file.schema_arrow.names
    if not (columns := [name for name in names if is_wanted(name)]):
        problem = f"none of its columns {names[:20]} is read; name the one that holds the data with "
        raise InputError(problem, Keyword("field=")).at(path)
    starts = tuple(f"{name}." for name in columns)
    leaves = [leaf for leaf in range(len(file.schema)) if f"{file.schema.column(leaf).path}.".startswith(starts)]
    return columns, _sizes_of_leaves(file, leaves)


@contextmanager
def records(
    path: str, is_wanted: Callable[[str], bool], start: int = 0, end: int | None = None
) -> Iterator[_native.RecordReader]:
    """A reader that gives the wanted columns of each row in these row groups as JSON, under the row's number."""
    with _opened(path) as file:
        rows_before = sum(file.metadata.row_group(group).num_rows for group in range(start))
    # It decodes a block ahead, so that the threads which ask for more seldom wait.
    with closing(_json_lines(path, is_wanted, start, end)) as blocks, ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, b"")

        def read() -> bytes:
            nonlocal coming
            block, coming = coming.result(), pool.submit(next, blocks, b"")
            return block

        yield _native.RecordReader(path, _native.Layout.lines(), (0, rows_before), read)


def _json_lines(
    path: str, is_wanted: Callable[[str], bool], start: int, end: int | None
) -> Generator[bytes, None, None]:
    with _opened(path) as file:
        for batch in filter(len, _decoded(file, *_wanted(path, file, is_wanted), start, end)):
            try:
                yield _native.json_lines(_with_plain_types(batch))
            except InputError as error:
                raise error.at(path) from None


def _with_plain_types(batch: Any) -> Any:
    """The same rows in the few types that JSON has too. Times and decimals become strings."""
    import pyarrow
    from pyarrow import types

    def plain(field: Any) -> Any:
        kind = field.type
        if types.is_dictionary(kind):
            return plain(field.with_type(kind.value_type))
        if types.is_struct(kind):
            kind = pyarrow.struct(list(map(plain, kind)))
        elif types.is_map(kind):
            kind = pyarrow.map_(plain(kind.key_field), plain(kind.item_field))
        elif types.is_list(kind) or types.is_fixed_size_list(kind):
            kind = pyarrow.list_(plain(kind.value_field))
        elif types.is_large_list(kind):
            kind = pyarrow.large_list(plain(kind.value_field))
        elif types.is_integer(kind) and not types.is_uint64(kind):
            kind = pyarrow.int64()
        elif types.is_floating(kind):
            kind = pyarrow.float64()
        elif types.is_temporal(kind) or types.is_decimal(kind):
            kind = pyarrow.string()
        return field.with_type(kind)

    schema = pyarrow.schema(map(plain, batch.schema))
    return batch if schema == batch.schema else batch.cast(schema)
