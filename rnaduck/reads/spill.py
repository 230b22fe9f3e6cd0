"""Rows that wait for others of the same name, on disk, so that memory does not grow with the file."""

import os
import tempfile
from collections.abc import Iterator

import numpy as np

from rnaduck.reads import rows as r
from rnaduck.reads.rows import Longs, Rows, Scratch
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, copy_bytes, load_i32, load_u8

_PARTITIONS = 256  # by the top byte of the name's hash
_TOP_BYTE = r.NAME + 7
_RUN_SIZE = 8 << 20


class Spill:
    """Takes rows in any order. Gives them back in groups that each hold all rows of their names, in that order."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._waiting = np.empty(_RUN_SIZE, np.uint8)
        self._filled = 0
        self._runs: list[Longs] = []  # for each run, where its partitions start in the file, and where it ends
        self._counts = np.zeros(_PARTITIONS, np.int64)
        self._scratch = Scratch()

    def add(self, rows: Bytes) -> None:
        if self._filled + len(rows) > _RUN_SIZE:
            self._write_waiting()
        if len(rows) > _RUN_SIZE:
            self._write_run(rows)
        else:
            self._waiting[self._filled : self._filled + len(rows)] = rows
            self._filled += len(rows)

    def groups(self, size: int) -> Iterator[range]:
        """Ranges of partitions, of at least `size` bytes where there are as many."""
        self._write_waiting()
        self._file.flush()
        sizes = sum((np.diff(run) for run in self._runs), np.zeros(_PARTITIONS, np.int64))
        first = gathered = 0
        for partition, partition_size in enumerate(sizes.tolist()):
            gathered += partition_size
            if gathered and (gathered >= size or partition == _PARTITIONS - 1):
                yield range(first, partition + 1)
                first, gathered = partition + 1, 0

    def read(self, group: range, scratch: Scratch) -> Rows:
        pieces = [(int(run[partition]), int(run[partition + 1])) for partition in group for run in self._runs]
        rows = scratch.bytes("spilled", sum(stop - start for start, stop in pieces))
        view = rows.data
        for start, stop in pieces:
            if os.preadv(self._file.fileno(), [view[: stop - start]], start) != stop - start:
                raise OSError("A temporary file was cut short.")
            view = view[stop - start :]
        return Rows(rows, int(self._counts[group].sum()))

    def close(self) -> None:
        self._file.close()

    def _write_waiting(self) -> None:
        if self._filled:
            self._write_run(self._waiting[: self._filled])
            self._filled = 0

    def _write_run(self, rows: Bytes) -> None:
        edges = np.zeros(_PARTITIONS + 2, np.int64)
        run = self._scratch.bytes("run", len(rows))
        _partition(rows, edges, self._counts, run)
        self._runs.append(edges[:-1] + self._file.tell())
        self._file.write(run.data)


@kernel_in_place
def _partition(rows: Bytes, edges: Longs, counts: Longs, run: Bytes) -> None:
    """A counting sort. The cursors stand one place ahead, so that they end as the partitions' edges."""
    row = 0
    while row < len(rows):
        size, partition = load_i32(rows, row + r.SIZE), load_u8(rows, row + _TOP_BYTE)
        edges[partition + 2] += size
        counts[partition] += 1
        row += size
    for partition in range(2, len(edges)):
        edges[partition] += edges[partition - 1]
    row = 0
    while row < len(rows):
        size, cursor = load_i32(rows, row + r.SIZE), load_u8(rows, row + _TOP_BYTE) + 1
        copy_bytes(run, edges[cursor], rows, row, size)
        edges[cursor] += size
        row += size
