"""BGZF, the blocks of gzip that a BAM file is made of (SAM specification, section 4.1)."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from deflate import _deflate
from llvmlite import binding
from numba import types

from rnaduck.reads.rows import Longs, Scratch
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, load_u16, load_u32

END_MARKER = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
LARGEST_BLOCK = 1 << 16

_MAGIC = 0x04088B1F  # gzip, deflated, with extra fields
_SIZE_FIELD = 0x00024342  # "BC", two bytes long
_FIXED_HEAD = 12
_TRAILER = 8
_INCOMPLETE, _INVALID = 0, -1
# A batch of very compressible blocks ends early, at this many times its compressed size.
_MOST_INFLATION = 8


class DamagedFileError(Exception):
    """The file breaks its format. Whoever opened it adds its name."""


class PastLimitError(Exception):
    """The file is sound, but more than can be read. Whoever opened it adds its name."""


def _libdeflate(name: str, signature: object) -> Callable[..., int]:
    """Kernels call the C library inside the `deflate` package, since its Python functions allocate every block."""
    address = ctypes.cast(getattr(ctypes.CDLL(_deflate.__file__), f"libdeflate_{name}"), ctypes.c_void_p).value
    binding.add_symbol(f"rnaduck_{name}", address)
    function: Callable[..., int] = types.ExternalFunction(f"rnaduck_{name}", signature)
    return function


_word = types.intp
_new_decompressor = _libdeflate("alloc_decompressor", _word())
_free_decompressor = _libdeflate("free_decompressor", types.void(_word))
_decompress = _libdeflate("deflate_decompress", types.int32(_word, _word, _word, _word, _word, _word))
_crc32 = _libdeflate("crc32", types.uint32(types.uint32, _word, _word))


class Blocks(NamedTuple):
    data: Bytes
    edges: Longs  # where each block starts, and where the last one ends
    inflated_size: int
    file_offset: int


class BlockReader:
    """Cuts a stream into batches of whole blocks."""

    def __init__(self, read_into: Callable[[memoryview], int]) -> None:
        self._read_into = read_into
        self._waiting = b""
        self._offset = 0
        self._ends_with_marker = False

    def read(self, size: int, scratch: Scratch) -> Blocks | None:
        """The next blocks, at least one and about `size` bytes of them, or None at the end of a complete file."""
        filled = len(self._waiting)
        data = scratch.bytes("compressed", max(size, filled, LARGEST_BLOCK))
        view = data.data
        view[:filled] = self._waiting
        while filled < len(data) and (received := self._read_into(view[filled:])):
            filled += received
        edges = scratch.longs("block edges", size // 1024 + 2)
        count, inflated_size = _find_blocks(data[:filled], size, edges)
        if count == _INVALID:
            raise DamagedFileError(f"there is no valid block at byte {self._offset}")
        if count == 0:
            if filled:
                raise DamagedFileError("it is truncated, in the middle of a block")
            if not self._ends_with_marker:
                raise DamagedFileError("it is truncated: the end marker is missing")
            return None
        used = int(edges[count])
        blocks = Blocks(data, edges[: count + 1], inflated_size, self._offset)
        self._ends_with_marker = view[int(edges[count - 1]) : used] == END_MARKER
        self._waiting = bytes(view[used:filled])
        self._offset += used
        return blocks


def inflate(blocks: Blocks, target: Bytes) -> None:
    """Inflate into the first `blocks.inflated_size` bytes of `target`, checking each block's length and CRC."""
    done = _inflate(blocks.data, blocks.edges, target)
    if done < len(blocks.edges) - 1:
        offset = blocks.file_offset + blocks.edges[done]
        raise DamagedFileError(f"the block at byte {offset} is corrupt: it does not inflate to its length and checksum")


@helper
def _block_size(data: Bytes, start: int) -> int:
    if start + _FIXED_HEAD > len(data):
        return _INCOMPLETE
    if load_u32(data, start) != _MAGIC:
        return _INVALID
    field = start + _FIXED_HEAD
    fields_end = field + load_u16(data, field - 2)
    if fields_end > len(data):
        return _INCOMPLETE
    while field + 6 <= fields_end:
        if load_u32(data, field) == _SIZE_FIELD:
            size = load_u16(data, field + 4) + 1
            if start + size < fields_end + _TRAILER:
                return _INVALID
            if start + size > len(data):
                return _INCOMPLETE
            return size if load_u32(data, start + size - 4) <= LARGEST_BLOCK else _INVALID
        field += 4 + load_u16(data, field + 2)
    return _INVALID


@kernel_in_place
def _find_blocks(data: Bytes, wanted: int, edges: Longs) -> tuple[int, int]:
    count = stop = inflated_size = 0
    edges[0] = 0
    while stop < wanted and inflated_size < _MOST_INFLATION * wanted and count + 1 < len(edges):
        size = _block_size(data, stop)
        if size == _INVALID and count == 0:
            return _INVALID, 0
        if size <= 0:
            break
        stop += size
        count += 1
        edges[count] = stop
        inflated_size += load_u32(data, stop - 4)
    return count, inflated_size


@kernel_in_place
def _inflate(data: Bytes, edges: Longs, target: Bytes) -> int:
    """Returns how many blocks were sound."""
    decompressor = _new_decompressor()
    source, destination = np.intp(data.ctypes.data), np.intp(target.ctypes.data)
    block = filled = 0
    while decompressor and block + 1 < len(edges):
        start = edges[block] + _FIXED_HEAD + load_u16(data, edges[block] + _FIXED_HEAD - 2)
        stop = edges[block + 1] - _TRAILER
        size = load_u32(data, stop + 4)
        if (
            filled + size > len(target)
            or _decompress(decompressor, source + start, stop - start, destination + filled, size, 0) != 0
            or _crc32(0, destination + filled, size) != load_u32(data, stop)
        ):
            break
        filled += size
        block += 1
    _free_decompressor(decompressor)
    return block
