"""The steps of `run`, and which of them an earlier run has done already.

A step's key is a digest of all that its rows depend on: the code, the data, the fitted samples and its own arguments.
"""

import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from rnaduck import database as db
from rnaduck.catalog import script
from rnaduck.results import stored_results

_PACKAGE = Path(__file__).parent
_CODE = ("analyses.py", "spurious", "sql/statistics", "sql/views", "sql/steps", "udfs")
_SETTING = "steps"


class Step(NamedTuple):
    """The rows of one table, for one comparison or for the whole study."""

    table: str
    comparison: str | None
    key: str
    rows: pa.Table
    warnings: Sequence[str]


def study_key(connection: db.Connection) -> str:
    """Of the code and the loaded data. The reads' paths and the covariates are no part of it."""
    return key_of(_code_digest(), db.rows_of(connection, script("steps/data_digest")))


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


def earlier_steps(connection: db.Connection) -> dict[str, Step]:
    """The stored steps by their keys, without those of a table that has been edited or dropped since."""
    tables = stored_results(connection)
    record = json.loads(db.get_setting(connection, _SETTING) or "{}") if tables else {}
    whole = {
        table
        for table, digest in record.get("digests", {}).items()
        if table in tables
        and db.value_of(connection, "SELECT _rna_exists(?)", [table])
        and _digest_of(connection, table) == digest
    }
    return {
        step["key"]: Step(**step, rows=_stored_rows(connection, step))
        for step in record.get("steps", [])
        if step["table"] in whole
    }


def remember_steps(connection: db.Connection, steps: Sequence[Step]) -> None:
    """To be called in the transaction that stores their rows."""
    record = {
        "digests": {table: _digest_of(connection, table) for table in stored_results(connection)},
        "steps": [{name: value for name, value in step._asdict().items() if name != "rows"} for step in steps],
    }
    db.set_setting(connection, _SETTING, json.dumps(record))


def _digest_of(connection: db.Connection, table: str) -> str:
    return str(db.value_of(connection, f"SELECT sum(hash(_rna_row)) FROM {table} AS _rna_row"))


def _stored_rows(connection: db.Connection, step: Mapping[str, Any]) -> pa.Table:
    if step["comparison"] is None:
        return connection.sql(f"FROM {step['table']}").to_arrow_table()
    return connection.sql(f"FROM {step['table']} WHERE comparison = ?", params=[step["comparison"]]).to_arrow_table()


@functools.cache
def _code_digest() -> str:
    """The version would not do: it stays the same between two installations from the repository."""
    paths = [path for name in _CODE for path in (_PACKAGE / name, *sorted((_PACKAGE / name).rglob("*")))]
    sources = [path.read_bytes() for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
