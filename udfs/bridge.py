"""The Python half of the bridge from array functions to table functions; `_rna_apply.sql` is the other.

A query opens its matrices, fills them batch by batch and computes on them. Each step is an Arrow UDF, and a handle
ties them together.
"""

import contextlib
import importlib
import itertools
import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .columns import from_numpy, from_texts, list_from_numpy, to_numpy
from .errors import InputError
from .experiment import Experiment, Floats, Table
from .matrix import Matrix
from .threads import cancelled

if TYPE_CHECKING:
    from .degradation.runs import Spool


class _Call:
    """One call of a table function, while its rows come in."""

    def __init__(self, session: int, query: int, genes: pa.Array, sample_ids: list[str]) -> None:
        self.session, self.query, self.genes = session, query, genes
        gene_ids = genes.to_pylist()
        self.layers = self.counts, self.offsets, self.measures = [Matrix(gene_ids, sample_ids) for _ in range(3)]
        self.cancelled = threading.Event()
        self._spool: Spool | None = None
        self._lock = threading.Lock()

    def spool(self) -> "Spool":
        from .degradation.runs import Spool  # it loads numba, which most functions do without

        with self._lock:
            self._spool = self._spool or Spool(self.counts.gene_ids, self.counts.sample_ids)
            return self._spool


_calls: dict[int, _Call] = {}
_list_calls: dict[threading.Event, int] = {}  # the session of each
_handles = itertools.count()


def open_matrices(session: pa.Array, query: pa.Array, genes: Any, samples: pa.Array) -> pa.Array:
    """The handle of new, empty matrices."""
    session_id, query_id = session[0].as_py(), query[0].as_py()
    # DuckDB does not say when a query dies, but a connection runs one at a time.
    release(session_id, keep_query=query_id)
    handle = next(_handles)
    gene_ids = genes[0].values if genes[0].is_valid else from_texts([])
    _calls[handle] = _Call(session_id, query_id, gene_ids, samples[0].as_py() or [])
    return from_numpy(np.array([handle]))


def fill(handle: pa.Array, layer: pa.Array, cell: pa.Array, value: pa.Array) -> pa.Array:
    """Store a batch of counts (layer 0), offsets (1) or measures (2). The answer is only there to be counted."""
    call = _find(handle[0].as_py())
    cells, values, layers = to_numpy(cell), to_floats(value), to_numpy(layer)
    lowest, highest = layers.min(), layers.max()
    for number in range(lowest, highest + 1):
        own = slice(None) if lowest == highest else layers == number
        call.layers[number].fill(cells[own], values[own])
    return cell


def spool(handle: pa.Array, gene: pa.Array, sample: pa.Array, start: pa.Array, stops: Any, depths: Any) -> pa.Array:
    """Store a batch of coverage, with a list of runs in each row; `_rna_spooled.sql` is the other half."""
    stops, depths = stops.combine_chunks(), depths.combine_chunks()
    rows = to_numpy(gene), to_numpy(sample), to_floats(start), np.diff(to_numpy(stops.offsets)).astype(np.int64)
    _find(handle[0].as_py()).spool().add(*rows, to_floats(stops.flatten()), to_floats(depths.flatten()))
    return gene


def compute(
    handle: int,
    name: str,
    sheet: str | None,
    details: str,
    warn: Callable[[str], None],
    procedures: Mapping[str, Callable[..., Table]],
) -> pa.Array:
    """Call the named one of `procedures` or `tables/`, free the matrices, and return its table as one value."""
    call = _find(handle)
    token = cancelled.set(call.cancelled)
    try:
        parsed = json.loads(details)
        if spooled := parsed["options"].get("spool"):
            parsed["options"]["spool"] = _find(spooled["handle"]).spool()
            _calls.pop(spooled["handle"], None)
        experiment = _experiment(call, json.loads(sheet or "[]"), parsed, warn)
        # A query cannot leave out a step by what its tables hold, so a step with an obstacle gives no rows.
        if parsed["options"].pop("obstacle", None) is not None:
            return _as_arrow({}, call)
        function = procedures.get(name) or getattr(importlib.import_module(f"{__package__}.tables.{name}"), name)
        return _as_arrow(function(experiment, **parsed["options"]), call)
    except InputError as error:
        # SQL raises it, because DuckDB would wrap an exception's message in words about Python.
        return _as_arrow({}, call, refusal=str(error))
    finally:
        cancelled.reset(token)
        _calls.pop(handle, None)


