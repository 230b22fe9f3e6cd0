"""Room on disk for what does not fit in memory: one file, which has no name and so cannot be left behind.

Space that is given back is used again, since fresh pages cost the system many times what writing to old ones does.
"""

import contextlib
import errno
import mmap
import os
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Iterator

from rnaduck.errors import RnaduckError

# A larger write takes large pages, which a virtual machine must first get back from its host.
_PIECE = 1 << 16


class _Mapping(mmap.mmap):
    extent: "Extent"


class Extent:
    """Bytes in a `TempSpace`. They stay for as long as this object, or a mapping of it, does."""

    def __init__(self, space: "TempSpace", start: int, size: int) -> None:
        self._space, self._start, self._size = space, start, size

    def read_into(self, target: memoryview, offset: int) -> None:
        if os.preadv(self._space.descriptor, [target], self._start + offset) != len(target):
            raise OSError("A temporary file was cut short.")

    def mapped(self) -> mmap.mmap:
        mapping = _Mapping(self._space.descriptor, self._size, access=mmap.ACCESS_READ, offset=self._start)
        mapping.extent = self
        return mapping


class TempSpace:
    def __init__(self) -> None:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        self.descriptor = file.fileno()
        self._gaps = [(0, 2**63)]
        # The collector may give an extent back on any thread, at any time, so that takes no lock.
        self._given_back: deque[tuple[int, int]] = deque()
        self._lock = threading.Lock()

    def put(self, data: memoryview) -> Extent:
        start, stop = self._reserve(len(data) + -len(data) % mmap.ALLOCATIONGRANULARITY)
        extent = Extent(self, start, len(data))
        weakref.finalize(extent, self._given_back.append, (start, stop))
        with explaining_full_disk():
            while data:
                written = os.pwrite(self.descriptor, data[:_PIECE], start)
                data, start = data[written:], start + written
        return extent

    def _reserve(self, size: int) -> tuple[int, int]:
        """The first gap that is large enough."""
        with self._lock:
            if self._given_back:
                self._gaps = _joined([*self._gaps, *(self._given_back.pop() for _ in range(len(self._given_back)))])
            place = next(place for place, (start, stop) in enumerate(self._gaps) if stop - start >= size)
            start, stop = self._gaps[place]
            self._gaps[place : place + 1] = [(start + size, stop)] if start + size < stop else []
            return start, start + size


@contextlib.contextmanager
def explaining_full_disk() -> Iterator[None]:
    """Temporary files have no names, so the system's message would not say which disk is full."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RnaduckError(
            f"Cannot write temporary files to {tempfile.gettempdir()}: {error.strerror}. Make room, or set TMPDIR."
        ) from None


def _joined(gaps: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, stop in sorted(gaps):
        joined.append((joined.pop()[0] if joined and joined[-1][1] == start else start, stop))
    return joined
