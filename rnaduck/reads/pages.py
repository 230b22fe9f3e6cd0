"""Mapped placements as narrow columns, a page at a time: the form in which they are spooled and then stored.

A mate is its start, its introns' lengths and a shape: everything else that its class does not hold. Without the
introns, a million reads have only some tens of thousands of shapes, which each page lists for itself.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.reads import rows as r
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.bgzf import PastLimitError
from rnaduck.reads.interner import Descriptions, Interner
from rnaduck.reads.kept import KeptFields
from rnaduck.reads.rows import Ints, Longs, Rows, Scratch
from rnaduck.reads.stages import Backlog
from rnaduck.reads.temp_space import TempSpace
from rnaduck.udfs.columns import batch_of, from_numpy, list_from_numpy, ragged_indices, table_from_numpy, to_numpy
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, copy_bytes, load_i32, load_u8, load_u32, mix, store_32

PAGE_ROWS = 8 * 122_880  # whole row groups of DuckDB
MOST_READS = 2_000_000_000
_PAGE_BYTES = 64 << 20  # of shapes and introns, which long reads reach first

# The words of a shape. After its size it is the end of an alignment, with each intron's number in place of its length.
_SCORE, _EDITS, _OPERATION_COUNT, _OPERATIONS = 1, 2, 3, 4
_FROM_ALIGNMENT = r.SCORE - 4 * _SCORE
_COLUMNS = ("class_id", "start", "mate_offset", "shape1", "shape2", "intron_count", "starts_read")
_CLASS, _START, _MATE_OFFSET, _SHAPE_1, _SHAPE_2, _INTRON_COUNT, _STARTS_READ = range(len(_COLUMNS))


class Packed(NamedTuple):
    columns: Ints  # so far the shape columns point into `shapes`, and the class column into the placements
    introns: Ints
    shapes: Descriptions


class Page(NamedTuple):
    """A page as kernels read it. Positions start at 1, as in the tables."""

    class_id: Ints
    start: Ints
    mate_offset: Ints
    shape1: Ints
    shape2: Ints
    first_shape: int  # the id of the first in `operation_edges`
    intron_edges: Ints
    introns: Ints
    operation_edges: Ints
    operations: np.typing.NDArray[np.uint32]

    def with_classes_from(self, first_class: int) -> "Page":
        """With class ids as places in a list that begins at this class."""
        places = self.class_id - np.int32(first_class) if first_class else self.class_id
        places.flags.writeable = False  # as the other columns are, or each kernel would be compiled twice
        return self._replace(class_id=places)

    def room_for_one(self) -> tuple[Bytes, Longs]:
        """Buffers that hold any mate's alignment, and the blocks of any placement."""
        most_operations = int(np.diff(self.operation_edges).max())
        return np.empty(r.OPERATIONS + 4 * most_operations, np.uint8), np.empty(4 * most_operations + 2, np.int64)


