"""Adds the table functions that need Python to a DuckDB connection."""

import re
import threading
import weakref
from typing import Any

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType

from rnaduck.catalog import scripts
from rnaduck.errors import warn
from rnaduck.udfs import bridge

_PUBLIC_MACRO = re.compile(r"^CREATE OR REPLACE TEMP MACRO ([a-z]\w*)(\(.*?\)) AS TABLE", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"^COMMENT ON .*?';$", re.MULTILINE | re.DOTALL)
_ANSWER = "STRUCT(texts MAP(VARCHAR, VARCHAR[]), numbers MAP(VARCHAR, DOUBLE[]), refusal VARCHAR)"
# Much quicker than listing duckdb_functions().
_LACKS_UDFS = "SELECT json_extract(json_serialize_plan('SELECT _rna_fill(0, 0, 0)'), 'error')::BOOLEAN"

_registering = threading.Lock()


def register(connection: duckdb.DuckDBPyConnection) -> None:
    """Add `de` and the other table functions to a connection, which may be read-only. Nothing is stored.

    A cursor is a connection of its own, and needs its own call.

    >>> connection = duckdb.connect()
    >>> register(connection)
    """
    with _registering:
        # UDFs belong to the database, so another connection may have added them. To try would abort a transaction.
        if connection.execute(_LACKS_UDFS).fetchall()[0][0]:
            _add_udf(connection, "_rna_open", bridge.open_matrix, "UBIGINT UBIGINT VARCHAR[] VARCHAR[]", "BIGINT")
            _add_udf(connection, "_rna_fill", bridge.fill_matrix, "BIGINT BIGINT DOUBLE", "BIGINT")
            _add_udf(connection, "_rna_compute", _compute, "BIGINT BIGINT VARCHAR VARCHAR VARCHAR", _ANSWER)
    session = f"CREATE OR REPLACE TEMP MACRO _rna_session() AS {id(connection)};"
    connection.execute("\n".join([session, *scripts("statistics")]))
    weakref.finalize(connection, bridge.release, id(connection))


def cancel(connection: duckdb.DuckDBPyConnection) -> None:
    """Stop the connection's query, also within a fit, and free its matrices. Any thread may call this."""
    connection.interrupt()
    bridge.release(id(connection))


def stub_statements() -> list[str]:
    """Macros to store in a study, which tell a client without Python where the real ones are."""
    statements = []
    for text in scripts("statistics"):
        for name, parameters in _PUBLIC_MACRO.findall(text):
            message = (
                f"{name}() needs Python. Run the query with `rnaduck sql`, or in Python after "
                "rnaduck.connect(path) or rnaduck.register(connection)."
            )
            # Without a parameter in it, the body would fail when the macro is made.
            body = f"FROM query(error(concat('{message}', left(study, 0))))"
            statements.append(f"CREATE OR REPLACE MACRO {name}{parameters} AS TABLE {body};")
            statements += _COMMENT.findall(text)
    return statements


def _compute(handle: Any, filled: Any, function: Any, sheet: Any, options: Any) -> Any:
    return bridge.compute(handle, filled, function, sheet, options, warn)


def _add_udf(connection: duckdb.DuckDBPyConnection, name: str, function: Any, parameters: str, result: str) -> None:
    connection.create_function(
        name,
        function,
        [connection.sqltype(parameter) for parameter in parameters.split()],
        connection.sqltype(result),
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,
        side_effects=True,
    )
