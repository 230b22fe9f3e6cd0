"""rnaduck simulate"""

from pathlib import Path
from typing import Any

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_RANGE: dict[str, Any] = {"nargs": 2, "type": float, "metavar": "LOW HIGH"}


@click.command("simulate", context_settings={"show_default": True})
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", default=1, help="The same seed and options give the same files.")
@click.option("--annotation", type=_FILE, help="Use these genes (GTF or GFF3) instead of made-up ones.")
@click.option("--fasta", type=_FILE, help="Use this genome for the annotation, unchanged: no families are added.")
@click.option("--genes", default=400, help="How many genes to make up.")
@click.option("--samples", default=6, help="Half are controls, half treated.")
@click.option("--fragments", default=30_000, help="Reads or read pairs in each sample.")
@click.option("--changed", default=0.1, help="Share of the expressed genes that the treatment changes.")
@click.option("--log2-fold-change", default=(1.0, 3.0), **_RANGE, help="Size of the changes, up or down.")
@click.option("--dispersion", default=0.03, help="The median gene's negative-binomial dispersion.")
@click.option("--skew", default=1.0, help="How steeply expression falls with rank; 1 is as in a human library.")
@click.option("--multimapped", default=0.15, help="Share of fragments with more than one placement.")
@click.option("--families", type=int, help="In its place: this many families, in each of which one gene changes.")
@click.option("--identity", default=(0.99, 1.0), **_RANGE, help="Identity of a copy to its parent gene.")
@click.option("--intronic", default=0.15, help="Share of fragments from introns.")
@click.option("--intergenic", default=0.05, help="Share of fragments from between genes.")
@click.option(
    "--degradation",
    type=click.Choice(["I", "II", "III", "IV"]),
    help="Lose 5' ends: in no sample, in random ones, in one group, or more in the treated.",
)
@click.option(
    "--decay", type=click.Choice(["lognormal", "exponential", "linear"]), default="lognormal", help="That loss's shape."
)
@click.option("--read-length", default=100, help="Bases in each read.")
@click.option("--fragment-length", type=int, show_default="two reads and 50", help="Mean bases in a fragment.")
@click.option("--paired/--single", default=True, help="Sequence both ends of a fragment, or one.")
@click.option(
    "--strand", type=click.Choice(["none", "forward", "reverse"]), default="reverse", help="Read 1 against its RNA."
)
@click.option("--format", type=click.Choice(["bam", "fastq"]), default="bam", help="Aligned or raw reads.")
@click.option("--sort/--no-sort", default=True, help="Sort BAM files by position, or keep an aligner's order.")
@click.option("--origins/--no-origins", default=True, help="Write where each fragment came from.")
@click.option("--threads", type=int, show_default="all cores", help="Threads to use.")
@click.option("--overwrite", is_flag=True, help="Replace files of the same names in DIRECTORY.")
def command(directory: Path, **options: Any) -> None:
    """Simulate a study whose truth is known.

    Writes a genome, its annotation, reads, a sample sheet and tables of the truth to DIRECTORY.
    """
    from rnaduck.simulator import simulate

    study = simulate(directory, progress=True, **options)
    click.echo(f"Wrote {sum(study.records.values()):,} records. The sample sheet is {study.samples}.")
