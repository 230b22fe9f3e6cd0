"""The study's genes as a GTF file, without those that only look expressed."""

import gzip

from rnaduck.catalog import script
from rnaduck.database import value_of
from rnaduck.errors import RnaduckError
from rnaduck.exporting.job import Job

_IS_STORED = """
SELECT count(*) FROM duckdb_tables()
WHERE (database_name, schema_name, table_name) = (current_database(), 'main', 'spurious_loci')
"""


def write_gtf(job: Job, mark: bool = False) -> None:
    """With `mark` they stay, and say so. The verdicts are those that `run` stored, if it did."""
    if job.format is not None:
        raise RnaduckError(f"gtf cannot be written as {job.format}. End the file's name in .gtf or .gtf.gz.")
    loci = "main.spurious_loci" if value_of(job.connection, _IS_STORED) else "spurious_genes()"
    draft = job.draft()
    lines = job.connection.execute(
        f"WITH _rna_loci AS (FROM {loci}) FROM (\n{script('steps/gtf_lines').rstrip().rstrip(';')})", {"mark": mark}
    )
    with (gzip.open if job.is_gzipped else open)(draft, "wt", encoding="utf-8", newline="\n") as file:
        while rows := lines.fetchmany(50_000):
            file.writelines(f"{line}\n" for (line,) in rows)
