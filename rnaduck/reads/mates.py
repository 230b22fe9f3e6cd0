"""From records to placements: joins each record to its mate, in any sort order.

Two records are mates when their names agree, one is read 1 and the other read 2, each names the other's position, and
their HI tags agree. Where that leaves a choice, records that also agree in TLEN and in being secondary go together.
"""

from typing import NamedTuple

import numpy as np

from rnaduck.reads import rows as r
from rnaduck.reads.rows import Longs, Rows, Scratch
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, copy_bytes, load_i32, load_i64, load_u16, mix, prefetch, store_32, store_64

_ALONE = 0  # the key of a record that can have no mate
# A slot of the table holds the top of a key, and below it the record's place in the pool, counted in words.
_PLACE_BITS = 28
_PLACE = (1 << _PLACE_BITS) - 1


class KeyedRecords(NamedTuple):
    records: Rows
    keys: Longs  # equal for two mates but for the last bit


def key_records(records: Rows, scratch: Scratch, *, strict: bool = True) -> KeyedRecords:
    keys = scratch.longs("mate keys", records.n)
    _make_keys(records.data, strict, keys)
    return KeyedRecords(records, keys)


def unpaired(records: Rows) -> KeyedRecords:
    """Records that are each to be a placement of their own."""
    return KeyedRecords(records, np.full(records.n, _ALONE, np.int64))


