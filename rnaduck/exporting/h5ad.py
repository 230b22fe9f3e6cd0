"""AnnData: a matrix of samples by genes, with what the study knows of both, and its stored results."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rnaduck.database import Connection
from rnaduck.errors import RnaduckError, warn
from rnaduck.exporting.matrices import Matrix
from rnaduck.exporting.tables import flattened
from rnaduck.extras import import_extra
from rnaduck.results import outdated_by_edit, stored_results
from rnaduck.version import __version__

_RESULTS = ("de_results", "findings")
_SAMPLES = "FROM main.samples"
_GENES = "SELECT * EXCLUDE (attributes) FROM main.genes"


def write_h5ad(connection: Connection, matrix: Matrix, path: Path) -> None:
    anndata = import_extra("anndata", "export", "Writing AnnData")
    genes = matrix.keys["gene_id"].to_pylist()
    obs = _frame(connection, _SAMPLES, "sample_id", matrix.samples)
    var = _frame(connection, _GENES, "gene_id", genes)
    if "exon_id" in matrix.keys.column_names:
        var = var.reset_index().assign(exon_id=matrix.keys["exon_id"].to_pylist())
        var.index = var["gene_id"] + ":" + var["exon_id"]
    is_whole = pa.types.is_integer(matrix.value_type) and not np.isnan(matrix.values).any()
    excluded = [name for (name,) in connection.execute("SELECT sample_id FROM _rna.excluded_samples").fetchall()]
    uns = {"rnaduck_version": __version__, "excluded_samples": np.array(excluded, object)}
    current = [] if outdated_by_edit(connection) else stored_results(connection)
    uns |= {name: _frame(connection, f"FROM main.{name}") for name in _RESULTS if name in current}
    data = anndata.AnnData(matrix.values.astype(np.int64) if is_whole else matrix.values, obs, var, uns)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        try:
            data.write_h5ad(path, compression="gzip", compression_opts=1)
        except RuntimeError as error:  # h5py's, when it cannot close the file
            raise OSError(str(error)) from None


def _frame(connection: Connection, query: str, key: str | None = None, ids: list[str] | None = None) -> Any:
    """With a key, one row for each id. HDF5 has no missing text, so text is stored as categories."""
    import pandas as pd

    table = flattened(connection.sql(query)).to_arrow_table()
    if key:
        table = table.take(pc.index_in(pa.array(ids, pa.string()), table[key])).drop_columns(key)
    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    frame = pd.DataFrame(index=pd.RangeIndex(table.num_rows))
    for name, column in zip(table.column_names, table.columns, strict=True):
        stored_name = name.replace("/", "_")
        if stored_name != name:
            if stored_name in table.column_names:
                raise RnaduckError(f"AnnData takes no / in a column's name. Rename the column '{name}'.")
            warn(f"AnnData takes no / in a column's name, so '{name}' is stored as '{stored_name}'.")
        values = column.to_pandas(types_mapper=nullable.get if column.null_count else None)
        frame[stored_name] = values.astype(object).astype("category") if pa.types.is_string(column.type) else values
    frame.index = pd.Index(ids if key else frame.index.astype(str), dtype=object, name=key)
    return frame
