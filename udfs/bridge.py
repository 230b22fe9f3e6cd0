"""The Python half of the bridge from array functions to table functions; `_rna_apply.sql` is the other.

A query opens a matrix, fills it batch by batch and computes on it. Each step is an Arrow UDF, and a handle ties
them together. Every connection imports this module, so the methods and pyarrow are imported when first called.
"""

import importlib
import itertools
import json
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from .errors import InputError, listing
from .experiment import Experiment, Floats, Table
from .threads import cancelled


class _Matrix:
    """Counts on their way in, sample after sample."""

    def __init__(self, session: int, query: int, gene_ids: list[str], sample_ids: list[str]) -> None:
        self.session, self.query = session, query
        self.gene_ids, self.sample_ids = gene_ids, sample_ids
        self.cells = np.zeros(len(gene_ids) * len(sample_ids))
        self.rows_per_cell = np.zeros(self.cells.size, np.uint8)
        self.lock = threading.Lock()
        self.cancelled = threading.Event()

    def checked_counts(self, rows: int) -> Floats:
        """Genes by samples, once each cell is known to have come from exactly one row."""
        self._check_ids()
        if rows > self.cells.size or self.rows_per_cell.max(initial=0) > 1:
            raise InputError(
                f"The source has duplicate rows for {self._name(self.rows_per_cell.argmax())}. "
                "It needs one row per sample and gene: add them up with GROUP BY, or drop the repeats."
            )
        if rows < self.cells.size:
            present = self.rows_per_cell.reshape(len(self.sample_ids), -1).any(axis=1)
            if not present.all():
                raise InputError(
                    f"These samples of the sheet are missing from the source: "
                    f"{listing(itertools.compress(self.sample_ids, ~present))}. "
                    "Check that both spell the names alike, or leave them out of the sheet."
                )
            raise InputError(
                f"The source is missing {self.cells.size - rows:,} of its {self.cells.size:,} rows, first that of "
                f"{self._name(self.rows_per_cell.argmin())}. It needs one row per sample and gene, zeros too."
            )
        if not (self.cells.min(initial=0) >= 0 and self.cells.max(initial=0) < np.inf):
            cell = np.argmin(np.isfinite(self.cells) & (self.cells >= 0))
            value = "NULL or not a number" if np.isnan(self.cells[cell]) else self.cells[cell]
            raise InputError(f"The count of {self._name(cell)} is {value}. Counts must be finite and not negative.")
        return self.cells.reshape(len(self.sample_ids), len(self.gene_ids)).T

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
        return f"gene '{self.gene_ids[gene]}' in sample '{self.sample_ids[sample]}'"


_matrices: dict[int, _Matrix] = {}
_handles = itertools.count()


def open_matrix(session: Any, query: Any, genes: Any, samples: Any) -> Any:
    """The handle of a new, empty matrix."""
    import pyarrow as pa

    session, query = session[0].as_py(), query[0].as_py()
    # DuckDB does not say when a query dies, but a connection runs one at a time.
    release(session, keep_query=query)
    gene_ids, sample_ids = genes[0].as_py() or [], samples[0].as_py() or []
    handle = next(_handles)
    _matrices[handle] = _Matrix(session, query, gene_ids, sample_ids)
    return pa.array([handle], pa.int64())


def fill_matrix(handle: Any, cell: Any, count: Any) -> Any:
    """Store a batch of counts. The answer is only there to be counted."""
    matrix = _find(handle[0].as_py())
    cells, counts = cell.to_numpy(), count.to_numpy()
    with matrix.lock:
        matrix.cells[cells] = counts
        np.add.at(matrix.rows_per_cell, cells, np.uint8(1))
    return cell


def compute(handle: Any, filled: Any, function: Any, sheet: Any, options: Any, warn: Callable[[str], None]) -> Any:
    """Call the function of that name in `tables/`, free the matrix, and return its table as one value."""
    handle, name = handle[0].as_py(), function[0].as_py()
    matrix = _find(handle)
    token = cancelled.set(matrix.cancelled)
    try:
        counts = matrix.checked_counts(filled[0].as_py())
        rows, call = json.loads(sheet[0].as_py()), json.loads(options[0].as_py())
        columns = {column: [row[column] for row in rows] for column in rows[0] if column.lower() != "sample_id"}
        experiment = Experiment(
            counts,
            matrix.gene_ids,
            matrix.sample_ids,
            {"sample_id": matrix.sample_ids, **columns},
            call["settings"] or {},
            warn,
        )
        module = importlib.import_module(f"{__package__}.tables.{name}")
        return _as_arrow(getattr(module, name)(experiment, **call["options"]))
    except InputError as error:
        # SQL raises it, because DuckDB would wrap an exception's message in words about Python.
        return _as_arrow({}, refusal=str(error))
    finally:
        cancelled.reset(token)
        _matrices.pop(handle, None)


def release(session: int, keep_query: int | None = None) -> None:
    """Free the matrices of a connection's queries, and stop the computations on them."""
    for handle, matrix in _matrices.copy().items():
        if matrix.session == session and matrix.query != keep_query:
            matrix.cancelled.set()
            _matrices.pop(handle, None)


def _find(handle: int) -> _Matrix:
    if matrix := _matrices.get(handle):
        return matrix
    raise InterruptedError("The query was cancelled.")


def _as_arrow(table: Table, refusal: str | None = None) -> Any:
    """Maps from the names of columns to their values, so that one UDF serves every function."""
    import pyarrow as pa

    def as_map(columns: dict[str, Any], kind: Any) -> Any:
        arrays = [pa.array(column, kind, from_pandas=True) for column in columns.values()]
        lists = pa.ListArray.from_arrays(
            np.cumsum([0, *map(len, arrays)]), pa.concat_arrays(arrays or [pa.array([], kind)])
        )
        return pa.MapArray.from_arrays([0, len(columns)], pa.array(list(columns), pa.string()), lists)

    numbers = {name: column for name, column in table.items() if isinstance(column, np.ndarray)}
    texts = {name: column for name, column in table.items() if name not in numbers}
    fields = [as_map(texts, pa.string()), as_map(numbers, pa.float64()), pa.array([refusal], pa.string())]
    return pa.StructArray.from_arrays(fields, ["texts", "numbers", "refusal"])
