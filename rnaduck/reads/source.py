"""Opens a file or pipe of alignments as a BAM stream. SAM and CRAM are turned into one by pysam, in a child process."""

import contextlib
import fcntl
import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import deflate

from rnaduck.errors import RnaduckError
from rnaduck.reads import cram
from rnaduck.reads.bgzf import LARGEST_BLOCK, DamagedFileError, PastLimitError
from rnaduck.reads.blast import is_blast, write_as_sam
from rnaduck.reads.header import BAM_MAGIC

STANDARD_INPUT = "-"

_GZIP_MAGIC = b"\x1f\x8b"
_PIPE_SIZE = 1 << 20
_FIRST_LINE = 4096
# In this process pysam would deadlock on its own pipe. It captures htslib's messages, which tell of truncated input.
_CONVERTER = """
import sys
from pysam.libcutils import _pysam_dispatch as run
status, messages, _ = run("samtools", "view", sys.argv[1:], catch_stdout=False)
sys.stderr.write(messages if isinstance(messages, str) else messages.decode(errors="replace"))
sys.exit(status)
"""


class _MissingReferenceError(Exception):
    pass


class Source:
    """The bytes of one input, counted and checksummed as they are read."""

    def __init__(self, file: io.BufferedIOBase, on_progress: Callable[[int], object], checksum: bool) -> None:
        self.head = file.read(LARGEST_BLOCK)
        self.size = 0
        self.crc32: int | None = 0 if checksum else None
        self.last_byte = b""
        self._unread = self.head
        self._file = file
        self._on_progress = on_progress

    def read_into(self, target: memoryview) -> int:
        if self._unread:
            received = min(len(target), len(self._unread))
            target[:received], self._unread = self._unread[:received], self._unread[received:]
        else:
            received = self._file.readinto(target)
        if self.crc32 is not None:
            self.crc32 = deflate.crc32(target[:received], self.crc32)
        self.size += received
        self.last_byte = bytes(target[received - 1 : received]) if received else self.last_byte
        self._on_progress(received)
        return received


@contextlib.contextmanager
def open_alignments(
    path: Path,
    on_progress: Callable[[int], object],
    *,
    checksum: bool,
    fasta: Path | None,
    needs_bases: bool,
    needs_lengths: bool,
) -> Iterator[tuple[Source, Callable[[memoryview], int]]]:
    """The input, and a function that reads it as BAM. Any damage met inside the block is reported by its name."""
    try:
        with contextlib.ExitStack() as stack:
            try:
                file = sys.stdin.buffer if str(path) == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            except OSError as error:
                raise RnaduckError(f"Cannot open {path}: {error.strerror}.") from None
            source = Source(file, on_progress, checksum)  # type: ignore[arg-type]
            start = _inflated_start(source.head)
            if source.head.startswith(_GZIP_MAGIC) and BAM_MAGIC.startswith(start[: len(BAM_MAGIC)]):
                yield source, source.read_into
                return
            if is_blast(start):
                sam = stack.enter_context(tempfile.TemporaryFile())
                write_as_sam(source.read_into, source.head.startswith(_GZIP_MAGIC), sam)
                _require_line_break(source)
                sam.seek(0)
                yield source, stack.enter_context(_converted(Source(sam, lambda _: None, checksum=False), []))
                return
            options = []
            if source.head.startswith(cram.MAGIC):
                if needs_bases and not fasta:
                    raise RnaduckError(f"{path} is CRAM, which keeps its bases in the reference. Give it with --fasta.")
                options = (
                    ["-T", str(fasta.absolute())] if fasta else cram.options_without_reference(path, needs_lengths)
                )
            yield source, stack.enter_context(_converted(source, options))
    except _MissingReferenceError as cause:
        raise RnaduckError(
            f"{path} cannot be decoded without the genome that it was written with ({cause}). "
            "Give that to `load` as --fasta, or convert the file to BAM."
        ) from None
    except DamagedFileError as damage:
        raise RnaduckError(f"{path} cannot be read as alignments: {damage}. Copy it or make it again.") from None
    except PastLimitError as excess:
        raise RnaduckError(f"{path} has {excess}.") from None


def _inflated_start(head: bytes) -> bytes:
    """Gzip that cannot be inflated gives nothing, and so passes for BAM, whose reader says what is wrong with it."""
    if not head:
        raise DamagedFileError("it is empty")
    if not head.startswith(_GZIP_MAGIC):
        return head
    try:
        return zlib.decompressobj(wbits=31).decompress(head, _FIRST_LINE)
    except zlib.error:
        return b""


def _require_line_break(source: Source) -> None:
    if source.last_byte != b"\n" and not source.head.startswith((_GZIP_MAGIC, cram.MAGIC)):
        raise DamagedFileError("its last line has no line break, so it may be truncated")


@contextlib.contextmanager
def _converted(source: Source, options: list[str]) -> Iterator[Callable[[memoryview], int]]:
    # htslib looks for references by checksum wherever these point, which may be on the network.
    environment = os.environ | {"REF_PATH": os.devnull, "REF_CACHE": os.devnull}
    command = [sys.executable, "-P", "-c", _CONVERTER, "-u", "--no-PG", *options, "-"]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as messages,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=messages, env=environment, bufsize=0) as child,
    ):
        assert isinstance(child.stdin, io.FileIO) and isinstance(child.stdout, io.FileIO)
        to_child, from_child = child.stdin, child.stdout
        for end in (to_child, from_child):
            with contextlib.suppress(AttributeError, OSError):  # Only Linux has this, and it is only faster.
                fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        feeder = _Feeder(source, to_child)
        feeder.start()

        def read_into(target: memoryview) -> int:
            if received := from_child.readinto(target):
                return received
            failed = child.wait() != 0
            messages.seek(0)
            said = messages.read().decode(errors="replace").strip()
            if feeder.failure:
                raise feeder.failure
            if failed and source.head.startswith(cram.MAGIC) and "reference" in said:
                raise _MissingReferenceError(_explain(said, source.head))
            if failed or "EOF marker is absent" in said:
                raise DamagedFileError(_explain(said, source.head))
            if unknown := re.search(r"unrecognized reference name (.*); treated as unmapped", said):
                raise DamagedFileError(f"it has records on {unknown[1]}, which its header does not list")
            _require_line_break(source)
            return 0

        try:
            yield read_into
        finally:
            child.kill()


def _explain(said: str, head: bytes) -> str:
    cause = "; ".join(dict.fromkeys(line.split("] ", 1)[-1].rstrip(".") for line in said.splitlines()[-4:]))
    if not head.startswith((b"@", _GZIP_MAGIC, cram.MAGIC)):
        return f"it is not BAM or CRAM, and has no SAM header, which `samtools view -h` would keep ({cause})"
    return cause or "it is not SAM, BAM or CRAM"


class _Feeder(threading.Thread):
    def __init__(self, source: Source, pipe: io.FileIO) -> None:
        super().__init__(daemon=True)
        self.failure: OSError | None = None
        self._source, self._pipe = source, pipe

    def run(self) -> None:
        buffer = memoryview(bytearray(_PIPE_SIZE))
        try:
            while unsent := buffer[: self._source.read_into(buffer)]:
                while unsent:
                    unsent = unsent[self._pipe.write(unsent) :]
        except (BrokenPipeError, ValueError):
            pass  # The child has stopped, or the files were closed; the reader tells why.
        except OSError as failure:
            self.failure = failure
        finally:
            self._pipe.close()
