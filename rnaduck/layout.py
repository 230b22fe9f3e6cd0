"""Which of a study's tables hold what. Their columns tell, so a new table needs no entry anywhere."""

import contextlib
import functools
from collections.abc import Collection
from dataclasses import dataclass

import duckdb

from rnaduck import database as db
from rnaduck.catalog import scripts

# These are about the file or about a `run`, and never go from one study to another.
_OF_THE_STUDY = {"format", "settings", "definitions", "stored_results", "excluded_samples", "median_degradation"}


@dataclass(frozen=True)
class Layout:
    tables: dict[str, dict[str, str]]  # those in `_rna`, with the type of each column

    def by_library(self) -> list[str]:
        return [name for name, columns in self._loaded() if "library_key" in columns]

    def by_sample(self) -> list[str]:
        return [name for name, columns in self._loaded() if "sample_id" in columns and "library_key" not in columns]

    def of_annotation(self) -> list[str]:
        return [name for name, columns in self._loaded() if not {"sample_id", "library_key"} & columns.keys()]

    def delete(
        self, connection: db.Connection, sample_ids: list[str], kind: str = "%", but: Collection[str] = ()
    ) -> None:
        """Delete what was loaded of these samples: the libraries of this kind, and all rows `but` some tables'."""
        query = "SELECT library_key FROM _rna.libraries WHERE list_contains(?, sample_id) AND kind LIKE ?"
        if not (keys := [key for (key,) in connection.execute(query, [sample_ids, kind]).fetchall()]):
            return
        for table in self.by_library():
            connection.execute(f"DELETE FROM _rna.{table} WHERE {db.is_among('library_key', keys)}")
        for table in self.by_sample():
            if table not in but:
                connection.execute(f"DELETE FROM _rna.{table} WHERE sample_id IN (SELECT unnest(?))", [sample_ids])

    def _loaded(self) -> list[tuple[str, dict[str, str]]]:
        return [(name, columns) for name, columns in self.tables.items() if name not in _OF_THE_STUDY]


@functools.cache
def fresh_layout() -> Layout:
    """That of a study before anything has been loaded."""
    with contextlib.closing(duckdb.connect(config={"threads": 1})) as connection:
        connection.execute("\n".join(["CREATE SCHEMA _rna;", *scripts("tables", "classes")]))
        return Layout(_tables(connection, None))


def stored_layout(connection: db.Connection, database: str | None = None) -> Layout:
    """That of the current database or of an attached one, without any table that a user has put among ours."""
    return Layout(
        {name: found for name, found in _tables(connection, database).items() if name in fresh_layout().tables}
    )


def _tables(connection: db.Connection, database: str | None) -> dict[str, dict[str, str]]:
    query = """
        SELECT table_name, column_name, data_type FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
        WHERE database_name = coalesce(?, current_database()) AND schema_name = '_rna'
        ORDER BY table_name, column_index
    """
    tables: dict[str, dict[str, str]] = {}
    for table, column, kind in connection.execute(query, [database]).fetchall():
        tables.setdefault(table, {})[column] = kind
    return tables
