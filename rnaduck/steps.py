"""The steps of `run`, and which of them an earlier run has done already.

A step's key is a digest of all that its rows depend on: the code, the data, the fitted samples, its own arguments, and
any file that it reads again.
"""

import functools
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from rnaduck import database as db
from rnaduck.catalog import script
from rnaduck.parts import stamp_of
from rnaduck.results import stored_results

_PACKAGE = Path(__file__).parent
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


def files_key(connection: db.Connection) -> str:
    """Of what `spurious_genes` finds outside the study: the genome, and which files of reads are still as loaded."""
    query = "SELECT path, stamp FROM _rna.libraries WHERE kind = 'alignments' ORDER BY sample_id, checksum"
    at_hand = [stamp is not None and stamp_of(Path(path)) == stamp for path, stamp in connection.sql(query).fetchall()]
    fasta = db.get_setting(connection, "fasta")
    return key_of(at_hand, stamp_of(Path(fasta)) if fasta else None)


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
    cells = db.value_of(connection, f"SELECT sum(hash(_rna_row)) FROM {table} AS _rna_row")
    return key_of(connection.table(table).columns, cells)


def _stored_rows(connection: db.Connection, step: Mapping[str, Any]) -> pa.Table:
    if step["comparison"] is None:
        return connection.sql(f"FROM {step['table']}").to_arrow_table()
    return connection.sql(f"FROM {step['table']} WHERE comparison = ?", params=[step["comparison"]]).to_arrow_table()


@functools.cache
def _code_digest() -> str:
    """The version would not do: it stays the same between two installations from the repository."""
    paths = [Path(folder, name) for folder, _, names in os.walk(_PACKAGE, followlinks=True) for name in names]
    sources = [path.read_bytes() for path in sorted(paths) if path.parent.name != "__pycache__" and path.is_file()]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
