"""The tables of results that `run` stores, and that must never outlive what they were computed from."""

from rnaduck.database import Connection, format_version, quote_name
from rnaduck.errors import RnaduckWarning, warn


class OutdatedResults(RnaduckWarning):
    """Stored results were dropped."""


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
