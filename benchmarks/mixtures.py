"""The mixture model and the scoring of methods against R, and deconvolution against its limit.

Times are wall clock and warm. rnaduck reads its counts from a study, whereas R has its matrix in memory.
rnaduck may use every core, and R uses one.
"""

import timeit
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rnaduck
from benchmarks.harness import Row, measure, require
from rnaduck.simulator import simulate_mixtures
from rnaduck.udfs.mixture.model import fit_titration

COMPARISONS = ["A:B", "C:D", "A:C", "D:B"]
METHODS = ["edger_exact", "edger_lrt", "voom", "voom_qw", "deseq2"]


def run(work: Path, data: Path) -> Iterator[Row]:
    yield from against_r(data / "counts" / "seqc")
    yield from deconvolution(work / "titration", 2000)


def best_seconds(db: rnaduck.Study, query: str, runs: int = 3) -> float:
    return min(timeit.repeat(lambda: db.sql(query).to_arrow_table(), number=1, repeat=runs))


def against_r(folder: Path) -> Iterator[Row]:
    files = folder / "counts.tsv.gz", folder / "samples.tsv"
    output = measure(["Rscript", Path(__file__).with_suffix(".R"), *files, *COMPARISONS]).output
    in_r = {name: float(value) for name, value in (line.split("\t") for line in output.splitlines())}
    with rnaduck.connect() as db:
        db.load(counts=files[0], samples=files[1])
        [(mean_abs_m,)] = db.sql("SELECT avg(abs(m)) FROM fit_mixture()").fetchall()
        require(abs(mean_abs_m - in_r["mean_abs_m"]) < 1e-6, "fit_mixture differs from limma's.")
        seconds = best_seconds(db, "FROM fit_mixture()")
        yield Row(f"fit_mixture, {folder.name}", seconds, "limma", in_r["fit_seconds"], note="with filter and TMM")
        note = "R is given filtered, normalised logs"
        yield Row(
            f"fit_mixture against fitmixture alone, {folder.name}", seconds, "limma", in_r["model_seconds"], note=note
        )

        samples = db.sql("""
            SELECT proportion, list(log2(cpm + 0.1) ORDER BY gene_id) AS log_cpm
            FROM expression JOIN samples USING (sample_id) SEMI JOIN fit_mixture() USING (gene_id)
            GROUP BY sample_id, proportion
        """).fetchnumpy()
        values, proportions = np.stack(samples["log_cpm"]).T, samples["proportion"]
        seconds = min(timeit.repeat(lambda: fit_titration(values, proportions, -5), number=1, repeat=5))
        yield Row(f"The mixture model alone, {folder.name}", seconds, "limma", in_r["model_seconds"])

        query = f"FROM score_methods({COMPARISONS}, {METHODS})"
        for comparison, method, calls, *_ in db.sql(query).fetchall():
            require(abs(calls / in_r[f"{comparison} {method}"] - 1) < 0.005, f"{method} differs on {comparison}.")
        task, note = f"Five methods on four comparisons, {folder.name}", "R only tests; rnaduck also scores"
        seconds = best_seconds(db, query, runs=1)  # as many as R gets
        yield Row(task, seconds, "edgeR, limma, DESeq2", in_r["methods_seconds"], note=note)


def deconvolution(folder: Path, genes: int) -> Iterator[Row]:
    study = simulate_mixtures(folder, reads=False, overwrite=True, genes=genes, fragments=10_000_000)
    with rnaduck.connect() as db, warnings.catch_warnings(action="ignore", category=rnaduck.RnaduckWarning):
        db.load(counts=study.counts, samples=study.samples)
        db.sql("CREATE TABLE polya AS FROM samples WHERE kit = 'polya'")
        for method in ("demix", "isopure", "nnls"):
            arguments = f"'p000', 'p100', '{method}', profiles := {method != 'nnls'}, min_cpm := 0, sheet := 'polya'"
            seconds = best_seconds(db, f"FROM deconvolve({arguments})")
            yield Row(f"deconvolve by {method}, {genes:,} genes x 12", seconds, note="the limit is 5 s")
