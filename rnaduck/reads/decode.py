"""From inflated bytes to records (SAM specification, section 4.2). No length in the file is trusted."""

from typing import NamedTuple

import numpy as np

from rnaduck.reads import rows as r
from rnaduck.reads.bgzf import LARGEST_BLOCK, Blocks, DamagedFileError, inflate
from rnaduck.reads.rows import Longs, Rows, Scratch
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import (
    Bytes,
    copy_bytes,
    load_i8,
    load_i16,
    load_i32,
    load_i64,
    load_u8,
    load_u16,
    load_u32,
    prefetch,
    store_32,
    store_64,
)

LARGEST_RECORD = 1 << 26
LAST_POSITION = 2**31 - 1

# Offsets in a BAM record, its length included.
_CONTIG, NAME_LENGTH, _MAPQ, OPERATION_COUNT, _FLAG, BASE_COUNT = 4, 12, 13, 16, 18, 20
_START, _MATE_CONTIG, _MATE_START, _TEMPLATE_LENGTH, READ_NAME = 8, 24, 28, 32, 36

_NH, _HI, _AS, _NM, _SA, _CG = (int.from_bytes(tag, "little") for tag in (b"NH", b"HI", b"AS", b"NM", b"SA", b"CG"))
_INT8, _UINT8, _INT16, _UINT16, _INT32, _UINT32, _TEXT, _HEX, _ARRAY = b"cCsSiIZHB"
_DOT, _SLASH, _ZERO = b"./0"
_OPERATION_KINDS = len(r.CIGAR_LETTERS)
_TYPE_WIDTHS = np.zeros(256, np.int64)
_TYPE_WIDTHS[list(b"AcCsSiIfd")] = 1, 1, 1, 2, 2, 4, 4, 4, 8

_BAD_LENGTHS, _BAD_PLACE, _BAD_TAG, _BAD_CIGAR = -1, -2, -3, -4
_FAULTS = {
    _BAD_LENGTHS: "has fields that do not fit in its length",
    _BAD_PLACE: f"lies on a contig that the header lacks, or outside positions 1 to {LAST_POSITION:,}",
    _BAD_TAG: "has a malformed tag",
    _BAD_CIGAR: "has a CIGAR that is invalid or does not fit its sequence",
}
# Free space before a batch's bytes, for the start of a record that the batch before left unfinished.
_HEADROOM = LARGEST_BLOCK


class Frames(NamedTuple):
    data: Bytes
    edges: Longs  # where each whole record starts, and where the last one ends
    records_before: int


def inflate_batch(blocks: Blocks, scratch: Scratch) -> Bytes:
    buffer = scratch.bytes("inflated", _HEADROOM + blocks.inflated_size)
    inflate(blocks, buffer[_HEADROOM:])
    return buffer


