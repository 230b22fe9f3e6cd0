"""`rnaduck sql`."""

import click


@click.command("sql")
@click.argument("database", metavar="DB")
@click.argument("query")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "tsv", "json"], case_sensitive=False),
    help="By default the ending of FILE decides, or else table.",
)
@click.option("-o", "--output", metavar="FILE", help="Write to this file, not to standard output.")
@click.option(
    "--verbatim", is_flag=True, help="Write CSV or TSV even with text that a spreadsheet takes for a formula."
)
def command(database: str, query: str, output_format: str | None, output: str | None, verbatim: bool) -> None:
    """Run a query on a study.

    DB may be :memory:. Of several statements, the last one's rows are shown.
    """
    from rnaduck.querying import run_query

    run_query(database, query, output_format, output, verbatim=verbatim)
