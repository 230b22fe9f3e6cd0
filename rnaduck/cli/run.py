"""`rnaduck run`."""

from typing import Any

import click

from rnaduck.cli.load import load_options


@click.command("run")
@click.argument("database", metavar="DB")
@load_options
@click.option("--design", metavar="FORMULA", help="Such as '~ batch + condition'. By default the variable alone.")
@click.option(
    "--compare",
    metavar="[VARIABLE:]TARGET:REFERENCE",
    multiple=True,
    help="A comparison to test. Two conditions need none if one is named as a control.",
)
@click.option("--exclude", metavar="SAMPLE", multiple=True, help="Keep this sample in the tables, but out of the fits.")
@click.option("--report", metavar="HTML", help="Write the study's report to this file.")
def command(database: str, **options: Any) -> None:
    """Load a study, test and audit it, and print the top genes.

    The results are stored in DB: findings has the verdicts, and de_results the plain test. A second run loads and
    computes only what is new.
    """
    from rnaduck.workflow import run

    print_findings(run(database, table="findings", progress=True, **options), database, options["report"])


def print_findings(findings: Any, database: str, report: str | None) -> None:
    import shlex

    from rnaduck.summary import summary

    click.echo(summary(findings))
    click.echo(f"For every gene: rnaduck sql {shlex.quote(database)} 'FROM findings'", err=True)
    if report:
        click.echo(f"The report is {report}. Open it in a browser.", err=True)
