"""The table `samples`, which grows by the rows and columns of each sheet."""

import pyarrow as pa

from rnaduck.catalog import script
from rnaduck.database import Connection, quote_name, registered, rows_of


def stored_sample_ids(connection: Connection) -> set[str]:
    return {sample_id for (sample_id,) in connection.execute("SELECT sample_id FROM samples").fetchall()}


def covariate_changes(connection: Connection, samples: pa.Table) -> list[tuple[str, str, str | None, str]]:
    """For stored samples: each sample and column to which the sheet gives a new value, with the old and the new one."""
    with registered(connection, samples) as sheet:
        query = f"SELECT false AS _rna_new, * FROM samples UNION ALL BY NAME SELECT true AS _rna_new, * FROM {sheet}"
        rows = rows_of(connection, f"SELECT _rna_new, COLUMNS(* EXCLUDE _rna_new)::VARCHAR FROM ({query})")
    stored = {row["sample_id"]: row for row in rows if not row["_rna_new"]}
    return [
        (row["sample_id"], column, stored[row["sample_id"]][column], value)
        for row in rows
        if row.pop("_rna_new") and row["sample_id"] in stored
        for column, value in row.items()
        if value is not None and value != stored[row["sample_id"]][column]
    ]


def store_samples(connection: Connection, samples: pa.Table, sample_ids: list[str]) -> None:
    """Add or update these samples of a sheet. An empty cell leaves the stored value."""
    with registered(connection, samples) as sheet:
        _fit_columns(connection, sheet)
        for column in map(quote_name, samples.column_names[1:]):
            connection.execute(
                f"UPDATE samples SET {column} = coalesce(new.{column}, samples.{column}) FROM {sheet} AS new"
                " WHERE new.sample_id = samples.sample_id AND list_contains(?, new.sample_id)",
                [sample_ids],
            )
        connection.execute(
            f"INSERT INTO samples BY NAME FROM {sheet} WHERE list_contains(?, sample_id)"
            " AND NOT list_contains((SELECT coalesce(list(sample_id), []) FROM samples), sample_id)",
            [sample_ids],
        )


def _fit_columns(connection: Connection, sheet: str) -> None:
    """Give `samples` the sheet's columns, with types that hold the values of both."""
    old = connection.sql("FROM samples")
    new = connection.sql(f"FROM samples UNION ALL BY NAME FROM {sheet}")
    if (new.columns, new.types) == (old.columns, old.types):
        return
    connection.execute(f"CREATE OR REPLACE TABLE samples AS FROM samples UNION ALL BY NAME (FROM {sheet} LIMIT 0)")
    connection.execute(script("tables/samples").partition(";")[2])
    for column in new.columns[1:]:
        connection.execute(f"COMMENT ON COLUMN samples.{quote_name(column)} IS 'From the sample sheet.'")
