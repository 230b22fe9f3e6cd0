"""`rnaduck demo`."""

from pathlib import Path

import click

from rnaduck.cli.run import print_findings


@click.command("demo")
@click.argument("directory", metavar="[DIR]", default="rnaduck-demo")
def command(directory: str) -> None:
    """Simulate a small study, run it, print the top genes and write the report.

    The reads, the truth, the study and the report go into DIR, by default rnaduck-demo.
    """
    from rnaduck.workflow import DEMO_REPORT, DEMO_STUDY, demo

    findings = demo(directory, table="findings", progress=True)
    print_findings(findings, str(Path(directory, DEMO_STUDY)), str(Path(directory, DEMO_REPORT)))
