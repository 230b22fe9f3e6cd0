"""A sort by position that keeps its records on disk, so that memory does not grow with the library."""

import threading
from typing import IO

import numpy as np

from rnaduck.simulator.genome import Integers
from rnaduck.simulator.records import RECORD, Records

_PIECES_PER_RUN = 3


def by_position(records: Records) -> Records:
    return records.take(np.argsort(records["position"], kind="stable"))


class Sorter:
    """Takes sorted runs, and gives back the pieces of the genome one by one.

    Every run is a random sample of the library, so the first shows where to cut for pieces a third of its size.
    """

    def __init__(self, spool: IO[bytes], runs: int) -> None:
        self.spool, self.runs, self.lock = spool, runs, threading.Lock()
        self.cuts: Integers = np.empty(0, np.int64)
        self.offsets: list[Integers] = []

    def add(self, run: Records) -> None:
        positions = np.ascontiguousarray(run["position"])
        if not self.offsets:
            self.cuts = np.unique(positions[:: max(1, len(run) // (_PIECES_PER_RUN * self.runs))])[1:]
        edges = np.r_[0, np.searchsorted(positions, self.cuts), len(run)]
        self.offsets.append(self.spool.tell() + edges * RECORD.itemsize)
        self.spool.write(run.view(np.uint8).data)

    @property
    def pieces(self) -> range:
        return range(len(self.cuts) + 1)

    def piece(self, index: int) -> Records:
        parts = bytearray()
        with self.lock:
            for offsets in self.offsets:
                self.spool.seek(offsets[index])
                parts += self.spool.read(offsets[index + 1] - offsets[index])
        return by_position(np.frombuffer(parts, RECORD))
