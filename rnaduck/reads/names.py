"""Brings together the placements of one read.

A primary placement with NH = 1 is a fragment of its own. Only the others are joined by name, once the file has ended.
"""

from rnaduck.reads import rows as r
from rnaduck.reads.rows import Ints, Longs, Rows, Scratch
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, copy_bytes, load_i32, load_i64, load_u8, load_u16, store_8, store_32

_END = -1


def set_aside(placements: Rows, join_labelled: bool, scratch: Scratch) -> tuple[Rows, Rows]:
    """Split placements into those that are settled, and those that must meet the others of their name.

    To be counted, a placement with NH > 1 needs no others. It is set aside only with `join_labelled`.
    """
    settled, named = (scratch.bytes(purpose, len(placements.data)) for purpose in ("settled", "named"))
    count, size, named_size = _set_aside(placements.data, join_labelled, settled, named)
    if count == placements.n:
        return placements, Rows(named[:0], 0)
    return Rows(settled[:size], count), Rows(named[:named_size], placements.n - count)


def join_by_name(placements: Rows, mates_named_apart: bool, scratch: Scratch) -> Rows:
    """The same placements, read by read, with SAME_READ and FOUND filled in."""
    table = scratch.ints("name table", r.table_slots(placements.n))
    table[:] = _END
    joined = scratch.bytes("joined", len(placements.data))
    name_mask = ~r.NAME_SUFFIX if mates_named_apart else ~0
    starts, following = scratch.longs("name rows", placements.n), scratch.ints("name chain", placements.n)
    _join_by_name(placements.data, name_mask, table, starts, following, scratch.ints("firsts", placements.n), joined)
    return Rows(joined, placements.n)


@helper
def _needs_others(rows: Bytes, row: int, join_labelled: bool) -> bool:
    flag = load_u16(rows, row + r.HEAD + r.FLAG)
    if flag & r.UNMAPPED:
        return False
    nh = r.highest_nh(rows, row)
    if nh > 1:
        return join_labelled
    marks = load_u8(rows, row + r.HEAD + r.MARKS)
    second = load_i32(rows, row + r.SECOND)
    if second:
        flag |= load_u16(rows, row + second + r.FLAG)
        marks |= load_u8(rows, row + second + r.MARKS)
    return nh != 1 or flag & (r.SECONDARY | r.SUPPLEMENTARY) != 0 or marks & r.HAS_SUPPLEMENT != 0


@kernel_in_place
def _set_aside(rows: Bytes, join_labelled: bool, settled: Bytes, named: Bytes) -> tuple[int, int, int]:
    """Settled placements are copied a stretch at a time, and not at all if there is no other."""
    row = stretch = count = settled_size = named_size = 0
    while row < len(rows):
        size = load_i32(rows, row + r.SIZE)
        if _needs_others(rows, row, join_labelled):
            copy_bytes(settled, settled_size, rows, stretch, row - stretch)
            copy_bytes(named, named_size, rows, row, size)
            settled_size += row - stretch
            named_size += size
            stretch = row + size
        else:
            count += 1
        row += size
    if named_size:
        copy_bytes(settled, settled_size, rows, stretch, row - stretch)
    return count, settled_size + row - stretch, named_size


@helper
def _is_supplementary(rows: Bytes, row: int) -> bool:
    return load_u16(rows, row + r.HEAD + r.FLAG) & r.SUPPLEMENTARY != 0


@helper
def _placements_found(rows: Bytes, starts: Longs, following: Ints, placement: int) -> int:
    """How often the read's most placed mate is placed, among the placements that NH does not call multi-mapped."""
    of_read_1 = of_read_2 = 0
    while placement != _END:
        row = starts[placement]
        if not _is_supplementary(rows, row) and r.highest_nh(rows, row) <= 1:
            both = r.mapped_mates(rows, row) == 2
            is_read_2 = load_u16(rows, row + r.HEAD + r.FLAG) & (r.PAIRED | r.READ_2) == r.PAIRED | r.READ_2
            of_read_1 += both or not is_read_2
            of_read_2 += both or is_read_2
        placement = following[placement]
    return max(of_read_1, of_read_2)


@kernel_in_place
def _join_by_name(
    rows: Bytes, name_mask: int, table: Ints, starts: Longs, following: Ints, firsts: Ints, joined: Bytes
) -> None:
    mask = len(table) - 1
    row = names = 0
    for placement in range(len(starts)):
        starts[placement], following[placement] = row, _END
        name = load_i64(rows, row + r.NAME) & name_mask
        slot = name >> 2 & mask
        while table[slot] != _END and load_i64(rows, starts[table[slot]] + r.NAME) & name_mask != name:
            slot = (slot + 1) & mask
        if table[slot] == _END:
            firsts[names] = placement
            names += 1
        else:
            following[table[slot]] = placement
        table[slot] = placement
        row += load_i32(rows, row + r.SIZE)

    filled = 0
    for first in firsts[:names]:
        found = _placements_found(rows, starts, following, first)
        # In three turns: placements that are each a fragment, those of the multi-read, then supplementary records.
        name_start = filled
        for turn in range(3):
            continues = turn == 2 and filled > name_start
            placement = first
            while placement != _END:
                row = starts[placement]
                labelled = r.highest_nh(rows, row) > 1
                if turn == (2 if _is_supplementary(rows, row) else 1 if labelled or found > 1 else 0):
                    size = load_i32(rows, row + r.SIZE)
                    copy_bytes(joined, filled, rows, row, size)
                    store_32(joined, filled + r.FOUND, found if found > 1 and not labelled else 0)
                    store_8(joined, filled + r.HEAD + r.MARKS, r.SAME_READ if continues else 0)
                    filled += size
                    continues = turn > 0
                placement = following[placement]