@contextlib.contextmanager
def cancellable(session: int) -> Iterator[None]:
    """Lets `release` stop a computation that has no matrices."""
    flag = threading.Event()
    _list_calls[flag], token = session, cancelled.set(flag)
    try:
        yield
    finally:
        cancelled.reset(token)
        del _list_calls[flag]


def release(session: int, keep_query: int | None = None) -> None:
    """Free the matrices of a connection's queries, and stop the computations on them."""
    for handle, call in _calls.copy().items():
        if call.session == session and call.query != keep_query:
            call.cancelled.set()
            _calls.pop(handle, None)
    for flag, owner in _list_calls.copy().items():
        if owner == session and keep_query is None:
            flag.set()


def to_floats(column: pa.Array) -> Floats:
    """NULL becomes NaN."""
    return to_numpy(column.fill_null(from_numpy(np.array([np.nan]))[0]) if column.null_count else column)


def from_floats(values: NDArray[Any]) -> pa.Array:
    """NaN becomes NULL."""
    return from_numpy(values.astype(np.float64, copy=False), ~np.isnan(values))


def _find(handle: int) -> _Call:
    if call := _calls.get(handle):
        return call
    raise InterruptedError("The query was cancelled.")


def _experiment(
    call: _Call, rows: list[dict[str, Any]], details: dict[str, Any], warn: Callable[[str], None]
) -> Experiment:
    gene_ids, sample_ids = call.counts.gene_ids, call.counts.sample_ids
    counts = call.counts.as_counts(_stored_samples(details["libraries"], has_genes=bool(gene_ids)))
    columns = {column: [row[column] for row in rows] for column in rows[0] if column.lower() != "sample_id"}
    offsets = call.offsets.as_offsets() if call.offsets.rows or details["offsets"] else None
    if offsets is None and details["offsets"] is None and details["has_lengths"]:
        warn(
            "The study's effective lengths are not used with another source than its counts. "
            "Say offsets := 'length_offsets' to use them, or offsets := false."
        )
    sheet = {"sample_id": sample_ids, **columns}
    settings, measures = details["settings"] or {}, call.measures.as_given()
    return Experiment(counts, gene_ids, sample_ids, sheet, settings, warn, offsets, measures=measures)


def _stored_samples(libraries: list[list[str]] | None, *, has_genes: bool) -> set[str] | None:
    """The samples that have gene counts, if the source is a study's own."""
    if libraries is None:
        return None
    samples = {sample for sample, kind in libraries if kind != "exon counts"}
    if not samples:
        raise InputError(
            "The study has exon counts but no gene counts. Load those with --counts, or test exons with diff_splice()."
        )
    if not has_genes:
        raise InputError("The study has no annotation, so its reads are not counted. Load one with --annotation.")
    return samples


def _as_arrow(table: Table, call: _Call, refusal: str | None = None) -> pa.Array:
    """Maps from the names of columns to their values, so that one UDF serves every function."""

    def as_map(columns: dict[str, pa.Array], kind: pa.DataType) -> pa.Array:
        values = pa.concat_arrays([pa.nulls(0, kind), *(column.cast(kind) for column in columns.values())])
        lists = list_from_numpy(np.array([len(column) for column in columns.values()], np.int32), values)
        return pa.MapArray.from_arrays(from_numpy(np.array([0, len(columns)], np.int32)), from_texts([*columns]), lists)

    texts, numbers = {}, {}
    for name, column in table.items():
        if isinstance(column, np.ndarray):
            numbers[name] = from_floats(column)
        else:
            texts[name] = call.genes if column is call.counts.gene_ids else _from_repeated_texts(column)
    fields = [as_map(texts, pa.large_string()), as_map(numbers, pa.float64()), from_texts([refusal])]
    return pa.StructArray.from_arrays(fields, ["texts", "numbers", "refusal"])


def _from_repeated_texts(texts: Sequence[str | None]) -> pa.Array:
    distinct = dict.fromkeys(texts)
    if len(distinct) == len(texts):
        return from_texts(texts)
    codes = {text: code for code, text in enumerate(distinct)}
    return from_texts(list(codes)).take(from_numpy(np.fromiter(map(codes.__getitem__, texts), np.int32, len(texts))))
