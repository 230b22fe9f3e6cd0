"""A table too large for memory, in a temporary file that has no name and so cannot be left behind."""

import tempfile

import pyarrow as pa


class BatchFile:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._writer: pa.RecordBatchStreamWriter | None = None

    def __bool__(self) -> bool:
        return self._writer is not None

    def write(self, batch: pa.RecordBatch) -> None:
        self._writer = self._writer or pa.ipc.new_stream(self._file, batch.schema)
        self._writer.write_batch(batch)

    def read(self) -> pa.RecordBatchReader:
        self._file.seek(0)
        return pa.ipc.open_stream(self._file)

    def close(self) -> None:
        self._file.close()
