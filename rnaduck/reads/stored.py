"""Stored pages back into placements, so that a new annotation needs no file."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.reads import rows as r
from rnaduck.reads.pages import Page, open_page, shape_of, unpack_mate
from rnaduck.reads.rows import Ints, Rows, Scratch
from rnaduck.udfs.columns import to_numpy
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, load_i32, store_32

# The columns of the old classes: these three for mate 1, the same for mate 2, and `found`.
_FLAG_MAPQ, _NH, _CONTIG, _PER_MATE, _FOUND = 0, 1, 2, 3, 6
_NO_MATE = -1


class StoredPage(NamedTuple):
    placements: pa.RecordBatch
    shapes: pa.RecordBatch
    classes: pa.Table  # those from its lowest class id to its highest


class Stretch(NamedTuple):
    """Some whole reads of a page."""

    stored: StoredPage
    page: Page
    scores: Ints  # AS and NM of each shape
    old_classes: Ints
    new_class_ids: Ints  # of the whole page
    first: int
    stop: int


def stretches(pages: Iterable[StoredPage], length: int) -> Iterator[Stretch]:
    for stored in pages:
        placements, shapes, classes = stored
        page = open_page(placements, shapes).with_classes_from(classes["class_id"][0].as_py())
        old_classes, new_class_ids = _class_columns(classes), np.empty(len(placements), np.int32)
        scores = np.stack([to_numpy(shapes[name], missing=r.ABSENT) for name in ("score", "edits")], axis=1)
        read_ids = to_numpy(placements["read_id"])
        edges = [*np.unique(np.searchsorted(read_ids, read_ids[::length])).tolist(), len(read_ids)]
        for first, stop in itertools.pairwise(edges):
            yield Stretch(stored, page, scores, old_classes, new_class_ids, first, stop)


def _class_columns(classes: pa.Table) -> Ints:
    columns = []
    for mate in "12":
        flag, mapq = (to_numpy(classes[name + mate], missing=_NO_MATE) for name in ("flag", "mapq"))
        nh, contig = to_numpy(classes["nh" + mate], missing=r.ABSENT), to_numpy(classes["contig" + mate], missing=-1)
        columns += [flag | mapq << 16, nh, contig]
    return np.stack([*columns, to_numpy(classes["found"], missing=0)], axis=1)


def unpack(stretch: Stretch, scratch: Scratch) -> Rows:
    page, count, part = stretch.page, stretch.stop - stretch.first, slice(stretch.first, stretch.stop)
    sizes = np.diff(page.operation_edges)
    operations = sum(int(sizes[shape[part] - page.first_shape].sum()) for shape in (page.shape1, page.shape2))
    rows = scratch.bytes("placements", count * (r.HEAD + 2 * r.OPERATIONS) + 4 * operations)
    read_ids = to_numpy(stretch.stored.placements["read_id"])
    size = _unpack(page, read_ids, stretch.first, stretch.stop, stretch.old_classes, stretch.scores, rows)
    return Rows(rows[:size], count)


@kernel_in_place
def _unpack(page: Page, read_ids: Ints, first: int, stop: int, classes: Ints, scores: Ints, rows: Bytes) -> int:
    row = 0
    for placement in range(first, stop):
        class_id, intron = page.class_id[placement], page.intron_edges[placement]
        same_read = r.SAME_READ if placement > first and read_ids[placement] == read_ids[placement - 1] else 0
        store_32(rows, row + r.MATE_CONTIG, classes[class_id, _PER_MATE + _CONTIG])
        store_32(rows, row + r.TEMPLATE_LENGTH, 0)
        store_32(rows, row + r.FOUND, classes[class_id, _FOUND])
        at = row + r.HEAD
        for mate in range(1 + (classes[class_id, _PER_MATE + _FLAG_MAPQ] != _NO_MATE)):
            flag_mapq = classes[class_id, _PER_MATE * mate + _FLAG_MAPQ]
            shape = shape_of(page, placement, mate)
            store_32(rows, row + r.SECOND, mate * (at - row))
            store_32(rows, at + r.CONTIG, classes[class_id, _PER_MATE * mate + _CONTIG])
            store_32(rows, at + r.FLAG, flag_mapq | same_read << 24)
            store_32(rows, at + r.NH, classes[class_id, _PER_MATE * mate + _NH])
            store_32(rows, at + r.SCORE, scores[shape, 0])
            store_32(rows, at + r.EDITS, scores[shape, 1])
            store_32(rows, at + r.OPERATION_COUNT, 0)
            if not flag_mapq & r.UNMAPPED:
                intron = unpack_mate(page, placement, mate, intron, rows, at)
            at += r.OPERATIONS + 4 * load_i32(rows, at + r.OPERATION_COUNT)
        store_32(rows, row + r.SIZE, at - row)
        row = at
    return row
