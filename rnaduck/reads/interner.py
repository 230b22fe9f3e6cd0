"""Numbers the distinct rows of a stream, and counts each."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rnaduck.reads import rows as r
from rnaduck.reads.rows import Ints, Longs, Scratch
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, copy_bytes, load_i32, prefetch

_EMPTY = -1
# Bytes of distinct rows, past which a stream goes on in a new interner. A human library usually stays below it.
SECTION_SIZE = 24 << 20


class Descriptions(NamedTuple):
    """Rows of 32-bit words that each begin with their size. Rows with the same 64-bit hash are taken to be equal."""

    data: Bytes
    hashes: Longs


class Interner:
    def __init__(self) -> None:
        self.distinct = 0
        self.size = 0
        self._rows = np.empty(0, np.uint8)
        self._edges = np.zeros(1, np.int64)
        self._counts = np.zeros(0, np.int64)
        self._table = np.full(2, _EMPTY, np.int64)  # hash and id, side by side

    def intern(self, descriptions: Descriptions, scratch: Scratch, purpose: str) -> Ints:
        """The id of each row. Ids count up from 0 in order of first sight."""
        self._make_room(self.distinct + len(descriptions.hashes), self.size + len(descriptions.data))
        ids = scratch.ints(purpose, len(descriptions.hashes))
        self.distinct = _intern(*descriptions, self._table, self._rows, self._edges, self._counts, self.distinct, ids)
        self.size = int(self._edges[self.distinct])
        return ids

    @property
    def counts(self) -> Longs:
        return self._counts[: self.distinct]

    @property
    def words(self) -> Ints:
        return self._rows[: self.size].view(np.int32)

    @property
    def edges(self) -> Longs:
        """Where each row starts in `words`, and where the last one ends."""
        return self._edges[: self.distinct + 1] // 4

    def unpack(self, head_words: int, item_words: int) -> tuple[Ints, Ints, Ints]:
        """For rows that are a head and a list of items: a column for each word of both, and each item's row."""
        edges = self.edges
        heads = edges[:-1] + np.arange(head_words)[:, None]
        in_item = np.ones(len(self.words), np.bool_)
        in_item[heads] = False
        owners = np.repeat(np.arange(self.distinct, dtype=np.int32), (np.diff(edges) - head_words) // item_words)
        return self.words[heads], self.words[in_item].reshape(-1, item_words).T.copy(), owners

    def _make_room(self, entries: int, size: int) -> None:
        if size > len(self._rows):
            self._rows = np.concatenate([self._rows[: self.size], np.empty(size, np.uint8)])
        if entries > len(self._counts):
            slots = r.table_slots(entries)
            more = np.zeros(slots // 2 - len(self._counts), np.int64)
            self._edges, self._counts = np.concatenate([self._edges, more]), np.concatenate([self._counts, more])
            old, self._table = self._table, np.full(2 * slots, _EMPTY, np.int64)
            _rehash(old, self._table)


def intern_in_sections(stream: Iterable[Descriptions]) -> Iterator[Interner]:
    """At least one interner. A row may be in several of them, each with its share of the count."""
    section, scratch = Interner(), Scratch()
    for descriptions in stream:
        if section.size > SECTION_SIZE:
            yield section
            section = Interner()
        section.intern(descriptions, scratch, "ids")
    yield section


@kernel_in_place
def _intern(
    data: Bytes, hashes: Longs, table: Longs, rows: Bytes, edges: Longs, counts: Longs, distinct: int, ids: Ints
) -> int:
    mask = len(table) - 2
    row = 0
    for index in range(len(hashes)):
        prefetch(table, hashes[min(index + r.LOOK_AHEAD, len(hashes) - 1)] & mask)
        size = load_i32(data, row + r.SIZE)
        slot = hashes[index] & mask
        while table[slot] != hashes[index] and table[slot + 1] != _EMPTY:
            slot = (slot + 2) & mask
        if table[slot + 1] == _EMPTY:
            table[slot], table[slot + 1] = hashes[index], distinct
            copy_bytes(rows, edges[distinct], data, row, size)
            edges[distinct + 1] = edges[distinct] + size
            distinct += 1
        ids[index] = table[slot + 1]
        counts[table[slot + 1]] += 1
        row += size
    return distinct


@kernel_in_place
def _rehash(old: Longs, table: Longs) -> None:
    mask = len(table) - 2
    for entry in range(0, len(old), 2):
        if old[entry + 1] != _EMPTY:
            slot = old[entry] & mask
            while table[slot + 1] != _EMPTY:
                slot = (slot + 2) & mask
            table[slot], table[slot + 1] = old[entry], old[entry + 1]
