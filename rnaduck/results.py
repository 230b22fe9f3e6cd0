"""The tables of results that `run` stores, and that must never outlive what they were computed from."""

from rnaduck.database import Connection, quote_name
from rnaduck.errors import RnaduckWarning, warn


class OutdatedResults(RnaduckWarning):
    """Stored results were dropped."""


def drop_results(connection: Connection, reason: str) -> None:
    names = [name for (name,) in connection.execute("DELETE FROM _rna.stored_results RETURNING name").fetchall()]
    for name in names:
        connection.execute(f"DROP TABLE IF EXISTS {quote_name(name)}")
    connection.execute("DELETE FROM _rna.median_degradation")
    if names:
        dropped = ", ".join(sorted(names))
        warn(f"Dropped {dropped}, which {reason} outdates. `rnaduck run` makes the results again.", OutdatedResults)
