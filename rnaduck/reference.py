"""What the catalogue says of tables, views and functions: the shell's `.help`, and the page of the SQL reference.

`python -m rnaduck.reference > docs/sql-reference.md` writes the page.
"""

import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import duckdb

from rnaduck.catalog import names_in, scripts
from rnaduck.database import Connection, quote_name
from rnaduck.functions import public_macros
from rnaduck.migration import create_study
from rnaduck.rendering import markdown
from rnaduck.study import connect

# DuckDB has no comments on parameters. These mean the same in every function that has them with the default NULL.
SHARED_ARGUMENTS = {
    "variable": "A column of the sheet. By default what `run` stored, or else condition.",
    "design": "A formula as in R. By default what `run` stored, or else ~ variable.",
    "within": "Where to compare, when the variable is in an interaction: {genotype: 'WT'}.",
    "contrast": "In place of target and reference, weights of coefficients: MAP {'name': 1}.",
    "reduced": "In place of target and reference, a smaller design. What it leaves out is tested.",
    "prefilter": "Whether to use only the genes that pass expression_filter().",
    "offsets": "The name of a relation with sample_id, gene_id and log_offset, or false.",
    "hits": "The name of a relation like read_hits, which is the default.",
    "source": "The name of a table, view or CTE to read in place of the study's counts, exon_counts or trapezoids.",
    "sheet": "The name of a relation with sample_id and covariates, in place of samples. Only its samples are used.",
    "study": "The name of an attached study. It is required when there are several.",
}
_RELATIONS = """
    SELECT r.database_name, r.schema_name, r.name, r.kind, r.comment,
        list((c.column_name, c.data_type, coalesce(c.comment, '')) ORDER BY c.column_index)
    FROM (
        SELECT database_name, schema_name, table_name AS name, 'table' AS kind, comment, internal FROM duckdb_tables()
        UNION ALL
        SELECT database_name, schema_name, view_name, 'view', comment, internal FROM duckdb_views()
    ) AS r
    JOIN duckdb_columns() AS c
        ON (r.database_name, r.schema_name, r.name) = (c.database_name, c.schema_name, c.table_name)
    WHERE NOT r.internal AND r.schema_name != '_rna' AND NOT starts_with(r.name, '_rna_')
    GROUP BY r.database_name, r.schema_name, r.name, r.kind, r.comment
    ORDER BY r.database_name NOT IN (current_database(), 'temp'), r.database_name, r.schema_name, r.name
"""
_MACRO_COMMENTS = """
    SELECT function_name, arg_max(comment, database_name = 'temp') FROM duckdb_functions()
    WHERE NOT internal AND database_name IN (current_database(), 'temp') GROUP BY function_name
"""


@dataclass(frozen=True)
class Relation:
    name: str  # with its database and schema, unless they are the current ones
    kind: str
    comment: str
    columns: list[tuple[str, str, str]]  # name, type, comment


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[str]  # as they are declared: `method := 'deseq2'`
    is_table: bool
    needs_python: bool
    comment: str

    def signature(self, width: int) -> str:
        glued = ", ".join(parameter.replace(" ", "\0") for parameter in self.parameters)
        call = f"{'FROM' if self.is_table else 'SELECT'} {self.name}({glued})"
        return textwrap.fill(call, width, subsequent_indent="    ", break_on_hyphens=False).replace("\0", " ")


def relations(connection: Connection) -> list[Relation]:
    """The tables and views of all attached databases, the user's own too, without rnaduck's internals."""
    [(current,)] = connection.execute("SELECT current_database()").fetchall()
    found = []
    for database, schema, name, kind, comment, columns in connection.execute(_RELATIONS).fetchall():
        path = [database] * (database not in (current, "temp")) + [schema] * (schema != "main") + [name]
        found.append(Relation(".".join(map(as_typed, path)), kind, comment or "", columns))
    return found


def functions(connection: Connection) -> list[Function]:
    """rnaduck's public functions. The catalogue lacks the defaults of parameters, so they come from the SQL files."""
    comments = dict(connection.execute(_MACRO_COMMENTS).fetchall())
    found = [
        Function(name, _split(parameters), is_table, folder == "statistics", comments.get(name) or "")
        for folder in ("queries", "statistics")
        for text in scripts(folder)
        for name, parameters, is_table in public_macros(text)
    ]
    return sorted(found, key=lambda function: function.name)