def pack(placements: Rows, scratch: Scratch) -> Packed:
    columns = scratch.ints("page columns", len(_COLUMNS) * placements.n).reshape(len(_COLUMNS), -1)
    introns = scratch.ints("introns", len(placements.data) // 4)
    shapes, hashes = scratch.bytes("shapes", len(placements.data)), scratch.longs("shape hashes", 2 * placements.n)
    count, intron_count, shape_count, size = _pack(placements.data, columns, introns, shapes, hashes)
    return Packed(columns[:, :count], introns[:intron_count], Descriptions(shapes[:size], hashes[:shape_count]))


class _Draft:
    """A page that is being filled."""

    def __init__(self, columns: Ints) -> None:
        self.columns, self.shapes = columns, Interner()
        self.introns: list[Ints] = []
        self.filled = self.intron_count = 0


class PageSpool:
    """Gathers pages in temporary space. Writing them is left to `backlog`."""

    def __init__(self, space: TempSpace, keep: Sequence[str] = ()) -> None:
        self.backlog = Backlog()
        self.kept = KeptFields(keep)
        self.highest_score = r.ABSENT
        self._placements, self._shapes = BatchFile(space), BatchFile(space)
        self._shape_ranges: list[tuple[int, int]] = []
        self._reads_before = self._shapes_before = 0
        self._draft: _Draft | None = None
        self._spare_columns: list[Ints] = []

    def add(self, packed: Packed, class_ids: Ints, scratch: Scratch) -> None:
        count = packed.columns.shape[1]
        if self._draft and self._draft.filled + count > self._draft.columns.shape[1]:
            self._end_page()
        draft = self._draft = self._draft or _Draft(self._columns_for(count))
        shape_ids = draft.shapes.intern(packed.shapes, scratch, "shape ids")
        added = draft.columns[:, draft.filled : draft.filled + count]
        added[:] = packed.columns
        for column, ids in ((_CLASS, class_ids), (_SHAPE_1, shape_ids), (_SHAPE_2, shape_ids)):
            ids.take(packed.columns[column], out=added[column], mode="clip")
        draft.introns.append(packed.introns.copy())
        draft.filled += count
        draft.intron_count += len(packed.introns)
        if draft.shapes.size + 4 * draft.intron_count > _PAGE_BYTES:
            self._end_page()

    def finish(self) -> None:
        self._end_page()
        self.backlog.work_off()
        self._spare_columns.clear()

    def tables(self) -> dict[str, pa.RecordBatchReader]:
        """The tables `pages`, `placements` and `shapes`; none if nothing is mapped."""
        if not self._shape_ranges:
            return {}
        first, last = np.array(self._shape_ranges).T
        pages = table_from_numpy(first_shape=first, last_shape=last).to_reader()
        return {"pages": pages, "placements": self._placements.read(), "shapes": self._shapes.read()}

    def pages(self) -> Iterator[Page]:
        return map(open_page, self._placements, self._shapes)

    def add_page(self, placements: pa.RecordBatch, shapes: pa.RecordBatch) -> None:
        self._placements.write(placements)
        self._shapes.write(shapes)
        self._shape_ranges.append((shapes["shape_id"][0].as_py(), shapes["shape_id"][-1].as_py()))
        self.highest_score = max(self.highest_score, int(to_numpy(shapes["score"], missing=r.ABSENT).max()))

    def _columns_for(self, count: int) -> Ints:
        if self._spare_columns and count <= PAGE_ROWS:
            return self._spare_columns.pop()[:, :PAGE_ROWS]
        return np.empty((len(_COLUMNS), max(count, PAGE_ROWS)), np.int32)

    def _end_page(self) -> None:
        if self._draft and self._draft.filled:
            self.backlog.add(functools.partial(self._write_page, self._draft))
        self._draft = None

    def _write_page(self, draft: _Draft) -> None:
        columns = draft.columns[:, : draft.filled]
        if self._reads_before + draft.filled > MOST_READS:
            raise PastLimitError(f"more than {MOST_READS:,} fragments, which is the limit. Split it")
        read_ids = np.cumsum(columns[_STARTS_READ], out=columns[_STARTS_READ])
        read_ids += self._reads_before
        columns[_SHAPE_1 : _SHAPE_2 + 1] += self._shapes_before
        placements = {
            "read_id": from_numpy(read_ids),
            **{name: from_numpy(columns[at]) for at, name in enumerate(_COLUMNS[:_INTRON_COUNT])},
            "introns": list_from_numpy(columns[_INTRON_COUNT], np.concatenate(draft.introns)),
        }
        self.add_page(batch_of(placements), batch_of(_shape_columns(draft.shapes, self._shapes_before, self.kept)))
        self._reads_before = int(read_ids[-1])
        self._shapes_before += draft.shapes.distinct
        self._spare_columns.append(draft.columns)


def open_page(placements: pa.RecordBatch, shapes: pa.RecordBatch) -> Page:
    introns, operations = placements["introns"], shapes["operations"]
    return Page(
        **{name: to_numpy(placements[name]) for name in _COLUMNS[:_INTRON_COUNT]},
        first_shape=shapes["shape_id"][0].as_py(),
        intron_edges=to_numpy(introns.offsets),
        introns=to_numpy(introns.values),
        operation_edges=to_numpy(operations.offsets),
        operations=to_numpy(operations.values),
    )


def _shape_columns(shapes: Interner, first_id: int, kept: KeptFields) -> dict[str, pa.Array]:
    words, starts = shapes.words, shapes.edges[:-1]
    score, edits, operation_counts = (words[starts + word] for word in (_SCORE, _EDITS, _OPERATION_COUNT))
    records = 4 * (starts + _OPERATIONS + operation_counts)
    return {
        "shape_id": from_numpy(np.arange(first_id, first_id + len(starts), dtype=np.int32)),
        "score": from_numpy(score, valid=score != r.ABSENT),
        "edits": from_numpy(edits, valid=edits != r.ABSENT),
        "operations": list_from_numpy(
            operation_counts, words.view(np.uint32)[ragged_indices(starts + _OPERATIONS, operation_counts)]
        ),
        **(kept.columns(words.view(np.uint8), records) if kept.fields else {}),
    }


@kernel_in_place
def _pack(rows: Bytes, columns: Ints, introns: Ints, shapes: Bytes, hashes: Longs) -> tuple[int, int, int, int]:
    row = count = intron_count = shape_count = filled = 0
    for placement in range(columns.shape[1]):
        mates, row_end = r.mapped_mates(rows, row), row + load_i32(rows, row + r.SIZE)
        introns_before = intron_count
        start = load_i32(rows, row + r.HEAD + r.START)
        for mate in range(mates):
            alignment = r.alignment_of(rows, row, mate)
            followed = mate == 0 and load_i32(rows, row + r.SECOND) != 0
            size = (r.alignment_of(rows, row, 1) if followed else row_end) - alignment - _FROM_ALIGNMENT
            copy_bytes(shapes, filled, rows, alignment + _FROM_ALIGNMENT, size)
            store_32(shapes, filled, size)
            state = r.hash_bytes(rows, alignment + r.SCORE, alignment + r.OPERATIONS)
            operations_end = alignment + r.OPERATIONS + 4 * load_i32(rows, alignment + r.OPERATION_COUNT)
            mate_introns = 0
            for at in range(alignment + r.OPERATIONS, alignment + _FROM_ALIGNMENT + size, 4):
                word = load_u32(rows, at)
                if word & 15 == r.INTRON and at < operations_end:
                    introns[intron_count + mate_introns] = word >> 4
                    mate_introns += 1
                    word = mate_introns << 4 | r.INTRON
                    store_32(shapes, filled + at - alignment - _FROM_ALIGNMENT, word)
                state = mix(state, word)
            hashes[shape_count] = state
            # Without a second mate its columns repeat the first's, which costs no bits.
            columns[_SHAPE_1 + mate, count] = columns[_SHAPE_2, count] = shape_count
            columns[_MATE_OFFSET, count] = load_i32(rows, alignment + r.START) - start
            intron_count += mate_introns
            shape_count += 1
            filled += size
        if mates:
            columns[_CLASS, count], columns[_START, count] = placement, start + 1
            columns[_INTRON_COUNT, count] = intron_count - introns_before
            columns[_STARTS_READ, count] = not load_u8(rows, row + r.HEAD + r.MARKS) & r.SAME_READ
            count += 1
        row = row_end
    return count, intron_count, shape_count, filled


@helper
def shape_of(page: Page, placement: int, mate: int) -> int:
    shape: int = page.shape2[placement] if mate else page.shape1[placement]
    return shape - page.first_shape


@helper
def unpack_mate(page: Page, placement: int, mate: int, intron: int, rows: Bytes, alignment: int) -> int:
    """Writes a mate's start and CIGAR into an alignment. `intron` is its first in the page; returns the next one."""
    shape = shape_of(page, placement, mate)
    first, count = page.operation_edges[shape], page.operation_edges[shape + 1] - page.operation_edges[shape]
    store_32(rows, alignment + r.START, page.start[placement] - 1 + mate * page.mate_offset[placement])
    store_32(rows, alignment + r.OPERATION_COUNT, count)
    for index in range(count):
        operation = int(np.int64(page.operations[first + index]))
        if operation & 15 == r.INTRON:
            operation = int(np.int64(page.introns[intron])) << 4 | r.INTRON
            intron += 1
        store_32(rows, alignment + r.OPERATIONS + 4 * index, operation)
    return intron
