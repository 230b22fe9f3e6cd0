"""Wide matrices: a row for each gene or exon, and a column for each sample."""

import itertools
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rnaduck.database import quote_name
from rnaduck.errors import RnaduckError
from rnaduck.exporting.job import Job, Samples
from rnaduck.exporting.tables import ROWS_PER_BATCH, TABLE_FORMATS, flattened, of_samples, write_batches, write_rows
from rnaduck.udfs.errors import listing

_CELLS_PER_BATCH = 2_000_000


class Matrix(NamedTuple):
    keys: pa.Table  # gene_id, and exon_id if there is one
    samples: list[str]
    values: NDArray[np.float64]  # samples by keys; NaN is NULL
    value_type: pa.DataType


def write_counts(job: Job, sample: Samples = (), gene_names: bool = False, long: bool = False) -> None:
    _write(job, job.connection.sql("FROM main.counts"), "count", sample, gene_names, long)


def write_anndata(job: Job, sample: Samples = ()) -> None:
    job.asked_format = job.choose_format("h5ad")
    write_counts(job, sample)


def write_expression(job: Job, sample: Samples = (), gene_names: bool = False, long: bool = False) -> None:
    lengths = "SELECT 1 FROM _rna.genes WHERE length > 0 UNION ALL SELECT 1 FROM _rna.effective_lengths LIMIT 1"
    if job.kind != "cpm" and not job.connection.execute(lengths).fetchall():
        raise RnaduckError(f"{job.kind} needs the genes' lengths. Load them with --annotation or --lengths.")
    rows = job.connection.sql(f"SELECT sample_id, gene_id, {job.kind} FROM main.expression")
    _write(job, rows, job.kind, sample, gene_names, long)


def write_normalized(
    job: Job,
    sample: Samples = (),
    gene_names: bool = False,
    long: bool = False,
    method: str = "tmm",
    log_cpm: bool = False,
) -> None:
    rows = job.connection.sql("FROM normalized(method := ?, log_cpm := ?)", params=[method, log_cpm])
    _write(job, rows, "value", sample, gene_names, long)


def _write(
    job: Job, rows: duckdb.DuckDBPyRelation, column: str, samples: Samples, gene_names: bool, long: bool
) -> None:
    if long and gene_names:
        raise RnaduckError("--gene-names is for a matrix. Drop --long, or join genes in a query.")
    if long:
        write_rows(job, rows, samples)
    else:
        write_matrix(job, rows, column, samples, gene_names)


