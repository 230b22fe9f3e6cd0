"""The rows that the stages of the pass hand on: records and placements, of varying length, end to end in a buffer.

A record is a head and one alignment. A placement is a head and one or two alignments, the mapped one or read 1 first.
The constants are byte offsets of 32-bit fields, unless they say otherwise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnaduck.udfs.jit import helper
from rnaduck.udfs.memory import Bytes, load_i32, load_i64, load_u16, mix

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

# The head.
SIZE = 0  # of the whole row; a multiple of 4
NAME = 4  # 64 bits: the hash of the read's name, with the number of a trailing ".1" or ".2" in the last two bits
MATE_CONTIG = 12
TEMPLATE_LENGTH = 16
MATE_START = 20  # records only
HIT_INDEX = 24  # records only
FOUND = 20  # placements only: how many the read has, if the records tell of several and NH does not; else 0
SECOND = 24  # placements only: the offset of the second alignment in the row, or 0
HEAD = 28

# An alignment.
CONTIG = 0
START = 4
FLAG = 8  # 16 bits
MAPQ = 10  # 8 bits
MARKS = 11  # 8 bits
NH = 12
SCORE = 16
EDITS = 20
OPERATION_COUNT = 24
OPERATIONS = 28  # the CIGAR as BAM encodes it; then the whole BAM record, if names, bases or tags are kept

ABSENT = -(2**31)  # in place of a tag that the record lacks
NAME_SUFFIX = 3

# Marks.
HAS_SUPPLEMENT = 1
SAME_READ = 2  # as the placement before this one

# SAM flags.
PAIRED = 0x1
UNMAPPED = 0x4
MATE_UNMAPPED = 0x8
REVERSE = 0x10
READ_1 = 0x40
READ_2 = 0x80
SECONDARY = 0x100
SUPPLEMENTARY = 0x800

# CIGAR operations, and sets of them as bit masks.
CIGAR_LETTERS = "MIDNSHP=X"
INSERTION, INTRON, SOFT_CLIP, HARD_CLIP = (CIGAR_LETTERS.index(letter) for letter in "INSH")
ALIGNS_BASES, MOVES_ON_REFERENCE, MOVES_ON_READ = (
    sum(1 << CIGAR_LETTERS.index(letter) for letter in letters) for letters in ("M=X", "MDN=X", "MIS=X")
)

HASH_SEED = 0x243F6A8885A308D3
LOOK_AHEAD = 8  # rows between asking for a hash table's slot and using it


class Rows(NamedTuple):
    data: Bytes
    n: int


class Scratch:
    """One thread's buffers, reused from batch to batch because fresh memory costs more than filling it."""

    def __init__(self) -> None:
        self._buffers: dict[str, Bytes] = {}

    def bytes(self, purpose: str, size: int) -> Bytes:
        buffer = self._buffers.get(purpose)
        if buffer is None or len(buffer) < size:
            buffer = self._buffers[purpose] = np.empty(size + size // 4, np.uint8)
        return buffer[:size]

    def ints(self, purpose: str, size: int) -> Ints:
        return self.bytes(purpose, 4 * size).view(np.int32)

    def longs(self, purpose: str, size: int) -> Longs:
        return self.bytes(purpose, 8 * size).view(np.int64)


def table_slots(entries: int) -> int:
    """A power of two that leaves a hash table at least half empty."""
    return 2 << entries.bit_length()


@helper
def hash_bytes(data: Bytes, start: int, stop: int) -> int:
    """`stop` must be at least 8: the last word is read backwards from it, so that nothing past it is touched."""
    state = mix(HASH_SEED, stop - start)
    while stop - start > 8:
        state = mix(state, load_i64(data, start))
        start += 8
    if stop > start:
        state = mix(state, load_i64(data, stop - 8) >> (64 - 8 * (stop - start)))
    return mix(state, HASH_SEED)


@helper
def mapped_mates(rows: Bytes, row: int) -> int:
    """How many of a placement's alignments are mapped. They come first."""
    if load_u16(rows, row + HEAD + FLAG) & UNMAPPED:
        return 0
    second = load_i32(rows, row + SECOND)
    return 2 if second and not load_u16(rows, row + second + FLAG) & UNMAPPED else 1


@helper
def alignment_of(rows: Bytes, row: int, mate: int) -> int:
    return row + (load_i32(rows, row + SECOND) if mate else HEAD)


@helper
def highest_nh(rows: Bytes, row: int) -> int:
    nh = load_i32(rows, row + HEAD + NH)
    second = load_i32(rows, row + SECOND)
    return max(nh, load_i32(rows, row + second + NH)) if second else nh
