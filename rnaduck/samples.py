"""The table `samples`, which grows by the rows and columns of each sheet."""

import itertools
from collections.abc import Sequence

import pyarrow as pa

from rnaduck.catalog import script
from rnaduck.database import Connection, quote_name, record_step, registered, rows_of, value_of
from rnaduck.errors import RnaduckError
from rnaduck.results import drop_results
from rnaduck.tables.covariates import MISSING, typed_column

MOST_SAMPLES = 50_000  # as many as a count matrix may have columns


def stored_sample_ids(connection: Connection) -> set[str]:
    return {sample_id for (sample_id,) in connection.execute("SELECT sample_id FROM samples").fetchall()}


def refuse_too_many(samples: int) -> None:
    if samples > MOST_SAMPLES:
        raise RnaduckError(f"The study would have {samples:,} samples; the limit is {MOST_SAMPLES:,}. Split it.")


def samples_to_describe(connection: Connection, samples: pa.Table, replace: bool) -> list[str]:
    """The stored samples of which a sheet says something new."""
    changes = _covariate_changes(connection, samples)
    for sample_id, column, old, new in changes:
        if old is not None and not replace:
            raise RnaduckError(
                f"Sample '{sample_id}' has {column} '{old}' in the study, but '{new}' in the sheet. "
                "Pass --replace to change it."
            )
    return sorted({sample_id for sample_id, *_ in changes})


def united(sheets: Sequence[pa.Table]) -> pa.Table:
    """The rows of all. A column that they have typed differently gets the type that one sheet would have given it."""
    columns = {}
    names: dict[str, str] = {}  # SQL takes Batch and batch for one column, and the first spelling stays.
    sheets = [
        sheet.rename_columns([names.setdefault(name.lower(), name) for name in sheet.column_names]) for sheet in sheets
    ]
    for name in names.values():
        pieces = [sheet[name] if name in sheet.column_names else pa.nulls(len(sheet)) for sheet in sheets]
        types = {piece.type for piece in pieces if piece.null_count < len(piece)} or {pa.string()}
        if len(types) == 1:
            columns[name] = pa.array([value for piece in pieces for value in piece.to_pylist()], types.pop())
            continue
        texts = [text for piece in pieces for text in piece.cast(pa.string()).to_pylist()]
        distinct = list(dict.fromkeys(filter(None, texts)))
        places = {text: place for place, text in enumerate(distinct)}
        columns[name] = typed_column(name, distinct).take(pa.array(map(places.get, texts), pa.int64()))
    return pa.table(columns)


def _covariate_changes(connection: Connection, samples: pa.Table) -> list[tuple[str, str, str | None, str]]:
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
        stored, sheet = _in_common_types(connection, incoming)
        _fit_columns(connection, stored, sheet)
        chosen = f"(FROM {sheet} WHERE list_contains($chosen, sample_id))"
        there = stored_sample_ids(connection)
        columns = [quote_name(name) for name in samples.column_names[1:]]
        if columns and not there.isdisjoint(sample_ids):
            values = ", ".join(f"{column} = coalesce(new.{column}, samples.{column})" for column in columns)
            connection.execute(
                f"UPDATE samples SET {values} FROM {chosen} AS new WHERE new.sample_id = samples.sample_id",
                {"chosen": sample_ids},
            )
        new = [sample_id for sample_id in sample_ids if sample_id not in there]
        connection.execute(f"INSERT INTO samples BY NAME FROM {chosen}", {"chosen": new})


def describe_samples(connection: Connection, samples: pa.Table, sample_ids: list[str]) -> None:
    """Change the covariates of stored samples whose data stay. The others get theirs with their new data."""
    if sample_ids:
        store_samples(connection, samples, sample_ids)
        drop_results(connection, "the changed sheet")
        record_step(connection, "change covariates", {"samples": sample_ids})


def put_in_order(connection: Connection, order: list[str]) -> None:
    """Once all these samples are there, give those that are the last rows this order. For a transaction."""
    stored, wanted = [name for (name,) in connection.execute("SELECT sample_id FROM samples").fetchall()], set(order)
    if not wanted.issubset(stored):
        return
    last = set(itertools.takewhile(wanted.__contains__, reversed(stored)))
    sample_ids = [sample_id for sample_id in order if sample_id in last]
    chosen = "samples WHERE list_contains($ids, sample_id)"
    rows = connection.sql(f"FROM {chosen} ORDER BY list_position($ids, sample_id)", params={"ids": sample_ids})
    with registered(connection, rows.to_arrow_table()) as ordered:
        connection.execute(f"DELETE FROM {chosen}", {"ids": sample_ids})
        connection.execute(f"INSERT INTO samples FROM {ordered}")


def _in_common_types(connection: Connection, sheet: str) -> tuple[str, str]:
    """The stored samples and the sheet's. A column without values takes the other's type.

    So does one that says only NA beside numbers, since in one sheet those cells would have been missing.
    Decimals that must become text are written as people do: 1, not 1.0.
    """
    types = {relation: _types_of(connection, relation) for relation in ("samples", sheet)}
    numeric = {name.lower() for own in types.values() for name, kind in own.items() if kind in ("BIGINT", "DOUBLE")}
    for relation, own in types.items():
        for name in [name for name, kind in own.items() if kind == "VARCHAR" and name.lower() in numeric]:
            query = f"SELECT bool_and(list_contains(?, lower({quote_name(name)}))) FROM {relation}"
            if value_of(connection, query, [sorted(MISSING)]):
                own[name] = None
    rows = [
        "SELECT " + ", ".join(f"NULL{f'::{kind}' if kind else ''} AS {quote_name(name)}" for name, kind in own.items())
        for own in types.values()
    ]
    both = connection.sql(" UNION ALL BY NAME ".join(rows))
    filled = {name.lower() for own in types.values() for name, kind in own.items() if kind}
    common = {name.lower(): str(kind) for name, kind in zip(both.columns, both.types, strict=True)}

    def converted(name: str, kind: str | None) -> str:
        wanted = common[name.lower()] if name.lower() in filled else "VARCHAR"
        value = f"{quote_name(name) if kind else 'NULL'}::{wanted}"
        return f"regexp_replace({value}, '[.]0$', '')" if (kind, wanted) == ("DOUBLE", "VARCHAR") else value

    def selected(relation: str) -> str:
        columns = [f"{converted(name, kind)} AS {quote_name(name)}" for name, kind in types[relation].items()]
        return f"(SELECT {', '.join(columns)} FROM {relation})"

    return selected("samples"), selected(sheet)


def _types_of(connection: Connection, relation: str) -> dict[str, str | None]:
    """None for a column without values."""
    [types] = rows_of(connection, f"SELECT if(count(COLUMNS(*)) > 0, typeof(first(COLUMNS(*))), NULL) FROM {relation}")
    return types


def _fit_columns(connection: Connection, stored: str, sheet: str) -> None:
    """Give `samples` the sheet's columns, with types that hold the values of both."""
    both = f"FROM {stored} UNION ALL BY NAME (FROM {sheet} LIMIT 0)"
    old, new = connection.sql("FROM samples"), connection.sql(both)
    if (new.columns, new.types) == (old.columns, old.types):
        return
    connection.execute(f"CREATE OR REPLACE TABLE samples AS {both}")
    connection.execute(script("tables/samples").partition(";")[2])
    for column in new.columns[1:]:
        connection.execute(f"COMMENT ON COLUMN samples.{quote_name(column)} IS 'From the sample sheet.'")
