"""A table too large for memory, in temporary space. DuckDB reads it like any Arrow stream, and as often as need be."""

from collections.abc import Iterator

import pyarrow as pa

from rnaduck.reads.temp_space import Extent, TempSpace
from rnaduck.udfs.columns import as_batch


class BatchFile:
    def __init__(self, space: TempSpace) -> None:
        self._space = space
        self._extents: list[Extent] = []
        self.schema: pa.Schema | None = None

    def __len__(self) -> int:
        """The number of batches."""
        return len(self._extents)

    def __getitem__(self, place: int) -> pa.RecordBatch:
        """Mapped, which spares a copy and leaves only the batches in use in memory."""
        return pa.ipc.read_record_batch(pa.py_buffer(self._extents[place].mapped()), self.schema)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return map(self.__getitem__, range(len(self)))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.read().__arrow_c_stream__(requested_schema)

    def write(self, rows: pa.RecordBatch | pa.Table) -> None:
        """Adds one batch, even of no rows."""
        batch = rows if isinstance(rows, pa.RecordBatch) else as_batch(rows)
        self.schema = batch.schema
        self._extents.append(self._space.put(memoryview(batch.serialize())))

    def read(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, iter(self))
