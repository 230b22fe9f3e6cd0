"""Rows that wait for others of the same name, on disk, so that memory does not grow with the file."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rnaduck.reads import rows as r
from rnaduck.reads.bgzf import PastLimitError
from rnaduck.reads.rows import Longs, Rows, Scratch
from rnaduck.reads.stages import Backlog
from rnaduck.reads.temp_space import Extent, TempSpace
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, copy_bytes, load_i32, load_u8

MOST_OF_ONE_NAME = 1_000_000

# Rows are partitioned by the top byte of the name's hash, and a large partition again by the next one.
_PARTITIONS = 256
_TOP_BYTE, _LOWEST_BYTE = r.NAME + 7, r.NAME + 5
_RUN_SIZE = 8 << 20
_LARGEST_PARTITION = 16 << 20


class _Run(NamedTuple):
    extent: Extent
    edges: list[int]  # where each partition starts, and where the last one ends


class Group(NamedTuple):
    """All rows of some names, in the order in which they came."""

    runs: list[_Run]
    partitions: range
    n: int

    def read(self, scratch: Scratch) -> Rows:
        pieces = [(run.extent, run.edges[at], run.edges[at + 1]) for at in self.partitions for run in self.runs]
        rows = scratch.bytes("spilled", sum(stop - start for _, start, stop in pieces))
        view = rows.data
        for extent, start, stop in pieces:
            if stop > start:
                extent.read_into(view[: stop - start], start)
                view = view[stop - start :]
        return Rows(rows, self.n)


class Spill:
    """Takes rows in any order, and gives them back in groups. Writing them is left to `backlog`."""

    def __init__(self, space: TempSpace, byte: int = _TOP_BYTE) -> None:
        self.backlog = Backlog()
        self._space, self._byte = space, byte
        self._waiting = np.empty(_RUN_SIZE, np.uint8)
        self._spare: list[Bytes] = []
        self._filled = 0
        self._runs: list[_Run] = []
        self._counts = np.zeros(_PARTITIONS, np.int64)
        self._scratch = Scratch()

    def add(self, rows: Bytes) -> None:
        if self._filled + len(rows) > len(self._waiting):
            self._end_run()
            if len(rows) > len(self._waiting):
                self._waiting = np.empty(len(rows), np.uint8)
        self._waiting[self._filled : self._filled + len(rows)] = rows
        self._filled += len(rows)

    def groups(self, size: int) -> Iterator[Group]:
        """Of at least `size` bytes where there are as many. No rows can be added after this."""
        self._end_run()
        self.backlog.work_off()
        runs, self._runs = self._runs, []
        del self._waiting, self._spare, self._scratch
        sizes = sum((np.diff(run.edges) for run in runs), np.zeros(_PARTITIONS, np.int64))
        is_large = [*((sizes > _LARGEST_PARTITION) | (self._counts > MOST_OF_ONE_NAME)).tolist(), True]
        first = gathered = 0
        for partition, partition_size in enumerate(sizes.tolist()):
            gathered += partition_size
            if is_large[partition] or (gathered and (gathered >= size or is_large[partition + 1])):
                group = Group(runs, range(first, partition + 1), int(self._counts[first : partition + 1].sum()))
                yield from self._split(group, size) if is_large[partition] else [group]
                first, gathered = partition + 1, 0

    def _split(self, group: Group, size: int) -> Iterator[Group]:
        if self._byte == _LOWEST_BYTE:
            if group.n > MOST_OF_ONE_NAME:
                raise PastLimitError(
                    f"{group.n:,} placements of one read, and the limit is {MOST_OF_ONE_NAME:,}. Check that its reads "
                    "have names of their own"
                )
            return iter([group])
        finer, scratch = Spill(self._space, self._byte - 1), Scratch()
        for run in group.runs:
            finer.add(group._replace(runs=[run]).read(scratch).data)
            finer.backlog.work_off()
        return finer.groups(size)

    def _end_run(self) -> None:
        if self._filled:
            self.backlog.add(functools.partial(self._write_run, self._waiting, self._filled))
            self._waiting, self._filled = self._spare.pop() if self._spare else np.empty(_RUN_SIZE, np.uint8), 0

    def _write_run(self, buffer: Bytes, size: int) -> None:
        edges, run = np.zeros(_PARTITIONS + 2, np.int64), self._scratch.bytes("run", size)
        _partition(buffer[:size], self._byte, edges, self._counts, run)
        self._spare.append(buffer)
        self._runs.append(_Run(self._space.put(run.data), edges[:-1].tolist()))


@kernel_in_place
def _partition(rows: Bytes, byte: int, edges: Longs, counts: Longs, run: Bytes) -> None:
    """A counting sort. The cursors stand one place ahead, so that they end as the partitions' edges."""
    row = 0
    while row < len(rows):
        size, partition = load_i32(rows, row + r.SIZE), load_u8(rows, row + byte)
        edges[partition + 2] += size
        counts[partition] += 1
        row += size
    for partition in range(2, len(edges)):
        edges[partition] += edges[partition - 1]
    row = 0
    while row < len(rows):
        size, cursor = load_i32(rows, row + r.SIZE), load_u8(rows, row + byte) + 1
        copy_bytes(run, edges[cursor], rows, row, size)
        edges[cursor] += size
        row += size
