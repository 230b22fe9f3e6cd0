"""`rnaduck sql`: one query, from opening the study to the text of its result."""

import contextlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb

from rnaduck.database import IN_MEMORY, Connection
from rnaduck.errors import RnaduckError
from rnaduck.files import refuse_to_overwrite, written_whole
from rnaduck.functions import cancel
from rnaduck.study import connect

_COPY_OPTIONS = {
    "csv": "FORMAT csv",
    "tsv": "FORMAT csv, DELIMITER '\t'",
    "json": "FORMAT json, ARRAY true",
    "parquet": "FORMAT parquet",
}
_READS_ONLY = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.SET)
_ROWS_ON_SCREEN = 40
_UNLIMITED = 2**31 - 1


def run_query(database: str, query: str, output_format: str | None = None, output: str | None = None) -> None:
    """Write a query's rows to a file or to standard output. The study is opened for writing only if need be."""
    target = None if output in (None, "-") else Path(output or "")
    if database != IN_MEMORY and not Path(database).exists():
        raise RnaduckError(f"{database} does not exist. `rnaduck load` makes a study; :memory: needs none.")
    if target:
        refuse_to_overwrite(target, [Path(database)])
    copy_options = _copy_options(output_format, target)
    statements = duckdb.extract_statements(query)
    if not statements:
        raise RnaduckError("The query is empty.")
    read_only = all(statement.type in _READS_ONLY for statement in statements)
    # Ctrl-C reaches only the main thread, and not while that is inside a query.
    with connect(database, read_only=read_only) as study, written_whole(target) as draft, ThreadPoolExecutor(1) as pool:
        on_screen = target is None and sys.stdout.isatty()
        try:
            pool.submit(_write_rows, study.connection, query, copy_options, draft, on_screen).result()
        except KeyboardInterrupt:
            cancel(study.connection)
            raise


def _copy_options(output_format: str | None, target: Path | None) -> str | None:
    """None stands for the table that is drawn for reading."""
    name = target.name.lower() if target else ""
    if target and not output_format:
        output_format = name.removesuffix(".gz").rpartition(".")[2].replace("txt", "tsv")
        if output_format not in _COPY_OPTIONS:
            raise RnaduckError(
                f"The name {target} does not say which format to write. End it in .csv, or give --format."
            )
    if output_format in (None, "table"):
        return None
    return _COPY_OPTIONS[output_format or ""] + ", COMPRESSION gzip" * name.endswith(".gz")


def _write_rows(connection: Connection, query: str, copy_options: str | None, path: Path, on_screen: bool) -> None:
    rows = connection.sql(query)
    if rows is None:
        return
    if copy_options is None:
        width, height = (shutil.get_terminal_size().columns, _ROWS_ON_SCREEN) if on_screen else (_UNLIMITED, _UNLIMITED)
        with path.open("w", encoding="utf-8") as file, contextlib.redirect_stdout(file):
            rows.show(max_width=width, max_rows=height)
    else:
        connection.register("_rna_rows", rows)
        connection.execute(f"COPY _rna_rows TO ? ({copy_options})", [str(path)])
