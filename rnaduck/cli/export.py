"""`rnaduck export`."""

from typing import Any

import click

_FORMATS = ["csv", "tsv", "parquet", "xlsx", "h5ad", "bedgraph", "bigwig"]


@click.command("export")
@click.argument("database", metavar="DB")
@click.argument("what")
@click.option("-o", "--output", metavar="FILE", help="Write to this file, not to standard output.")
@click.option("--format", type=click.Choice(_FORMATS, case_sensitive=False), help="By default FILE's ending decides.")
@click.option(
    "--verbatim", is_flag=True, help="Write CSV or TSV even with text that a spreadsheet takes for a formula."
)
@click.option("--sample", metavar="NAME", multiple=True, help="Only this sample; repeat it for more.")
@click.option("--gene-names", is_flag=True, help="Add gene_name after gene_id, in a matrix or a test.")
@click.option("--long", is_flag=True, help="A row for each sample and gene, in place of a matrix.")
@click.option("--wide", metavar="COLUMN", help="A matrix of this column of a table, view or query.")
@click.option("--method", metavar="NAME", help="For normalized, by default tmm; for edger, by default edger_ql.")
@click.option("--log-cpm", is_flag=True, help="For normalized: log2 counts per million.")
@click.option("--compare", metavar="[VARIABLE:]TARGET:REFERENCE", help="For a test; by default what run compared.")
@click.option("--design", metavar="FORMULA", help="For a test; by default what run fitted.")
@click.option(
    "--reads",
    type=click.Choice(["counted", "unique", "all"]),
    help="For a track: the fragments in counts (default), the reads that map once, or all primary records.",
)
@click.option("--strand", type=click.Choice(["plus", "minus"]), help="For a track: only RNA of this strand.")
@click.option("--per-million", is_flag=True, help="For a track: depth per million counted fragments.")
@click.option("--mark", is_flag=True, help="For gtf: keep the spurious genes, and mark them.")
def command(database: str, what: str, output: str | None, **options: Any) -> None:
    """Write a part of a study for another program.

    \b
    WHAT is one of:
      counts, cpm, fpkm, tpm, normalized   a matrix of genes by samples
      anndata                              counts, with samples, genes and results
      deseq2, edger                        a test, under that package's column names
      bedgraph, bigwig                     coverage; {sample} in FILE makes one for each sample
      multiqc                              custom content; FILE is a folder, or NAME_mqc.json
      gtf                                  the genes, without those that only look expressed
      any table, view or query             its rows

    Matrices, tests and rows go to .csv, .tsv (either may end in .gz), .parquet or .xlsx; matrices also to .h5ad.
    """
    from rnaduck.exporting import export

    export(database, what, output, **options)
