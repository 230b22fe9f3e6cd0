"""A matrix of genes by samples that is filled from rows in any order, and then checked."""

import itertools
import threading
from collections import Counter
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, listing
from .experiment import Floats

# Between the ids of a gene and its exon, where the rows are exons. It sorts before any text, so exons stay together.
EXON_SEPARATOR = "\x01"


class Matrix:
    """Cells lie sample after sample. Their memory is taken only once they are written."""

    def __init__(self, gene_ids: list[str], sample_ids: list[str]) -> None:
        self.gene_ids, self.sample_ids = gene_ids, sample_ids
        self.rows = 0
        self._cells = np.zeros(len(gene_ids) * len(sample_ids))
        self._rows_per_cell = np.zeros(self._cells.size, np.uint8)
        self._lock = threading.Lock()

    def fill(self, cells: NDArray[np.int64], values: Floats) -> None:
        with self._lock:
            self._cells[cells] = values
            np.add.at(self._rows_per_cell, cells, np.uint8(1))
            self.rows += cells.size

    def as_counts(self, stored_samples: Collection[str] | None) -> Floats:
        """Each cell must have come from one row, unless these are a study's samples, whose zeros are not stored."""
        self._check_ids()
        if stored_samples is None:
            self._require_one_row_each("The source", ", zeros too.")
        elif self.gene_ids:
            self._require_samples([sample in stored_samples for sample in self.sample_ids], "The source")
        if not (self._cells.min(initial=0) >= 0 and self._cells.max(initial=0) < np.inf):
            cell = np.argmin(np.isfinite(self._cells) & (self._cells >= 0))
            raise InputError(f"The count of {self._describe(cell)}. Counts must be finite and not negative.")
        return self._genes_by_samples()

    def as_offsets(self) -> Floats:
        self._require_one_row_each("The relation of offsets", ". offsets := false fits without any.")
        plausible = np.abs(self._cells) < 50
        if not plausible.all():
            raise InputError(
                f"The log_offset of {self._describe(plausible.argmin())}. Offsets are natural logs between -50 and 50."
            )
        return self._genes_by_samples()

    def as_given(self) -> Floats:
        """With 0 for the cells that had no row."""
        return self._genes_by_samples()

    def _genes_by_samples(self) -> Floats:
        return self._cells.reshape(len(self.sample_ids), len(self.gene_ids)).T

    def _require_one_row_each(self, subject: str, ending: str) -> None:
        size, rows_per_cell = self._cells.size, self._rows_per_cell
        if self.rows > size or rows_per_cell.max(initial=0) > 1:
            raise InputError(
                f"{subject} has duplicate rows for {self._name(rows_per_cell.argmax())}. "
                "It needs one row per sample and gene: combine them with GROUP BY, or drop the repeats."
            )
        if self.rows < size:
            self._require_samples([bool(row.any()) for row in rows_per_cell.reshape(len(self.sample_ids), -1)], subject)
            raise InputError(
                f"{subject} is missing {size - self.rows:,} of its {size:,} rows, first that of "
                f"{self._name(rows_per_cell.argmin())}. It needs one row per sample and gene{ending}"
            )

    def _require_samples(self, present: list[bool], subject: str) -> None:
        if absent := list(itertools.compress(self.sample_ids, np.logical_not(present))):
            raise InputError(
                f"These samples of the sheet are missing from {subject.lower()}: {listing(absent)}. "
                "Check that both spell the names alike, or leave them out of the sheet."
            )

    def _check_ids(self) -> None:
        if not self.sample_ids:
            raise InputError("There are no samples to fit: the sheet is empty, or all of its samples are excluded.")
        if None in self.sample_ids:
            raise InputError("A row of the sheet has no sample_id. Name the sample, or drop the row.")
        if None in self.gene_ids:
            raise InputError("A row of the source has no gene_id. Name the gene, or drop the row.")
        if repeated := [name for name, rows in Counter(self.sample_ids).items() if rows > 1]:
            raise InputError(f"The sheet has duplicate rows for {listing(repeated)}. It needs one row per sample.")

    def _name(self, cell: np.intp) -> str:
        sample, gene = divmod(int(cell), len(self.gene_ids))
        row = self.gene_ids[gene].replace(EXON_SEPARATOR, "', exon '")
        return f"gene '{row}' in sample '{self.sample_ids[sample]}'"

    def _describe(self, cell: np.intp) -> str:
        value = self._cells[cell]
        return f"{self._name(cell)} is {'NULL or not a number' if np.isnan(value) else value}"