class MateFinder:
    """Holds records until their mates come."""

    def __init__(self) -> None:
        self._pool = np.empty(0, np.uint8)  # each waiting record's key and row; the key is erased when the mate comes
        self._pool_used = 0
        self._table = np.zeros(1, np.int64)
        self._waiting = 0
        self.waiting_size = 0
        # Pairs named "x.1" and "x.2" add one, and those with these endings in any other way take one away.
        self.named_apart = 0

    def pair(self, keyed: KeyedRecords, scratch: Scratch, purpose: str = "placements") -> Rows:
        """The placements that these records complete."""
        records = keyed.records
        self._make_room(records)
        placements = scratch.bytes(purpose, len(records.data) + self.waiting_size)
        count, size, self._pool_used, more_waiting, more_size, named_apart = _pair(
            records.data, keyed.keys, self._table, self._pool, self._pool_used, placements
        )
        self._waiting += more_waiting
        self.waiting_size += more_size
        self.named_apart += named_apart
        return Rows(placements[:size], count)

    def give_up(self) -> Rows:
        """Hand back the records that still wait, in the order in which they came."""
        keyed = self._take_waiting()
        self._table[:] = 0
        return keyed.records

    def _take_waiting(self) -> KeyedRecords:
        keyed = KeyedRecords(Rows(np.empty(self.waiting_size, np.uint8), self._waiting), np.empty(self._waiting, "i8"))
        _gather_waiting(self._pool[: self._pool_used], keyed.records.data, keyed.keys)
        self._pool_used = self._waiting = self.waiting_size = 0
        return keyed

    def _make_room(self, records: Rows) -> None:
        """When the pool or the table could overflow, start anew with a size that suits what still waits."""
        entries, needed = self._waiting + records.n, len(records.data) + 8 * records.n
        if self._pool_used + needed <= len(self._pool) and 2 * entries < len(self._table):
            return
        pool_size = 3 * (self.waiting_size + 8 * self._waiting + needed)
        waiting = self._take_waiting()
        if not pool_size <= len(self._pool) <= 4 * pool_size:
            self._pool = np.empty(min(pool_size + pool_size // 2, 4 * _PLACE), np.uint8)
        self._table = np.zeros(r.table_slots(entries + entries // 4), np.int64)
        self.pair(waiting, Scratch())


def pair_last(records: Rows, scratch: Scratch) -> tuple[Rows, int]:
    """All placements of records that no further mate will join, and their tally of `named_apart`."""
    finder = MateFinder()
    parts = []
    for strict in (True, False):
        parts.append(finder.pair(key_records(records, scratch, strict=strict), scratch, f"placements {strict}"))
        records = finder.give_up()
    parts.append(finder.pair(unpaired(records), scratch))
    placements = Rows(np.concatenate([part.data for part in parts]), sum(part.n for part in parts))
    return placements, finder.named_apart


@kernel_in_place
def _make_keys(rows: Bytes, strict: bool, keys: Longs) -> None:
    row = 0
    for record in range(len(keys)):
        flag = load_u16(rows, row + r.HEAD + r.FLAG)
        is_read_2 = flag // r.READ_2 & 1
        key = _ALONE
        if flag & r.PAIRED and not flag & r.SUPPLEMENTARY and flag // r.READ_1 & 1 != is_read_2:
            own = load_i64(rows, row + r.HEAD + r.CONTIG)
            other = load_i32(rows, row + r.MATE_START) << 32 | load_i32(rows, row + r.MATE_CONTIG) & 0xFFFFFFFF
            key = load_i64(rows, row + r.NAME) | r.NAME_SUFFIX
            if not flag & (r.UNMAPPED | r.MATE_UNMAPPED):
                swap = (own ^ other) * is_read_2
                key = mix(mix(mix(key, own ^ swap), other ^ swap), load_i32(rows, row + r.HIT_INDEX))
                if strict:
                    key = mix(key, abs(load_i32(rows, row + r.TEMPLATE_LENGTH)) << 16 | flag & r.SECONDARY)
            elif not flag & r.UNMAPPED:
                # Aligners disagree on the position and HI of an unmapped mate, so only the mapped one's place counts.
                key = mix(key, own)
            elif not flag & r.MATE_UNMAPPED:
                key = mix(key, other)
            key = key & ~1 | 2 | is_read_2
        keys[record] = key
        row += load_i32(rows, row + r.SIZE)


@helper
def _remove(table: Longs, slot: int) -> None:
    """Later entries move back into the gap, which keeps those with equal keys in the order in which they came."""
    mask = len(table) - 1
    later = (slot + 1) & mask
    while table[later]:
        if (later - (table[later] >> _PLACE_BITS)) & mask >= (later - slot) & mask:
            table[slot] = table[later]
            slot = later
        later = (later + 1) & mask
    table[slot] = 0


@helper
def _join(first_rows: Bytes, first: int, second_rows: Bytes, second: int, placements: Bytes, at: int) -> int:
    first_size, second_size = load_i32(first_rows, first + r.SIZE), load_i32(second_rows, second + r.SIZE) - r.HEAD
    copy_bytes(placements, at, first_rows, first, first_size)
    copy_bytes(placements, at + first_size, second_rows, second + r.HEAD, second_size)
    store_32(placements, at + r.SIZE, first_size + second_size)
    store_32(placements, at + r.FOUND, 0)
    store_32(placements, at + r.SECOND, first_size)
    return first_size + second_size


@kernel_in_place
def _pair(
    rows: Bytes, keys: Longs, table: Longs, pool: Bytes, pool_used: int, placements: Bytes
) -> tuple[int, int, int, int, int, int]:
    mask = len(table) - 1
    row = count = filled = more_waiting = more_size = named_apart = 0
    for record in range(len(keys)):
        prefetch(table, keys[min(record + r.LOOK_AHEAD, len(keys) - 1)] >> _PLACE_BITS & mask)
        key, size = keys[record], load_i32(rows, row + r.SIZE)
        if key == _ALONE:
            copy_bytes(placements, filled, rows, row, size)
            store_32(placements, filled + r.FOUND, 0)
            store_32(placements, filled + r.SECOND, 0)
            filled += size
            count += 1
            row += size
            continue
        slot = key >> _PLACE_BITS & mask
        while table[slot] and (
            (table[slot] ^ key) >> _PLACE_BITS or load_i64(pool, 4 * (table[slot] & _PLACE) - 8) != key ^ 1
        ):
            slot = (slot + 1) & mask
        if table[slot]:
            mate = 4 * (table[slot] & _PLACE)
            _remove(table, slot)
            store_64(pool, mate - 8, _ALONE)
            flag = load_u16(rows, row + r.HEAD + r.FLAG)
            half_mapped = bool(flag & r.UNMAPPED) != bool(flag & r.MATE_UNMAPPED)
            if flag & (r.UNMAPPED if half_mapped else r.READ_2):
                filled += _join(pool, mate, rows, row, placements, filled)
            else:
                filled += _join(rows, row, pool, mate, placements, filled)
            suffix = load_i64(rows, row + r.NAME) & r.NAME_SUFFIX
            if suffix:
                mate_suffix = load_i64(pool, mate + r.NAME) & r.NAME_SUFFIX
                named_apart += 1 if suffix == 1 + (key & 1) and mate_suffix == 3 - suffix else -1
            count += 1
            more_waiting -= 1
            more_size -= load_i32(pool, mate + r.SIZE)
        else:
            store_64(pool, pool_used, key)
            copy_bytes(pool, pool_used + 8, rows, row, size)
            table[slot] = key & ~_PLACE | (pool_used + 8) >> 2
            pool_used += 8 + size
            more_waiting += 1
            more_size += size
        row += size
    return count, filled, pool_used, more_waiting, more_size, named_apart


@kernel_in_place
def _gather_waiting(pool: Bytes, rows: Bytes, keys: Longs) -> None:
    at = row = record = 0
    while at < len(pool):
        key, size = load_i64(pool, at), load_i32(pool, at + 8 + r.SIZE)
        if key != _ALONE:
            copy_bytes(rows, row, pool, at + 8, size)
            keys[record] = key
            row += size
            record += 1
        at += 8 + size
