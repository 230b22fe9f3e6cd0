"""The text of a query's rows, for `rnaduck sql` and the shell."""

import contextlib
import io
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from rnaduck.database import Connection, quote_name, registered
from rnaduck.errors import RnaduckError
from rnaduck.formulas import FORMULA, NUMBER, REFUSAL

Relation = duckdb.DuckDBPyRelation

COPY_FORMATS = {
    "csv": "FORMAT csv",
    "tsv": "FORMAT csv, DELIMITER '\t'",
    "json": "FORMAT json, ARRAY true",
    "jsonlines": "FORMAT json",
    "parquet": "FORMAT parquet",
}
UNLIMITED = 2**31 - 1
_ROWS_ON_SCREEN = 40
_DRAWN_ROWS = 9_990  # DuckDB draws fewer than 10,000, and does not count the others
_COUNTED_ROWS = 1_000_000


@dataclass
class Style:
    """A limit of None is the screen's, and none elsewhere. A `null` of None is NULL, but empty in CSV and TSV."""

    mode: str = "table"
    headers: bool = True
    null: str | None = None
    max_rows: int | None = None
    max_width: int | None = None
    gzip: bool = False
    verbatim: bool = True  # whether CSV and TSV may hold what a spreadsheet would compute


def write_rows(connection: Connection, rows: Relation, style: Style, path: Path, *, on_screen: bool) -> None:
    """Run the relation once, and write its rows to a file."""
    if style.mode in COPY_FORMATS:
        _copy(connection, rows, style, path)
        return
    null = "NULL" if style.null is None else style.null
    with path.open("w", encoding="utf-8", newline="") as file:
        if style.mode != "table":
            texts = rows.project("COLUMNS(*)::VARCHAR").fetchall()
            cells = [[null if text is None else text for text in row] for row in texts]
            file.writelines(f"{line}\n" for line in LINE_FORMATS[style.mode](rows.columns, cells, style.headers))
        elif rows.columns == ["explain_key", "explain_value"]:
            file.writelines(plan for _, plan in rows.fetchall())
        else:
            width, height = (shutil.get_terminal_size().columns, _ROWS_ON_SCREEN) if on_screen else (UNLIMITED,) * 2
            file.write(_table(rows, style.max_width or width, style.max_rows or height, null))


def _copy(connection: Connection, rows: Relation, style: Style, path: Path) -> None:
    options = COPY_FORMATS[style.mode] + ", COMPRESSION gzip" * style.gzip
    parameters = {"path": str(path)}
    if style.mode in ("csv", "tsv"):
        options += f", HEADER {style.headers}, NULLSTR $null"
        parameters["null"] = style.null or ""
        rows = rows if style.verbatim else _without_formulas(connection, rows)
    with registered(connection, rows) as name:
        connection.execute(f"COPY {name} TO $path ({options})", parameters)


def _without_formulas(connection: Connection, rows: Relation) -> Relation:
    """The same rows, which fail at the first formula."""

    def is_formula(text: str) -> str:
        return f"regexp_matches({text}, '{FORMULA}') AND NOT regexp_matches({text}, '{NUMBER}')"

    def checked(cell: str) -> str:
        refusal = "'" + REFUSAL.replace("'", "''") + "'"
        return f"if({is_formula(cell)}, error(format({refusal}, {cell})), {cell})"

    headings = f"FROM unnest(?::VARCHAR[]) AS headings (heading) WHERE {is_formula('heading')}"
    if formula := connection.execute(headings, [rows.columns]).fetchall():
        raise RnaduckError(REFUSAL.format(*formula[0]))
    cells = [
        checked(f"#{place}::VARCHAR") if kind.id in ("varchar", "enum") else f"#{place}"
        for place, kind in enumerate(rows.types, 1)
    ]
    return rows.select(
        ", ".join(f"{cell} AS {quote_name(name)}" for cell, name in zip(cells, rows.columns, strict=True))
    )


def _table(rows: Relation, width: int, height: int, null: str) -> str:
    """DuckDB's box. A long result is cut to its two ends first, so that they and the count are the true ones."""
    held, height = rows.limit(_COUNTED_ROWS + 1).materialize(), min(height, _DRAWN_ROWS)
    total = drawn = len(held)
    if total > _COUNTED_ROWS:
        return _box(held.limit(height), width, height, null).rstrip() + f"\nThe first of over {_COUNTED_ROWS:,} rows\n"
    if total > _DRAWN_ROWS:
        drawn = height + 4  # DuckDB shows up to three rows too many rather than leave them out
        ends = f"row_number() OVER () NOT BETWEEN {drawn // 2 + 1} AND {total - (drawn + 1) // 2}"
        held = held.project(f"*, {ends} AS _rna_end").filter("_rna_end").project("* EXCLUDE (_rna_end)")
    body, corner, footer = _box(held, width, height, null).rpartition("┘")
    return body + corner + footer.replace(f"{drawn} rows", f"{total} rows")


def _box(rows: Relation, width: int, height: int, null: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as text:
        rows.show(max_width=width, max_rows=height, null_value=null)
    return text.getvalue().rstrip("\n") + "\n"


def _list(names: list[str], rows: list[list[str]], headers: bool) -> Iterator[str]:
    return ("|".join(row) for row in [names] * headers + rows)


def _line(names: list[str], rows: list[list[str]], _headers: bool) -> Iterator[str]:
    width = max(5, *map(len, names))
    for place, row in enumerate(rows):
        yield from [""] * (place > 0)
        yield from (f"{name:>{width}} = {text}" for name, text in zip(names, row, strict=True))


def markdown(names: Sequence[str], rows: Sequence[Sequence[str]], _headers: bool = True) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|").replace("\n", " ") for cell in cells) + " |"

    yield from (line(names), "|" + "---|" * len(names), *map(line, rows))


LINE_FORMATS: dict[str, Callable[[list[str], list[list[str]], bool], Iterator[str]]] = {
    "list": _list,
    "line": _line,
    "markdown": markdown,
}
