"""Makes the inputs, runs rnaduck and its peers side by side, checks that they agree, and prints the ratios."""

import importlib
import tempfile
from pathlib import Path

import click

from benchmarks.harness import HEADING, RNADUCK, measure

SUITES = {
    **{name: f"reads.{name}" for name in ("main_job", "other_inputs", "flags", "formats", "questions", "cohort")},
    **{name: f"reads.{name}" for name in ("memory", "start_up")},
    "awkward": "awkward.memory",
    "awkward_tenfold": "awkward.memory_at_tenfold",
    "statistics": "statistics.run",
    "multiread_queries": "multireads.queries",
    "multiread_peers": "multireads.beside_peers",
    "paralog_accuracy": "paralogs.accuracy",
    "paralog_tests": "paralogs.false_discoveries",
    "fuzzy_paper": "paralogs.paper",
    "quality": "quality.run",
    "degradation": "degradation.speed",
    "degradation_at_scale": "degradation.at_scale",
    "simulations": "degradation.simulations",
    "mixtures": "mixtures.run",
    "export": "export.run",
    "report": "report.run",
    **{f"pseudogene_{name}": f"pseudogenes.{name}" for name in ("accuracy", "real_reads", "speed")},
    "findings": "findings.false_discoveries",
    "whole_run": "whole_run.run",
    "crashes": "crashes.run",
    **{name: f"cohorts.{name}" for name in ("many_samples", "job_array", "dask_workers")},
}
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--work", type=FOLDER, default=Path(__file__).parent / "work", help="For inputs and outputs: 45 GB.")
@click.option("--data", type=FOLDER, envvar="RNADUCK_DATA", default=Path(__file__).parents[2] / "shared/data")
def main(suites: tuple[str, ...], work: Path, data: Path) -> None:
    """Run these suites, or all of them. Nothing else should be running."""
    if not data.is_dir():
        raise click.UsageError(f"The real data is not in {data}. Give --data.")
    work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        measure([RNADUCK, "demo", folder])  # compiles the kernels
    click.echo(HEADING)
    for suite in suites or SUITES:
        module, function = SUITES[suite].split(".")
        for row in getattr(importlib.import_module(f"benchmarks.{module}"), function)(work, data):
            click.echo(row)


main()