def as_typed(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) else quote_name(name)


def _split(parameters: str) -> list[str]:
    """At the commas that are outside quotes and brackets."""
    return [" ".join(part.split()) for part in re.findall(r"(?:'[^']*'|\[.*?\]|\{.*?\}|[^,])+", parameters[1:-1])]


def result_columns(connection: Connection, function: Function) -> list[str]:
    """With its default arguments. Empty where they depend on a relation that the caller gives. Nothing is run."""
    required = ["NULL" for parameter in function.parameters if ":=" not in parameter]
    try:
        return connection.sql(f"FROM {function.name}({', '.join(required)})").columns if function.is_table else []
    except duckdb.Error:
        return []


def help_on(connection: Connection, name: str, width: int) -> str:
    """Plain text on the relations and functions of this name. Empty if there are none."""

    def wrapped(text: str, label: str = "") -> Iterator[str]:
        for line in text.splitlines() or [""]:
            yield textwrap.fill(line, width, initial_indent=label, subsequent_indent=" " * len(label)) or label.rstrip()

    def listed(meanings: dict[str, str]) -> Iterator[str]:
        for label, meaning in meanings.items():
            yield from wrapped(" ".join(meaning.split()), f"  {label:{max(map(len, meanings))}}  ")

    parts: list[list[str]] = []
    for function in functions(connection):
        if function.name == name.lower():
            shared = {one: text for one, text in SHARED_ARGUMENTS.items() if f"{one} := NULL" in function.parameters}
            parts += [[function.signature(width)], [*wrapped(function.comment)], [*listed(shared)]]
            if columns := result_columns(connection, function):
                parts.append([*wrapped(", ".join(columns), "Columns: ")])
    for relation in relations(connection):
        if name.lower() in (relation.name.lower(), relation.name.lower().strip('"')):
            columns_of = {f"{column} {kind.lower()}": comment for column, kind, comment in relation.columns}
            parts += [[f"{relation.name} ({relation.kind})", *wrapped(relation.comment)], [*listed(columns_of)]]
    return "\n\n".join("\n".join(lines).rstrip() for lines in parts if any(lines))


def create_whole_study(connection: Connection) -> None:
    """An empty study that also has every table of results."""
    create_study(connection)
    connection.execute("\n".join(scripts("statistics/results")))


def reference_page() -> str:
    with connect() as study:
        create_whole_study(study.connection)
        return "\n".join(_page(study.connection))


def _page(connection: Connection) -> Iterator[str]:
    tables, macros = relations(connection), functions(connection)
    yield "# SQL reference\n"
    yield "`python -m rnaduck.reference > docs/sql-reference.md` writes this page from the comments in `sql/`."
    yield "In [the shell](shell.md), `.help NAME` shows the same. [Querying a study](queries.md) has the conventions.\n"
    for title, names in [
        ("Tables and views", [table.name for table in tables]),
        ("Table functions", [macro.name for macro in macros if macro.is_table]),
        ("Scalar and list functions", [macro.name for macro in macros if not macro.is_table]),
    ]:
        yield f"**{title}:** " + ", ".join(f"[{name}](#{name})" for name in names) + "\n"
    yield "## Tables and views\n"
    for table in tables:
        origin = " It exists once `rnaduck run` has stored it." * (table.name in names_in("statistics/results"))
        yield f"### {table.name}\n\n{table.kind.capitalize()}. {_escaped(table.comment)}{origin}\n"
        rows = [(f"`{name}`", kind.lower(), _escaped(comment)) for name, kind, comment in table.columns]
        yield from (*markdown(["Column", "Type", "Meaning"], rows), "")
    yield "## Functions\n\nThese arguments mean the same wherever their default is NULL.\n"
    yield from (*markdown(["Argument", "Meaning"], [(f"`{one}`", text) for one, text in SHARED_ARGUMENTS.items()]), "")
    for macro in macros:
        yield f"### {macro.name}\n\n```text\n{macro.signature(116)}\n```\n"
        yield _escaped(macro.comment) + "\nIt also works in the stock `duckdb` shell." * (not macro.needs_python) + "\n"
        if columns := result_columns(connection, macro):
            yield f"Columns: `{', '.join(columns)}`\n"


def _escaped(comment: str) -> str:
    return re.sub(r"<(?=\w)", "&lt;", comment)


if __name__ == "__main__":
    sys.stdout.buffer.write(reference_page().encode())