def write_matrix(job: Job, rows: duckdb.DuckDBPyRelation, column: str, samples: Samples, gene_names: bool) -> None:
    matrix_format = job.choose_format(*TABLE_FORMATS, "h5ad")
    draft = job.draft()
    order = job.samples(samples)
    cells = _fetch_cells(job, of_samples(job, rows, samples), column)
    found = set(cells["sample_id"].unique().to_pylist())
    if samples and (lacking := [name for name in order if name not in found]):
        raise RnaduckError(f"{job.what} has no values for {listing(lacking)}. Fits leave out the excluded samples.")
    if not found:
        raise RnaduckError(f"{job.what} has no rows, so there is no matrix to write.")
    matrix = _spread(job, cells, order)
    del cells
    if matrix_format == "h5ad":
        from rnaduck.exporting.h5ad import write_h5ad

        write_h5ad(job.connection, matrix, draft)
        return
    keys = matrix.keys
    if gene_names:
        genes = job.connection.sql("SELECT gene_id, gene_name FROM _rna.genes").to_arrow_table()
        keys = keys.add_column(1, "gene_name", genes["gene_name"].take(pc.index_in(keys["gene_id"], genes["gene_id"])))
    if clashes := set(keys.column_names) & set(matrix.samples):
        raise RnaduckError(f"The sample {listing(clashes)} has the name of a matrix's own column. Export with --long.")
    columns = [pa.array(values, from_pandas=True).cast(matrix.value_type) for values in matrix.values]
    table = pa.table([*keys.columns, *columns], [*keys.column_names, *matrix.samples])
    batch_rows = ROWS_PER_BATCH if matrix_format == "parquet" else max(_CELLS_PER_BATCH // table.num_columns, 1)
    write_batches(job, table.to_reader(batch_rows), matrix_format, draft)


def _spread(job: Job, cells: pa.Table, sample_order: list[str]) -> Matrix:
    """DuckDB's PIVOT would run the query twice, and rename samples that differ only in letter case."""
    samples, sample_of_cell = _in_order(cells["sample_id"], pa.array(sample_order, pa.string()))
    gene_order = job.connection.sql("SELECT gene_id FROM _rna.genes ORDER BY gene_key").to_arrow_table()[0]
    genes, key_of_cell = _in_order(cells["gene_id"], gene_order)
    keys = pa.table({"gene_id": genes})
    if "exon_id" in cells.column_names:
        exons, exon_of_cell = _in_order(cells["exon_id"], pa.array([], pa.string()))
        pairs, key_of_cell = np.unique(key_of_cell * len(exons) + exon_of_cell, return_inverse=True)
        keys = pa.table({"gene_id": genes.take(pairs // len(exons)), "exon_id": exons.take(pairs % len(exons))})
    is_filled = np.zeros((len(samples), len(keys)), np.bool_)
    is_filled[sample_of_cell, key_of_cell] = True
    if np.count_nonzero(is_filled) < len(cells):
        raise RnaduckError(f"{job.what} has several rows for one sample and gene. Add them up in a query first.")
    values = np.full(is_filled.shape, np.nan)
    values[sample_of_cell, key_of_cell] = cells["value"].to_numpy()
    return Matrix(keys, samples.to_pylist(), values, cells["value"].type)


def _fetch_cells(job: Job, rows: duckdb.DuckDBPyRelation, column: str) -> pa.Table:
    """The ids are encoded batch by batch, as their text would take several times the matrix's memory."""
    if lacking := [name for name in ("sample_id", "gene_id", column) if name not in rows.columns]:
        raise RnaduckError(f"A matrix needs {listing(lacking)}, but {job.what} has {listing(rows.columns, 30)}.")
    ids = [name for name in ("sample_id", "gene_id", "exon_id") if name in rows.columns]
    selected = [*(f"{name}::VARCHAR AS {name}" for name in ids), f"{quote_name(column)} AS value"]
    reader = flattened(rows.select(", ".join(selected))).to_arrow_reader(_CELLS_PER_BATCH)
    value_type = reader.schema.field("value").type
    if not (pa.types.is_integer(value_type) or pa.types.is_floating(value_type)):
        raise RnaduckError(f"A matrix holds numbers, but {column} does not. Name another column with --wide.")
    batches = [
        pa.record_batch([*(batch[name].dictionary_encode() for name in ids), batch["value"]], [*ids, "value"])
        for batch in itertools.chain(reader, [pa.RecordBatch.from_pylist([], reader.schema)])
    ]
    cells = pa.Table.from_batches(batches).unify_dictionaries()
    if lacking := [name for name in ids if cells[name].null_count]:
        raise RnaduckError(f"Some rows of {job.what} have no {lacking[0]}, and so no place in a matrix.")
    return cells


def _in_order(ids: pa.ChunkedArray, order: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """The distinct ids in the given order, then any others alphabetically; and each cell's place among them."""
    distinct = ids.chunk(0).dictionary
    ranks = pa.table({"rank": pc.index_in(distinct, order), "id": distinct})
    ordered = pc.sort_indices(ranks, [("rank", "ascending"), ("id", "ascending")]).to_numpy()
    return distinct.take(ordered), np.argsort(ordered)[np.concatenate([chunk.indices for chunk in ids.chunks])]
