"""A table too large for memory, in a temporary file that has no name and so cannot be left behind."""

import mmap
import tempfile
from collections.abc import Iterator

import pyarrow as pa


class BatchFile:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._batches: list[tuple[int, int]] = []
        self._schema: pa.Schema | None = None

    def __bool__(self) -> bool:
        return bool(self._batches)

    def write(self, batch: pa.RecordBatch) -> None:
        """Each batch is an Arrow stream of its own, and starts where it can be mapped."""
        start = self._file.seek(-self._file.tell() % mmap.ALLOCATIONGRANULARITY, 1)
        with pa.ipc.new_stream(self._file, batch.schema) as stream:
            stream.write_batch(batch)
        self._file.flush()
        self._batches.append((start, self._file.tell() - start))
        self._schema = batch.schema

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Mapped one at a time, which spares a copy and leaves only the batches in use in memory."""
        for start, size in self._batches:
            mapped = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=start)
            yield pa.ipc.open_stream(pa.py_buffer(mapped)).read_next_batch()

    def read(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self._schema, self.batches())

    def close(self) -> None:
        self._file.close()
