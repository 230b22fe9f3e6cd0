"""A library's pages, each with what the rules have made of its classes. The tallies read these, and hold no rules."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.pages import Page, PageSpool
from rnaduck.reads.rows import Ints, Longs
from rnaduck.reads.temp_space import TempSpace
from rnaduck.udfs.columns import table_from_numpy, to_numpy

NONE = -1


class Assigned(NamedTuple):
    genes: Ints  # for each class, the gene that it counts for, or NONE
    contigs: Ints  # the contig of each mapped mate, or NONE; for both, if the class is not tallied
    flags: Ints  # the flag of each mate
    contig_edges: Longs


class AssignedPages:
    def __init__(self, spool: PageSpool, contig_edges: Longs, space: TempSpace) -> None:
        self._spool, self._contig_edges = spool, contig_edges
        self._sections = BatchFile(space)
        self._first_classes = [0]

    def add_section(self, classes: pa.RecordBatch, tallied: pa.Table) -> None:
        """`tallied` has class_id, gene_key, contig1 and contig2 for some of these placement classes."""
        columns = {name: np.full(len(classes), NONE, np.int32) for name in ("gene_key", "contig1", "contig2")}
        places = to_numpy(tallied["class_id"]) - self._first_classes[-1]
        for name, values in columns.items():
            values[places] = to_numpy(tallied[name], missing=NONE)
        self._sections.write(
            table_from_numpy(**columns, **{name: to_numpy(classes[name]) for name in ("flag1", "flag2")})
        )
        self._first_classes.append(self._first_classes[-1] + len(classes))

    def __iter__(self) -> Iterator[tuple[Page, Assigned]]:
        span = range(0)
        for page in self._spool.pages():
            first, last = np.searchsorted(self._first_classes, [page.class_id.min(), page.class_id.max()], "right")
            if span != (span := range(first - 1, last)):
                assigned = self._gather(span)
            yield page.with_classes_from(self._first_classes[span.start]), assigned

    def _gather(self, span: range) -> Assigned:
        rows = pa.Table.from_batches([self._sections[section] for section in span])
        genes, contigs, flags = (
            np.stack([to_numpy(rows[name]) for name in names], axis=1, dtype=np.int32)
            for names in (["gene_key"], ["contig1", "contig2"], ["flag1", "flag2"])
        )
        return Assigned(genes.ravel(), contigs, flags, self._contig_edges)
