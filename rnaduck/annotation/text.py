"""The text of a file, plain or gzipped, in blocks."""

import contextlib
import io
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isal import igzip, isal_zlib

from rnaduck.errors import RnaduckError

BLOCK = 1 << 20


def read_blocks(path: Path, threads: int) -> Generator[memoryview, None, None]:
    """Each block is valid until the next is asked for. A second thread, if allowed, reads one block ahead."""
    try:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            stream: io.BufferedIOBase = file
            if file.peek(2).startswith(b"\x1f\x8b"):
                stream = stack.enter_context(igzip.IGzipFile(fileobj=file))  # type: ignore[no-untyped-call]
            block, spare = memoryview(bytearray(BLOCK)), memoryview(bytearray(BLOCK))
            pool = stack.enter_context(ThreadPoolExecutor(1))
            size = stream.readinto(block)
            while size:
                ahead = pool.submit(stream.readinto, spare) if threads > 1 else None
                yield block[:size]
                size = ahead.result() if ahead else stream.readinto(spare)
                block, spare = spare, block
    except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:
        raise RnaduckError(f"{path} is cut short or damaged ({error}). Download or compress it again.") from error
    except OSError as error:
        raise RnaduckError(f"The annotation {path} cannot be read: {error.strerror}.") from error
