"""The tables of results that `run` stores, and that must never outlive what they were computed from."""

import hashlib
import json
from collections.abc import Sequence

from rnaduck.database import Connection, format_version, get_setting, quote_name, set_setting
from rnaduck.errors import RnaduckWarning, warn

_COVARIATES = "fitted_covariates"  # a setting


class OutdatedResults(RnaduckWarning):
    """Stored results were dropped, or no longer fit the study."""


def stored_results(connection: Connection) -> list[str]:
    if format_version(connection) is None:
        return []
    return [name for (name,) in connection.execute("SELECT name FROM _rna.stored_results ORDER BY name").fetchall()]


def remove_results(connection: Connection) -> None:
    for name in stored_results(connection):
        connection.execute(f"DROP TABLE IF EXISTS {quote_name(name)}")
    connection.execute("DELETE FROM _rna.stored_results; DELETE FROM _rna.median_degradation")


def drop_results(connection: Connection, reason: str) -> None:
    if dropped := ", ".join(stored_results(connection)):
        remove_results(connection)
        warn(f"Dropped {dropped}, which {reason} outdates. `rnaduck run` makes the results again.", OutdatedResults)


def remember_covariates(connection: Connection, columns: Sequence[str]) -> None:
    set_setting(connection, _COVARIATES, json.dumps([columns, digest_of_samples(connection, columns)]))


def outdated_by_edit(connection: Connection) -> str | None:
    """What to say if `samples` was edited by SQL since the results were made. Other changes drop them."""
    record = get_setting(connection, _COVARIATES) if stored_results(connection) else None
    if record is None:
        return None
    columns, digest = json.loads(record)
    if set(columns) <= set(connection.sql("FROM samples").columns) and digest_of_samples(connection, columns) == digest:
        return None
    return "The table samples was edited after the results were made. `rnaduck run` brings them up to date."


def digest_of_samples(connection: Connection, columns: Sequence[str]) -> str:
    cells = ", ".join(map(quote_name, dict.fromkeys(["sample_id", *columns])))
    rows = connection.execute(f"SELECT {cells} FROM samples ORDER BY sample_id").fetchall()
    return hashlib.sha256(json.dumps(rows, default=str).encode()).hexdigest()
