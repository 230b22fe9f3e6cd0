"""The one door to DuckDB: opening a study, and putting rows in."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from rnaduck.catalog import scripts
from rnaduck.errors import RnaduckError
from rnaduck.resources import limit_queries
from rnaduck.version import __version__

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]

FORMAT_VERSION = 2
IN_MEMORY = ":memory:"

# DuckDB would otherwise download an extension when a query hints at one.
_OFFLINE = "SET autoinstall_known_extensions = false"
_HEADER_BYTES = 3 * 4096


def open_database(path: str, *, read_only: bool = False) -> Connection:
    # The name is always a file's: DuckDB would take "md:x" or "s3://x" for a server.
    file = None if path == IN_MEMORY else Path(path).absolute()
    try:
        connection = duckdb.connect() if file is None else _connect(file, read_only)
    except duckdb.Error as error:
        if _is_locked(error):
            raise RnaduckError(
                f"{path} is in use by another process. One process may write a study, or many may read it."
            ) from None
        raise RnaduckError(f"Cannot open {path} as a DuckDB database: {error}") from None
    connection.execute(_OFFLINE)
    if path != IN_MEMORY and not is_on_disk(connection):
        # DuckDB shows a CSV or Parquet file as a view in memory, where all that is stored would be lost.
        connection.close()
        raise RnaduckError(
            f"{path} is a table, not a DuckDB database. Name the study's file first, as in study.duckdb."
        )
    version = format_version(connection)
    if version is not None and version > FORMAT_VERSION:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown")  # Closing would fold a leftover log into the file.
        connection.close()
        raise RnaduckError(
            f"{path} has format version {version}, but this rnaduck reads up to {FORMAT_VERSION}. Upgrade rnaduck."
        )
    limit_queries(connection)
    if file and not read_only:
        _clear_spilled(connection, file)
    return connection


def _connect(file: Path, read_only: bool) -> Connection:
    """A kill or a full disk can leave a new file with only the start of DuckDB's headers, which nothing could open."""
    if read_only:
        return duckdb.connect(file, read_only=True)
    try:
        return duckdb.connect(file)
    except duckdb.Error as error:
        if _is_locked(error) or not _is_unfinished(file):
            raise
    file.resolve().unlink()
    try:
        return duckdb.connect(file)
    except duckdb.Error as error:
        if not _is_locked(error) and _is_unfinished(file):
            file.resolve().unlink()
        raise


def _is_locked(error: duckdb.Error) -> bool:
    return "Could not set lock on file" in str(error)


def _is_unfinished(file: Path) -> bool:
    if not file.is_file() or file.stat().st_size >= _HEADER_BYTES:
        return False
    start = file.read_bytes()
    return not start or start[8:12] == b"DUCK"


def _clear_spilled(connection: Connection, file: Path) -> None:
    """What DuckDB had spilled when a process was killed. No other has the study open, or this one could not write."""
    folder = file.with_name(f"{file.name}.tmp")
    if folder.is_dir() and value_of(connection, "FROM duckdb_connection_count()") == 1:
        with contextlib.suppress(OSError):  # The folder may hold a user's files too.
            for spilled in folder.glob("duckdb_temp_*"):
                spilled.unlink()
            folder.rmdir()


def require_file(path: str | os.PathLike[str]) -> None:
    if not Path(path).exists():
        raise RnaduckError(f"{path} does not exist. `rnaduck load` makes a study.")


def open_study(path: str | os.PathLike[str], *, read_only: bool = False) -> Connection:
    """As `open_database`, for a file that must be a study already."""
    require_file(path)
    connection = open_database(os.fspath(path), read_only=read_only)
    if format_version(connection) is None:
        connection.close()
        raise RnaduckError(f"{path} is not a study: nothing has been loaded into it.")
    return connection


def path_of(connection: Connection) -> str | None:
    return value_of(connection, "SELECT path FROM duckdb_databases() WHERE database_name = current_database()") or None


def is_on_disk(connection: Connection) -> bool:
    return path_of(connection) is not None