class Framer:
    """Finds where records start. They may cross blocks, so batches must come in order."""

    def __init__(self, first_bytes: bytes) -> None:
        self._unfinished = np.frombuffer(first_bytes, np.uint8)
        self.records = 0

    def frame(self, batch: Bytes, scratch: Scratch) -> Frames:
        carried = len(self._unfinished)
        if carried <= _HEADROOM:
            data = batch[_HEADROOM - carried :]
            data[:carried] = self._unfinished
        else:
            data = np.concatenate([self._unfinished, batch[_HEADROOM:]])
        edges = scratch.longs("record edges", len(data) // READ_NAME + 1)
        count, sound = _find_records(data, edges)
        frames = Frames(data, edges[: count + 1], self.records)
        self.records += count
        if not sound:
            limit = f"{LARGEST_RECORD >> 20} MiB"
            raise DamagedFileError(f"record {self.records + 1:,} is too short, or longer than the limit of {limit}")
        self._unfinished = data[edges[count] :].copy()
        return frames

    def check_finished(self) -> None:
        if len(self._unfinished):
            raise DamagedFileError(f"it is truncated, in the middle of record {self.records + 1:,}")


def decode(frames: Frames, contig_count: int, keep_records: bool, scratch: Scratch) -> Rows:
    count = len(frames.edges) - 1
    # A row's CIGAR is no longer than its record, and neither is its copy of the record, but for padding.
    rows = scratch.bytes("records", count * (r.HEAD + r.OPERATIONS + 4) + len(frames.data) * (1 + keep_records))
    decoded, size = _decode(frames.data, frames.edges, contig_count, keep_records, rows)
    if size < 0:
        raise DamagedFileError(f"record {frames.records_before + decoded + 1:,} {_FAULTS[size]}")
    return Rows(rows[:size], count)


@kernel_in_place
def _find_records(data: Bytes, edges: Longs) -> tuple[int, bool]:
    count = start = 0
    edges[0] = 0
    while start + 4 <= len(data):
        size = 4 + load_u32(data, start)
        if size <= READ_NAME or size > LARGEST_RECORD:
            return count, False
        if start + size > len(data):
            break
        # Each length says where the next one is, so the processor cannot run ahead by itself.
        for ahead in range(4096, 4096 + 5 * 64, 64):
            prefetch(data, start + ahead)
        start += size
        count += 1
        edges[count] = start
    return count, True


@helper
def tag_end(data: Bytes, tag: int, stop: int) -> int:
    """Where the tag ends; past `stop` if it is malformed."""
    if tag + 4 > stop:
        return stop + 1
    kind = load_u8(data, tag + 2)
    if kind == _UINT8:  # Nearly all are, and a predicted branch lets the processor run ahead to the next tag.
        return tag + 4
    width: int = _TYPE_WIDTHS[kind]
    if width:
        return tag + 3 + width
    if kind == _TEXT or kind == _HEX:  # noqa: SIM109
        tag += 3
        while tag < stop and load_u8(data, tag):
            tag += 1
        return tag + 1
    if kind == _ARRAY and tag + 8 <= stop:
        width = int(_TYPE_WIDTHS[load_u8(data, tag + 3)])
        if width:
            return tag + 8 + width * load_u32(data, tag + 4)
    return stop + 1


@helper
def _integer(data: Bytes, tag: int) -> int:
    kind = load_u8(data, tag + 2)
    if kind == _UINT8:
        return load_u8(data, tag + 3)
    if kind == _INT8:
        return load_i8(data, tag + 3)
    if kind == _UINT16:
        return load_u16(data, tag + 3)
    if kind == _INT16:
        return load_i16(data, tag + 3)
    if kind == _INT32:
        return load_i32(data, tag + 3)
    if kind == _UINT32:
        return min(load_u32(data, tag + 3), LAST_POSITION)
    return r.ABSENT


@helper
def _hash_name(data: Bytes, start: int, stop: int, flag: int) -> int:
    """Mates may end in /1 and /2, or in .1 and .2. But so may the names of two reads, so the latter is remembered."""
    suffix = 0
    if flag & r.PAIRED and stop - start > 2:
        mark, number = load_u8(data, stop - 2), load_u8(data, stop - 1) - _ZERO
        if (mark == _DOT or mark == _SLASH) and 1 <= number <= 2:  # noqa: SIM109
            suffix = number if mark == _DOT else 0
            stop -= 2
    return r.hash_bytes(data, start, stop) & ~r.NAME_SUFFIX | suffix


@helper
def _decode_record(data: Bytes, at: int, stop: int, contig_count: int, rows: Bytes, row: int) -> int:
    """Returns where the row ends, or a fault."""
    name_length, base_count = load_u8(data, at + NAME_LENGTH), load_u32(data, at + BASE_COUNT)
    cigar, operation_count = at + READ_NAME + name_length, load_u16(data, at + OPERATION_COUNT)
    tag = cigar + 4 * operation_count + (base_count + 1) // 2 + base_count
    if name_length == 0 or tag > stop:
        return _BAD_LENGTHS
    contig, start = load_i32(data, at + _CONTIG), load_i32(data, at + _START)
    if not (-1 <= contig < contig_count and -1 <= load_i32(data, at + _MATE_CONTIG) < contig_count and start >= -1):
        return _BAD_PLACE
    flag = load_u16(data, at + _FLAG) | (r.UNMAPPED if contig < 0 or start < 0 else 0)

    nh = hit_index = score = edits = r.ABSENT
    marks = 0
    while tag < stop:
        end = tag_end(data, tag, stop)
        if end > stop:
            return _BAD_TAG
        name = load_u16(data, tag)
        if name == _NH:
            nh = _integer(data, tag)
        elif name == _HI:
            hit_index = _integer(data, tag)
        elif name == _AS:
            score = _integer(data, tag)
        elif name == _NM:
            edits = _integer(data, tag)
        elif name == _SA:
            marks = r.HAS_SUPPLEMENT
        elif name == _CG and load_u8(data, tag + 2) == _ARRAY and _TYPE_WIDTHS[load_u8(data, tag + 3)] == 4:
            # A CIGAR too long for its field stands here, behind one that clips the whole read.
            clips_all = operation_count and load_u32(data, cigar) == base_count << 4 | r.SOFT_CLIP
            if clips_all:
                cigar, operation_count = tag + 8, load_u32(data, tag + 4)
        tag = end

    alignment = row + r.HEAD
    if flag & r.UNMAPPED:
        operation_count = 0
    span = read_length = 0
    for index in range(operation_count):
        operation = load_u32(data, cigar + 4 * index)
        kind, length = operation & 15, operation >> 4
        if kind >= _OPERATION_KINDS:
            return _BAD_CIGAR
        span += length * (r.MOVES_ON_REFERENCE >> kind & 1)
        read_length += length * (r.MOVES_ON_READ >> kind & 1)
        store_32(rows, alignment + r.OPERATIONS + 4 * index, operation)
    if operation_count and base_count and read_length != base_count:
        return _BAD_CIGAR
    if start + max(span, 1) > LAST_POSITION:
        return _BAD_PLACE

    store_64(rows, row + r.NAME, _hash_name(data, at + READ_NAME, at + READ_NAME + name_length - 1, flag))
    store_32(rows, row + r.MATE_CONTIG, load_i32(data, at + _MATE_CONTIG))
    store_32(rows, row + r.MATE_START, load_i32(data, at + _MATE_START))
    store_32(rows, row + r.TEMPLATE_LENGTH, load_i32(data, at + _TEMPLATE_LENGTH))
    store_32(rows, row + r.HIT_INDEX, hit_index)
    store_64(rows, alignment + r.CONTIG, load_i64(data, at + _CONTIG))
    store_32(rows, alignment + r.FLAG, flag | load_u8(data, at + _MAPQ) << 16 | marks << 24)
    store_32(rows, alignment + r.NH, nh)
    store_32(rows, alignment + r.SCORE, score)
    store_32(rows, alignment + r.EDITS, edits)
    store_32(rows, alignment + r.OPERATION_COUNT, operation_count)
    return alignment + r.OPERATIONS + 4 * operation_count


@kernel_in_place
def _decode(data: Bytes, edges: Longs, contig_count: int, keep_records: bool, rows: Bytes) -> tuple[int, int]:
    """Returns how many records were sound, and the size of their rows or the fault of the next."""
    count = len(edges) - 1
    row = 0
    for record in range(count):
        ahead = edges[min(record + r.LOOK_AHEAD, count)]
        prefetch(data, ahead - 32)
        prefetch(data, ahead + 32)
        prefetch(data, ahead + 96)
        start, stop = edges[record], edges[record + 1]
        end = _decode_record(data, start, stop, contig_count, rows, row)
        if end < 0:
            return record, end
        if keep_records:
            padded = (stop - start + 3) // 4 * 4
            store_32(rows, end + padded - 4, 0)
            copy_bytes(rows, end, data, start, stop - start)
            end += padded
        store_32(rows, row + r.SIZE, end - row)
        row = end
    return count, row
