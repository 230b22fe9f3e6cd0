"""The table `samples`, which grows by the rows and columns of each sheet."""

import pyarrow as pa

from rnaduck.catalog import script
from rnaduck.database import Connection, quote_name, registered, rows_of


def stored_sample_ids(connection: Connection) -> set[str]:
    return {sample_id for (sample_id,) in connection.execute("SELECT sample_id FROM samples").fetchall()}


def covariate_changes(connection: Connection, samples: pa.Table) -> list[tuple[str, str, str | None, str]]:
    """For stored samples: each sample and column to which the sheet gives a new value, with the old and the new one."""
    with registered(connection, samples) as sheet:
        old, new = _in_common_types(connection, sheet)
        query = f"SELECT false AS _rna_new, * FROM {old} UNION ALL BY NAME SELECT true AS _rna_new, * FROM {new}"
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
    with registered(connection, samples) as incoming:
        _fit_columns(connection, incoming)
        sheet = _in_common_types(connection, incoming)[1]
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


def _in_common_types(connection: Connection, sheet: str) -> tuple[str, str]:
    """The stored samples and the sheet's. Decimals that must become text are written as people do: 1, not 1.0."""
    both = connection.sql(f"FROM samples UNION ALL BY NAME FROM {sheet}")
    texts = {name.lower() for name, kind in zip(both.columns, both.types, strict=True) if str(kind) == "VARCHAR"}

    def converted(relation: str) -> str:
        own = connection.sql(f"FROM {relation}")
        columns = [
            f"regexp_replace({quote_name(name)}::VARCHAR, '[.]0$', '') AS {quote_name(name)}"
            if name.lower() in texts and str(kind) == "DOUBLE"
            else quote_name(name)
            for name, kind in zip(own.columns, own.types, strict=True)
        ]
        return f"(SELECT {', '.join(columns)} FROM {relation})"

    return converted("samples"), converted(sheet)


def _fit_columns(connection: Connection, sheet: str) -> None:
    """Give `samples` the sheet's columns, with types that hold the values of both."""
    old = connection.sql("FROM samples")
    new = connection.sql(f"FROM samples UNION ALL BY NAME FROM {sheet}")
    if (new.columns, new.types) == (old.columns, old.types):
        return
    stored = _in_common_types(connection, sheet)[0]
    connection.execute(f"CREATE OR REPLACE TABLE samples AS FROM {stored} UNION ALL BY NAME (FROM {sheet} LIMIT 0)")
    connection.execute(script("tables/samples").partition(";")[2])
    for column in new.columns[1:]:
        connection.execute(f"COMMENT ON COLUMN samples.{quote_name(column)} IS 'From the sample sheet.'")
