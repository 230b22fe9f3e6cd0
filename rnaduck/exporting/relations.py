"""Any table, view or query, row by row or spread into a matrix."""

import duckdb

from rnaduck.database import quote_name
from rnaduck.errors import RnaduckError
from rnaduck.exporting import KINDS
from rnaduck.exporting.job import Job, Samples
from rnaduck.exporting.matrices import write_matrix
from rnaduck.exporting.tables import write_rows
from rnaduck.udfs.errors import unquoted

_RELATIONS = """
    SELECT table_name FROM information_schema.tables
    WHERE table_catalog IN (current_database(), 'temp') AND table_schema = 'main'
    ORDER BY table_name
"""


def write_relation(job: Job, sample: Samples = (), wide: str | None = None, gene_names: bool = False) -> None:
    rows = job.connection.sql(_query(job))
    if wide:
        write_matrix(job, rows, wide, sample, gene_names)
    elif gene_names:
        raise RnaduckError("--gene-names is for a matrix. Add --wide COLUMN, or join genes in a query.")
    else:
        write_rows(job, rows, sample)


def _query(job: Job) -> str:
    names = [name for (name,) in job.connection.execute(_RELATIONS).fetchall()]
    if job.kind in map(str.lower, names):
        return f"FROM {quote_name(job.what)}"
    if len(job.what.split()) < 2:
        raise RnaduckError(
            f"There is nothing called '{job.what}' to export. Name one of {', '.join(KINDS)}; a query, such as "
            f'"FROM pca()"; or a table or view: {unquoted(names, 50)}.'
        )
    if [statement.type for statement in duckdb.extract_statements(job.what)] != [duckdb.StatementType.SELECT]:
        raise RnaduckError(
            "Only one query that reads can be exported, and a PIVOT only with IN (...). `rnaduck sql` runs the others."
        )
    return job.what
