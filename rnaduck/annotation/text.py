"""The text of a file, plain or gzipped, in blocks."""

import contextlib
import io
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isal import igzip, isal_zlib

from rnaduck.errors import RnaduckError

# Small enough to be scanned while it is still in the processor's cache.
BLOCK = 1 << 18
_BLOCKS_AHEAD = 4


class Checksum:
    """The CRC-32 and the size of a file, taken as it is read, so that a pipe has them too."""

    def __init__(self) -> None:
        self.crc = self.size = 0

    def __str__(self) -> str:
        return f"crc32:{self.crc:08x}:{self.size}"


class _SummedFile:
    def __init__(self, file: io.BufferedReader, checksum: Checksum) -> None:
        self.file, self.checksum = file, checksum

    def read(self, size: int) -> bytes:
        block = self.file.read(size)
        self.checksum.crc = isal_zlib.crc32(block, self.checksum.crc)
        self.checksum.size += len(block)
        return block

    def readinto(self, buffer: memoryview) -> int:
        block = self.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


def read_blocks(path: Path, checksum: Checksum, threads: int) -> Generator[bytes, None, None]:
    """A second thread, if allowed, reads ahead."""
    try:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            summed = _SummedFile(file, checksum)
            read = summed.read
            if file.peek(2).startswith(b"\x1f\x8b"):
                read = stack.enter_context(igzip.IGzipFile(fileobj=summed, mode="rb")).read  # type: ignore[no-untyped-call]
            if threads < 2:
                yield from iter(lambda: read(BLOCK), b"")
                return
            reader = stack.enter_context(ThreadPoolExecutor(1))
            ahead = deque(reader.submit(read, BLOCK) for _ in range(_BLOCKS_AHEAD))
            while block := ahead.popleft().result():
                ahead.append(reader.submit(read, BLOCK))
                yield block
    except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise RnaduckError(f"{path} is cut short or damaged ({error}). Download or compress it again.") from error
    except OSError as error:
        raise RnaduckError(f"The annotation {path} cannot be read: {error.strerror}.") from error
