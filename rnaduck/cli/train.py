"""rnaduck train"""

from pathlib import Path
from typing import Any

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("train", context_settings={"show_default": True})
@click.option(
    "-o", "--output", required=True, metavar="MODEL", help="The JSON file to write; gzipped if it ends in .gz."
)
@click.option("--annotation", type=_FILE, help="With --fasta: simulate reads from these genes, not made-up families.")
@click.option("--fasta", type=_FILE, help="Their genome.")
@click.option(
    "--aligner",
    "aligners",
    multiple=True,
    help="hisat2, hisat2-annotated, hisat2-secondary, star, star-annotated or star-default-tags; by default all. "
    "Or a command that reads {reads1} and {reads2} and prints SAM. Repeat it for several.",
)
@click.option("--classifier", type=click.Choice(["forest", "tree", "svm"]), default="forest", help="What to fit.")
@click.option("--rounds", default=22, help="Samples to simulate and align.")
@click.option("--fragments", default=100_000, help="Read pairs in each.")
@click.option("--read-length", type=int, help="Bases in each read: by default 100, or several on made-up families.")
@click.option("--assemble/--no-assemble", default=True, help="Learn from StringTie's genes too.")
@click.option("--false-removals", default=0.02, help="Share of the expressed genes with an edge that may be flagged.")
@click.option("--compare", is_flag=True, help="Cross-validate all three classifiers, also on the paper's features.")
@click.option("--seed", default=1, help="Of the simulations.")
@click.option("--work", type=click.Path(file_okay=False, path_type=Path), help="Keep reads and alignments here.")
def command(output: str, **options: Any) -> None:
    """Train a model for spurious_genes().

    Simulates reads, aligns them, fits a classifier, and prints its cross-validation by gene family. With no other
    option it rebuilds the default model, which needs HISAT2, STAR, StringTie and scikit-learn.
    """
    from rnaduck.spurious.training import train

    figures = train(output, **options)
    click.echo("\t".join(figures.column_names))
    for row in figures.to_pylist():
        click.echo("\t".join(f"{value:.3f}" if isinstance(value, float) else str(value) for value in row.values()))
