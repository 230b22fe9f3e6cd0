"""Between numpy and Arrow without copies. Arrow's own conversions import pandas, which takes a third of a second."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def from_numpy(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if valid is None else _bits(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def batch_of(columns: Mapping[str, pa.Array]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def as_batch(table: pa.Table) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([_whole(column) for column in table.columns], table.column_names)


def table_from_numpy(**columns: NDArray[Any]) -> pa.Table:
    return pa.Table.from_arrays([from_numpy(values) for values in columns.values()], list(columns))


def list_from_numpy(lengths: NDArray[Any], values: NDArray[Any] | pa.Array) -> pa.ListArray:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return pa.ListArray.from_arrays(
        from_numpy(offsets), from_numpy(values) if isinstance(values, np.ndarray) else values
    )


def to_numpy(column: pa.Array | pa.ChunkedArray, missing: int = 0) -> NDArray[Any]:
    """A read-only view of a column of numbers, with `missing` for NULL."""
    array = _whole(column)
    if array.null_count:
        array = array.fill_null(from_numpy(np.array([missing])).cast(array.type)[0])
    dtype = np.dtype("f8" if pa.types.is_float64(array.type) else str(array.type))
    data = memoryview(array.buffers()[1] or b"").toreadonly()
    return np.frombuffer(data, dtype, len(array), array.offset * dtype.itemsize)


def dictionary_codes(column: pa.ChunkedArray) -> tuple[NDArray[Any], list[str]]:
    """A column of text as a number for each row, and the text of each number."""
    array = _whole(column)
    encoded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    return to_numpy(encoded.indices), encoded.dictionary.to_pylist()


def ragged_indices(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The ranges of these starts and lengths, one after another."""
    ends = np.cumsum(lengths, dtype=np.int64)
    indices = np.arange(ends[-1] if len(ends) else 0, dtype=np.int64)
    indices += np.repeat(starts - (ends - lengths), lengths)
    return indices


def _whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def _bits(values: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(values, bitorder="little"))


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    present = _bits(np.array([text is not None for text in texts], np.bool_))
    buffers = [present, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)