def refuse_read_only(connection: Connection) -> None:
    if value_of(connection, "SELECT readonly FROM duckdb_databases() WHERE database_name = current_database()"):
        raise RnaduckError("The study is open read-only. Connect without read_only to change it.")


def open_scratch() -> Connection:
    """A database in memory with the tables of one library's classes, and the rules that work on them."""
    connection = duckdb.connect(config={"threads": 1, "temp_directory": ""})
    connection.execute("\n".join([_OFFLINE + ";", "CREATE SCHEMA _rna;", *scripts("classes", "rules")]))
    return connection


def format_version(connection: Connection) -> int | None:
    """None if the current database is not a study."""
    tables = (
        "FROM duckdb_tables() WHERE (database_name, schema_name, table_name) = (current_database(), '_rna', 'format')"
    )
    if not connection.execute(f"SELECT 1 {tables}").fetchall():
        return None
    return int(value_of(connection, "SELECT max(version) FROM _rna.format"))


@contextlib.contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    with explaining_failed_writes():
        connection.begin()
        try:
            yield
        except BaseException:
            with contextlib.suppress(duckdb.Error):
                connection.rollback()
            raise
        connection.commit()


@contextlib.contextmanager
def explaining_failed_writes() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if not (cause := re.search(r'Could not (?:write|fsync) file "(.*)": ([\w /]+)', str(error))):
            raise
        raise RnaduckError(
            f"Cannot write {cause[1]}: {cause[2]}. The samples stored so far are whole. Make room, keep any .wal file "
            "beside the study, and give the same command again."
        ) from None


@contextlib.contextmanager
def trial(connection: Connection) -> Iterator[None]:
    """A transaction that is never committed."""
    connection.begin()
    try:
        yield
    finally:
        with contextlib.suppress(duckdb.Error):
            connection.rollback()


@contextlib.contextmanager
def registered(connection: Connection, rows: Any) -> Iterator[str]:
    """Makes an Arrow table or stream a relation for the time being, and gives its name."""
    connection.register("_rna_incoming", rows)
    try:
        yield "_rna_incoming"
    finally:
        with contextlib.suppress(duckdb.Error):
            connection.unregister("_rna_incoming")


def insert(connection: Connection, table: str, rows: Any, **constants: object) -> None:
    """Append Arrow rows by column name. The constants are further columns, the same in every row."""
    added = "".join(f", ${name} AS {name}" for name in constants)
    with registered(connection, rows) as incoming:
        connection.execute(f"INSERT INTO {table} BY NAME SELECT *{added} FROM {incoming}", constants or None)


def insert_row(connection: Connection, table: str, **values: object) -> None:
    connection.execute(
        f"INSERT INTO {table} BY NAME SELECT {', '.join(f'${name} AS {name}' for name in values)}", values
    )


def value_of(connection: Connection, query: str, parameters: object = None) -> Any:
    """The first value of the first row, or None if there is no row."""
    rows = connection.execute(query, parameters).fetchall()
    return rows[0][0] if rows else None


def rows_of(connection: Connection, query: str, parameters: object = None) -> list[Row]:
    result = connection.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def is_among(column: str, keys: Sequence[int]) -> str:
    """A condition with the keys written out, by which DuckDB can skip the row groups of all others."""
    return f"{column} IN ({', '.join(map(str, keys))})"


def get_setting(connection: Connection, name: str) -> str | None:
    value: str | None = value_of(connection, "SELECT value FROM _rna.settings WHERE name = ?", [name])
    return value


def set_setting(connection: Connection, name: str, value: str) -> None:
    connection.execute("DELETE FROM _rna.settings WHERE name = ?", [name])
    insert_row(connection, "_rna.settings", name=name, value=value)


def record_step(
    connection: Connection, step: str, parameters: Mapping[str, object], checksums: Mapping[str, str] | None = None
) -> None:
    """Add a row to `provenance`."""
    connection.execute(
        "INSERT INTO provenance VALUES (make_timestamp(epoch_us(now())), ?, ?, ?, ?)",
        [__version__, step, json.dumps(parameters, default=str), json.dumps(checksums or {})],
    )
