"""Makes a study's tables, and brings those of an older rnaduck up to date. docs/cohorts.md states the promise."""

import re

import duckdb

from rnaduck import database as db
from rnaduck.catalog import names_in, script, scripts
from rnaduck.definitions import DIGEST, digest, replace_definitions
from rnaduck.errors import RnaduckError, warn


def create_study(connection: db.Connection) -> None:
    """To be called in a transaction."""
    taken = connection.execute(
        "SELECT table_name FROM information_schema.tables"
        " WHERE table_catalog = current_database() AND table_schema = 'main' AND list_contains(?, lower(table_name))",
        [["samples", "provenance", *names_in("views")]],
    ).fetchall()
    if taken:
        raise RnaduckError(f"The database is not a study, and has its own '{taken[0][0]}'. Load into a new file.")
    connection.execute("\n".join(["CREATE SCHEMA _rna;", *scripts("tables", "classes")]))
    connection.execute("INSERT INTO _rna.format VALUES (?)", [db.FORMAT_VERSION])
    _warn_of_taken_names(replace_definitions(connection))


def bring_up_to_date(connection: db.Connection, *, always: bool = False) -> None:
    """Migrate the current database in one transaction, if it is a study that is behind this package."""
    version = db.format_version(connection)
    if version is None:
        return
    if not always and version == db.FORMAT_VERSION and db.get_setting(connection, DIGEST) == digest():
        return
    from rnaduck.keeping import describe_kept_columns

    with db.transaction(connection):
        _create_missing_tables(connection)
        for step in range(version + 1, db.FORMAT_VERSION + 1):
            connection.execute(script(f"migrations/{step}"))
        taken = replace_definitions(connection)
        describe_kept_columns(connection)
        if version < db.FORMAT_VERSION:
            connection.execute("UPDATE _rna.format SET version = ?", [db.FORMAT_VERSION])
            db.record_step(connection, "upgrade", {"from": version, "to": db.FORMAT_VERSION})
    _warn_of_taken_names(taken)


def advice_on_outdated(connection: db.Connection) -> str | None:
    """What to add to an error about a missing name, if a study that is open or attached is behind this package."""
    studies = """
        SELECT database_name, coalesce(path, database_name) FROM duckdb_tables() JOIN duckdb_databases()
        USING (database_name) WHERE (schema_name, table_name) = ('_rna', 'format') ORDER BY ALL
    """
    try:
        for name, path in connection.execute(studies).fetchall():
            query = f"SELECT value FROM {db.quote_name(name)}._rna.settings WHERE name = ?"
            if db.value_of(connection, query, [DIGEST]) != digest():
                return (
                    f"{path} was written by another version of rnaduck, and reading it changes nothing. If the query "
                    f"needs what is newer, run `rnaduck upgrade {path}`."
                )
    except duckdb.Error:  # The first error has aborted the user's transaction.
        pass
    return None


def _create_missing_tables(connection: db.Connection) -> None:
    query = """
        SELECT lower(if(table_schema = 'main', '', table_schema || '.') || table_name) FROM information_schema.tables
        WHERE table_catalog = current_database()
    """
    there = {name for (name,) in connection.execute(query).fetchall()}
    for text in scripts("tables", "classes"):
        if there.isdisjoint(re.findall(r"^CREATE TABLE ([\w.]+)", text, re.MULTILINE)):
            connection.execute(text)


def _warn_of_taken_names(names: list[str]) -> None:
    if names:
        warn(
            f"The study keeps your own {', '.join(names)}, so rnaduck's of the same name is left out of the file. "
            "To have both, rename yours and run `rnaduck upgrade`."
        )
