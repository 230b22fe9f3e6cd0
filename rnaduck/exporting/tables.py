"""Rows, in whichever of the formats for tables was asked for."""

from pathlib import Path

import duckdb
import pyarrow as pa

from rnaduck.database import quote_name
from rnaduck.errors import RnaduckError
from rnaduck.exporting.job import Job, Samples

TABLE_FORMATS = ("tsv", "csv", "parquet", "xlsx")
ROWS_PER_BATCH = 250_000

_NESTED = ("list", "array", "map", "struct", "union")
_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint")
_PLAIN_TYPES = (*_INTEGERS, "boolean", "float", "double", "varchar")


def write_rows(job: Job, rows: duckdb.DuckDBPyRelation, samples: Samples = ()) -> None:
    table_format = job.choose_format(*TABLE_FORMATS)
    draft = job.draft()
    rows = of_samples(job, rows, samples)
    reader = (rows if table_format == "parquet" else flattened(rows)).to_arrow_reader(ROWS_PER_BATCH)
    write_batches(job, reader, table_format, draft)


def write_batches(job: Job, batches: pa.RecordBatchReader, table_format: str, path: Path) -> None:
    if table_format == "parquet":
        import pyarrow.parquet

        with pyarrow.parquet.ParquetWriter(path, batches.schema, compression="zstd") as file:
            for batch in batches:
                file.write_batch(batch)
    elif table_format == "xlsx":
        from rnaduck.exporting.xlsx import write_xlsx

        write_xlsx(batches, path, job.what)
    else:
        from rnaduck.exporting.delimited import write_delimited

        separator, verbatim = "," if table_format == "csv" else "\t", job.verbatim or job.output is None
        write_delimited(batches, path, separator, gzipped=job.is_gzipped, verbatim=verbatim)


def of_samples(job: Job, rows: duckdb.DuckDBPyRelation, samples: Samples) -> duckdb.DuckDBPyRelation:
    if not samples:
        return rows
    if "sample_id" not in rows.columns:
        raise RnaduckError(f"--sample needs a column sample_id, which {job.what} does not have.")
    return rows.filter(duckdb.ColumnExpression("sample_id").isin(*map(duckdb.ConstantExpression, job.samples(samples))))


def flattened(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """With numbers, truth values and text alone. Lists and maps become JSON."""

    def flat(place: int, kind: str) -> str:
        if kind in _NESTED:
            return f"to_json(#{place})::VARCHAR"
        if kind in ("hugeint", "uhugeint", "decimal"):
            return f"#{place}::{'DOUBLE' if kind == 'decimal' else 'BIGINT'}"
        return f"#{place}" if kind in _PLAIN_TYPES else f"#{place}::VARCHAR"

    columns = enumerate(zip(rows.columns, rows.types, strict=True), 1)
    return rows.select(", ".join(f"{flat(place, kind.id)} AS {quote_name(name)}" for place, (name, kind) in columns))
