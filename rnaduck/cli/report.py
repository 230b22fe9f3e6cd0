"""`rnaduck report`."""

import click


@click.command("report")
@click.argument("database", metavar="DB")
@click.option("-o", "--output", metavar="HTML", required=True, help="The file to write.")
def command(database: str, output: str) -> None:
    """Write a study's report: one HTML file that works offline.

    It shows what DB holds, and says what is missing. DB is only read.
    """
    from rnaduck.reporting import write_report
    from rnaduck.study import connect

    with connect(database, read_only=True) as study:
        write_report(study, output)
    click.echo(f"Wrote {output}. Open it in a browser.", err=True)
