"""Adds the table functions that need Python to a DuckDB connection."""

import importlib
import re
import sys
import threading
import weakref
from typing import Any

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType

from rnaduck.catalog import names_in, script, scripts
from rnaduck.errors import warn

_PUBLIC_MACRO = re.compile(r"(?ms)^CREATE OR REPLACE (?:TEMP )?MACRO ([a-z]\w*)(\(.*?\)) AS( TABLE)?\b")
_COMMENT = re.compile(r"^COMMENT ON .*?';$", re.MULTILINE | re.DOTALL)
_TABLE = "STRUCT(texts MAP(VARCHAR, VARCHAR[]), numbers MAP(VARCHAR, DOUBLE[]), refusal VARCHAR)"
_LIST = "STRUCT(numbers DOUBLE[], refusal VARCHAR)"
# Much quicker than listing duckdb_functions(), and a failed call would abort a transaction.
_LACKS = "SELECT contains(json_serialize_plan('{call}'), 'Function with name {name} does not exist')"
# Imported by the first query that needs it, since pyarrow would slow the start of all others.
_BRIDGE = "rnaduck.udfs.bridge"

_registering = threading.Lock()
_connections: weakref.WeakValueDictionary[int, duckdb.DuckDBPyConnection] = weakref.WeakValueDictionary()


def register(connection: duckdb.DuckDBPyConnection) -> None:
    """Add `de` and the other table functions to a connection, which may be read-only. Nothing is stored.

    A cursor is a connection of its own, and needs its own call.

    >>> connection = duckdb.connect()
    >>> register(connection)
    """
    with _registering:
        # UDFs belong to the database, so another connection may have added them.
        if _lacks(connection, "SELECT", "_rna_fill"):
            _add_udf(connection, "_rna_open", _open, "UBIGINT UBIGINT VARCHAR[] VARCHAR[]", "BIGINT")
            _add_udf(connection, "_rna_fill", _fill, "BIGINT INTEGER BIGINT DOUBLE", "BIGINT")
            _add_udf(connection, "_rna_spool", _spool, "BIGINT BIGINT BIGINT DOUBLE DOUBLE[] DOUBLE[]", "BIGINT")
            _add_udf(connection, "_rna_compute", _compute, "BIGINT BIGINT VARCHAR VARCHAR VARCHAR", _TABLE)
            _add_udf(connection, "_rna_lists", _lists, "VARCHAR DOUBLE[][] VARCHAR UBIGINT", _LIST, side_effects=False)
            _add_udf(connection, "_rna_rows", _rows, "VARCHAR DOUBLE[]", _LIST, side_effects=False)
    session = f"CREATE OR REPLACE TEMP MACRO _rna_session() AS {id(connection)};"
    # A study stores these itself, and a user's macro of the same name is not to be hidden either.
    queries = [
        script(f"queries/{name}").replace("CREATE OR REPLACE MACRO", "CREATE OR REPLACE TEMP MACRO")
        for name in names_in("queries")
        if _lacks(connection, "FROM", name)
    ]
    connection.execute("\n".join([session, *scripts("statistics"), *queries]))
    _connections[id(connection)] = connection
    weakref.finalize(connection, _release, id(connection))


def cancel(connection: duckdb.DuckDBPyConnection) -> None:
    """Stop the connection's query, also within a fit, and free its matrices. Any thread may call this."""
    connection.interrupt()
    _release(id(connection))


def public_macros(text: str) -> list[tuple[str, str, bool]]:
    """Of a file's public macros: the name, the parameters in their brackets, and whether it gives a table."""
    return [(name, parameters, bool(table)) for name, parameters, table in _PUBLIC_MACRO.findall(text)]


def stub_statements() -> list[str]:
    """Macros to store in a study, which tell a client without Python where the real ones are."""
    statements = []
    for text in scripts("statistics"):
        for name, parameters, is_table in public_macros(text):
            message = (
                f"{name}() needs Python. Run the query with `rnaduck sql`, or in Python after "
                "rnaduck.connect(path) or rnaduck.register(connection)."
            )
            # Without a parameter in it, the body would fail when the macro is made.
            parameter = re.split(r"[\s,)]", parameters[1:].lstrip())[0]
            refusal = f"error(concat('{message}', left({parameter}::VARCHAR, 0)))"
            body = f"TABLE FROM query({refusal})" if is_table else f"error('{message}')"
            statements.append(f"CREATE OR REPLACE MACRO {name}{parameters} AS {body};")
            statements += _COMMENT.findall(text)
    return statements


def _lacks(connection: duckdb.DuckDBPyConnection, keyword: str, name: str) -> bool:
    """The call has an argument that nothing takes, so that a macro which exists is not planned either."""
    return bool(connection.execute(_LACKS.format(call=f"{keyword} {name}(_rna := 0)", name=name)).fetchall()[0][0])


def _release(session: int) -> None:
    if release := getattr(sys.modules.get(_BRIDGE), "release", None):
        release(session)


def _open(session: Any, query: Any, genes: Any, samples: Any) -> Any:
    return importlib.import_module(_BRIDGE).open_matrices(session, query, genes, samples)


def _fill(handle: Any, layer: Any, cell: Any, value: Any) -> Any:
    return sys.modules[_BRIDGE].fill(handle, layer, cell, value)


def _spool(handle: Any, gene: Any, sample: Any, start: Any, stops: Any, depths: Any) -> Any:
    return sys.modules[_BRIDGE].spool(handle, gene, sample, start, stops, depths)


def _compute(handle: Any, _after_filling: Any, name: Any, sheet: Any, details: Any) -> Any:
    arguments = (column[0].as_py() for column in (handle, name, sheet, details))
    return sys.modules[_BRIDGE].compute(*arguments, warn, {"spurious": _spurious})


def _spurious(experiment: Any, session: int, request: dict[str, Any], **options: Any) -> Any:
    """Unlike an array function, it reads the study."""
    from rnaduck.spurious.tables import answer

    return answer(_connections[session], experiment, **request, **options)


def _lists(names: Any, arguments: Any, options: Any, session: Any) -> Any:
    from rnaduck.udfs.bridge import cancellable
    from rnaduck.udfs.lists import call_on_lists

    with cancellable(session[0].as_py()):
        return call_on_lists(names, arguments, options, warn)


def _rows(names: Any, rows: Any) -> Any:
    from rnaduck.udfs.lists import call_on_rows

    return call_on_rows(names, rows)


def _add_udf(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    function: Any,
    parameters: str,
    result: str,
    *,
    side_effects: bool = True,
) -> None:
    connection.create_function(
        name,
        function,
        [connection.sqltype(parameter) for parameter in parameters.split()],
        connection.sqltype(result),
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,
        side_effects=side_effects,
    )
