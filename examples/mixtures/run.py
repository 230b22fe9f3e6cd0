"""The analysis of Holik et al. (2017), on a simulated titration or on a matrix. docs/mixtures.md explains it."""

import tempfile
from pathlib import Path

import click
from matplotlib.figure import Figure
from plots import FIGURES

import rnaduck
from rnaduck.simulator import simulate_mixtures

METHODS = ["edger_exact", "edger_lrt", "voom", "voom_qw", "deseq2", "bayseq", "bayseq_norm"]
# The tables to write, by the SQL file that makes them.
TABLES = {
    "titration": ["signal_and_noise", "kit_agreement", "scores", "overlaps", "deconvolution"],
    "degraded": ["degraded_scores"],
    "reads": ["regions", "splicing_scores"],
}
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("output", type=click.Path(file_okay=False, path_type=Path))
@click.option("--counts", type=FILE, help="A matrix of genes by samples, in place of the simulation.")
@click.option(
    "--samples", type=FILE, help="Its sheet: proportion, and perhaps kit and replicate (R2D is R2, degraded)."
)
@click.option("--method", "methods", multiple=True, default=METHODS, help="Repeat it for each method to compare.")
@click.option("--genes", default=1000, help="Genes to simulate.")
@click.option("--fragments", default=200_000, help="Reads to simulate in each of the 40 libraries.")
def main(
    output: Path, counts: Path | None, samples: Path | None, methods: tuple[str, ...], genes: int, fragments: int
) -> None:
    """Write tables (CSV) and figures (PNG) to OUTPUT, a new or empty folder."""
    if samples and not counts:
        raise click.UsageError("--samples goes with --counts.")
    if output.exists() and any(output.iterdir()):
        raise click.UsageError(f"{output} is not empty.")
    with rnaduck.connect() as db, tempfile.TemporaryDirectory() as scratch:
        if counts:
            db.load(counts=counts, samples=samples)
        else:
            study = simulate_mixtures(scratch, genes=genes, fragments=fragments)
            db.load(annotation=study.annotation, samples=study.samples, alignments=False)

        def run(step: str) -> None:
            db.connection.execute(Path(__file__).with_name(f"{step}.sql").read_text())

        db.connection.execute("SET VARIABLE methods = ?", [list(methods)])
        run("design")
        has_degraded = db.sql("FROM design WHERE degraded").fetchall()
        steps = ["titration", *(["degraded"] if has_degraded else []), *([] if counts else ["reads"])]
        for step in steps:
            run(step)

        output.mkdir(parents=True, exist_ok=True)
        for name in (name for step in steps for name in TABLES[step]):
            click.echo(name)
            db.sql(f'FROM "{name}"').show(max_rows=30)
            db.sql(f'FROM "{name}"').write_csv(str(output / f"{name}.csv"))
        for draw in FIGURES:
            figure = Figure((9, 5), layout="constrained")
            draw(db, figure)
            figure.savefig(output / f"{draw.__name__}.png", dpi=130)


if __name__ == "__main__":
    main()
