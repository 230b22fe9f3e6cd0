"""`rnaduck run`."""

from typing import Any

import click

from rnaduck.cli.load import load_options

_TOP = 10
_FDR = 0.05
_FORMATS = {"gene_id": "", "gene_name": "", "mean_count": ".1f", "log2fc": ".2f", "pvalue": ".2e", "padj": ".2e"}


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
def command(database: str, **options: Any) -> None:
    """Load a study, test it and print the top genes.

    The results are stored in DB as the table de_results. A second run loads only what is new.
    """
    from rnaduck.workflow import run

    print_top_genes(run(database, progress=True, **options), database)


def print_top_genes(results: Any, database: str) -> None:
    """`results` is `de_results` as an Arrow table, in its stored order."""
    import shlex

    tested: dict[str, list[dict[str, Any]]] = {name: [] for name in results["comparison"].unique().to_pylist()}
    for gene in results.filter(results["pvalue"].is_valid()).to_pylist():
        tested[gene["comparison"]].append(gene)
    for comparison, genes in tested.items():
        if not genes:
            click.echo(f"{comparison}: too few genes have enough counts to test.\n")
            continue
        changed = sum(gene["padj"] is not None and gene["padj"] < _FDR for gene in genes)
        click.echo(
            f"{comparison} ({genes[0]['method']}, {genes[0]['design']}): "
            f"{changed:,} of {len(genes):,} tested genes differ at a false discovery rate of {_FDR}.\n"
        )
        click.echo(_as_text(genes[:_TOP]) + "\n")
    click.echo(f"For every gene: rnaduck sql {shlex.quote(database)} 'FROM de_results'", err=True)


def _as_text(genes: list[dict[str, Any]]) -> str:
    columns = []
    for name, number_format in _FORMATS.items():
        cells = [name, *("" if gene[name] is None else format(gene[name], number_format) for gene in genes)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if number_format else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))
