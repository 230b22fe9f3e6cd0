"""The queries that a user types into `rnaduck sql` or the shell: opening, cancelling, and explaining errors."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import duckdb

from rnaduck.catalog import names_in
from rnaduck.database import IN_MEMORY
from rnaduck.errors import RnaduckError, warn
from rnaduck.files import written_whole
from rnaduck.functions import cancel
from rnaduck.overwriting import protect_inputs
from rnaduck.rendering import COPY_FORMATS, Style, write_rows
from rnaduck.results import OutdatedResults, outdated_by_edit
from rnaduck.study import connect

Result = TypeVar("Result")

_READS_ONLY = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.SET)


class Session:
    """A study that is open for a user's queries. One that cannot be written now is opened for reading."""

    def __init__(self, database: str, *, read_only: bool) -> None:
        if database != IN_MEMORY and not Path(database).exists():
            raise RnaduckError(f"{database} does not exist. `rnaduck load` makes a study; :memory: needs none.")
        self.obstacle: str | None = None
        try:
            self._study = connect(database, read_only=read_only)
        except RnaduckError as error:
            if read_only:
                raise
            self._study, self.obstacle = connect(database, read_only=True), str(error)
        self.connection = self._study.connection
        # A name in a query would otherwise be looked up among this program's own variables.
        self.connection.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
        self._worker = ThreadPoolExecutor(1)

    def close(self) -> None:
        """Says so if the stored results no longer fit the samples, also after an edit in this session."""
        self._worker.shutdown()
        # The user may have left a failed transaction, or dropped anything.
        with contextlib.suppress(duckdb.Error):
            if outdated := outdated_by_edit(self.connection):
                warn(outdated, OutdatedResults)
        self._study.close()

    def run(self, work: Callable[[], Result]) -> Result:
        """Ctrl-C reaches only the main thread, and not while that is inside a query. So the work is done on another."""
        running = self._worker.submit(work)
        try:
            # Some libraries, such as Polars, have a signal resume the wait that it would have ended.
            while not running.done():
                wait([running], timeout=0.05)
            return running.result()
        finally:
            # A cancel is lost if it falls between two statements, so it is repeated.
            while not running.done():
                with contextlib.suppress(KeyboardInterrupt):
                    cancel(self.connection)
                    wait([running], timeout=0.05)

    def write(self, query: str, style: Style, path: Path, *, on_screen: bool, receipts: bool = True) -> None:
        """Write the rows of the last statement, if it has any. A receipt is the count of changed rows."""

        def work() -> None:
            rows = self._study.sql(query)
            if rows is not None and re.search(r"(?i)\bSHOW\s+(ALL|TABLES)\b", query):
                rows = rows.materialize()  # It would list the view through which it is written.
            if rows is not None and (receipts or rows.columns != ["Count"] or only_reads(query)):
                write_rows(self.connection, rows, style, path, on_screen=on_screen)

        with self._explained(query):
            self.run(work)

    @contextlib.contextmanager
    def _explained(self, query: str) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            if self.obstacle and "read-only mode" in str(error):
                raise RnaduckError(f"The study is open for reading only. {self.obstacle}") from None
            raise explained(error, query) from None


def explained(error: duckdb.Error, query: str) -> duckdb.Error:
    """The error in better words, if it is about a relation that an argument names.

    SQL cannot do this: a macro has no way to ask whether a CTE exists, nor to choose the words of a binder's error.
    """
    if lacking := re.match(r'Binder Error: (Column ".*" is missing from .*AS\.) "', str(error), re.DOTALL):
        return type(error)(lacking[1])
    missing = re.match(r"Catalog Error: Table with name (.*?) does not exist!(\nDid you mean .*)?", str(error))
    if not missing:
        return error
    name, hint = missing[1], missing[2] or ""
    if name.lower() in names_in("statistics/results"):
        return type(error)(
            f"There is no table {name}. `rnaduck run` stores it if the study's input allows; the row `run` of "
            "provenance says what it skipped. A table or CTE of your own can stand in for it."
        )
    if named := re.search(rf"(?:(\w+)\s*:=|[(,])\s*'{re.escape(name)}'", query):
        return type(error)(
            f"{f'{named[1]} :=' if named[1] else 'An argument'} names '{name}', but there is no such table, view or "
            f"CTE. SHOW TABLES lists the names.{hint}"
        )
    return error


def only_reads(query: str) -> bool:
    return all(statement.type in _READS_ONLY for statement in duckdb.extract_statements(query))


def run_query(
    database: str, query: str, output_format: str | None = None, output: str | None = None, *, verbatim: bool = False
) -> None:
    """Write a query's rows to a file or to standard output. The study is opened for writing only if need be."""
    target = None if output in (None, "-") else Path(output or "")
    if not duckdb.extract_statements(query):
        raise RnaduckError("The query is empty.")
    with contextlib.closing(Session(database, read_only=only_reads(query))) as session:
        if target:
            protect_inputs(session.connection, target)
        style = _style_for(output_format, target, verbatim)
        with written_whole(target) as draft:
            session.write(query, style, draft, on_screen=target is None and sys.stdout.isatty())


def _style_for(output_format: str | None, target: Path | None, verbatim: bool) -> Style:
    name = target.name.lower() if target else ""
    if target and not output_format:
        output_format = name.removesuffix(".gz").rpartition(".")[2].replace("txt", "tsv")
        if output_format not in COPY_FORMATS:
            raise RnaduckError(
                f"The name {target} does not say which format to write. End it in .csv, or give --format. "
                "`rnaduck export` also writes .xlsx."
            )
    return Style(output_format or "table", gzip=name.endswith(".gz"), verbatim=verbatim or target is None)
