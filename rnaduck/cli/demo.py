"""`rnaduck demo`."""

from pathlib import Path

import click

from rnaduck.cli.run import print_top_genes


@click.command("demo")
@click.argument("directory", metavar="[DIR]", default="rnaduck-demo")
def command(directory: str) -> None:
    """Simulate a small study, run it and print the top genes.

    The reads, the truth and the study go into DIR, by default rnaduck-demo.
    """
    from rnaduck.workflow import DEMO_STUDY, demo

    print_top_genes(demo(directory, progress=True), str(Path(directory, DEMO_STUDY)))
