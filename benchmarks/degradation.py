"""`degnorm` beside the R package for speed, and beside other corrections on simulations whose truth is known."""

import os
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

import rnaduck
from benchmarks.harness import RNADUCK, Row, measure, require
from benchmarks.inputs import alignments, human_annotation
from rnaduck.simulator import simulate_coverage

HERE = Path(__file__).parent
FIGURES = HERE.parent / "docs/figures"
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
GENES = 2000
# The estimator 'decay' was tuned on the seeds 1 and 2, and not on the linear shape. A rate of false discoveries
# needs more calls than one study makes, so setting III has three.
SEEDS = {"I": (101,), "II": (102,), "III": (103, 104, 105), "IV": (106,)}
STUDIES = [("lognormal", "I")] + [
    (decay, setting) for decay in ("lognormal", "exponential", "linear") for setting in ("II", "III", "IV")
]
# For each correction: its normalised counts, and the arguments with which `de` tests it.
CORRECTIONS = {
    "latent counts": ("FROM normalized(method := 'upper_quartile', source := 'latent')", "source := 'latent'"),
    "upper quartile": ("FROM normalized(method := 'upper_quartile')", "source := 'counts'"),
    "TIN": ("FROM normalized(method := 'tin', tin := 'tins')", "source := 'corrected'"),
    "RUVr": ("FROM normalized(method := 'ruvr')", "sheet := 'with_factor', design := '~ w1 + condition'"),
    "nmf": ("SELECT sample_id, gene_id, adjusted_count AS value FROM nmf", "offsets := 'nmf'"),
    "decay": ("SELECT sample_id, gene_id, adjusted_count AS value FROM decay", "offsets := 'decay'"),
}
_PREPARE = """
CREATE TABLE nmf AS FROM degnorm(method := 'nmf');
CREATE TABLE decay AS FROM degnorm(method := 'decay');
CREATE TABLE latent AS SELECT sample_id, gene_id, latent_count AS count FROM truth;
CREATE TABLE fitted AS
SELECT DISTINCT gene_id, log2fc != 0 AS changed FROM truth SEMI JOIN (FROM nmf WHERE di IS NOT NULL) USING (gene_id);
CREATE TABLE with_factor AS FROM samples JOIN ruv_factors(method := 'ruvr') USING (sample_id);
CREATE TABLE tins AS
SELECT sample_id, gene_id, sum((stop - start + 1) * depth) AS area,
    100 * area / exp(sum((stop - start + 1) * depth * ln(depth + (depth = 0)::INT)) / area) / max(stop) AS tin
FROM coverage GROUP BY sample_id, gene_id HAVING area > 0;
"""
_ERROR = """
WITH ratios AS (
    SELECT sample_id, gene_id, log2((count + 0.5) / (latent_count + 0.5)) AS ratio
    FROM corrected JOIN truth USING (sample_id, gene_id) SEMI JOIN fitted USING (gene_id)
)
SELECT stddev_pop(centred) FROM (
    SELECT ratio - avg(ratio) OVER (PARTITION BY gene_id) - avg(ratio) OVER (PARTITION BY sample_id) AS centred
    FROM ratios
)
"""


def speed(work: Path, data: Path) -> Iterator[Row]:
    yield beside_r("real, 132 genes x 3 samples", data / "reads/degnorm_coverage", work)
    yield beside_r("simulated, 60 genes x 8 samples", _written_simulation(60, work / "degraded"), work)


def at_scale(work: Path, data: Path) -> Iterator[Row]:
    yield from whole_study(alignments("paired", work, data), human_annotation(data), work)


def beside_r(task: str, folder: Path, work: Path) -> Row:
    """Both sides have the same cores, their input in memory and their code loaded. Ours is the median of three runs."""
    theirs = work / "degnorm_in_r.csv"
    peer_seconds = float(measure(["Rscript", HERE / "degradation.R", folder, CORES, theirs]).output.split()[-1])
    with duckdb.connect() as connection:
        rnaduck.register(connection)
        for name in ("coverage", "counts"):
            connection.execute(f"CREATE TABLE {name} AS FROM read_csv(?)", [str(folder / f"{name}.tsv.gz")])
        connection.execute("CREATE TABLE samples AS SELECT DISTINCT sample_id FROM counts")
        times = []
        for _ in range(4):
            start = time.perf_counter()
            connection.execute("CREATE OR REPLACE TABLE ours AS FROM degnorm()")
            times.append(time.perf_counter() - start)
        agreeing = (
            "SELECT avg((abs(ours.di - r.di) < 1e-3)::INT) FROM ours JOIN read_csv(?) r USING (sample_id, gene_id)"
        )
        [(share,)] = connection.execute(agreeing, [str(theirs)]).fetchall()
    require(share >= 0.95, f"the degradation indices of {folder}")
    note = f"{CORES} cores; {share:.1%} of DI within 0.001"
    return Row(f"`degnorm()`, {task}", statistics.median(times[1:]), "DegNorm", peer_seconds, note=note)


def whole_study(files: list[Path], annotation: Path, work: Path) -> Iterator[Row]:
    """The files are loaded twice under other names. Whole processes are timed."""
    study, sheet = work / "study.duckdb", work / "sheet.csv"
    study.unlink(missing_ok=True)
    for copy in "ab":
        sheet.write_text("sample,bam\n" + "".join(f"{copy}_{file.stem},{file.absolute()}\n" for file in files))
        measure([RNADUCK, "load", study, "--samples", sheet, "--annotation", annotation])
    for method in ("nmf", "decay"):
        fit = f"degnorm(method := '{method}'"
        few = "WITH few AS (FROM counts WHERE hash(gene_id) % 10 = 0)"
        measure([RNADUCK, "sql", study, f"{few} SELECT count(di) FROM {fit}, source := 'few')"])  # compiles
        cost = measure([RNADUCK, "sql", study, f"SELECT count(di) FROM {fit})"])
        yield Row(f"`{fit})`, all genes x {2 * len(files)} samples", cost.seconds, note=f"{cost.peak_gb:.2f} GB")


def _written_simulation(genes: int, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    study = simulate_coverage("II", genes=genes)
    for name in ("coverage", "counts"):
        duckdb.from_arrow(getattr(study, name)).write_csv(str(folder / f"{name}.tsv.gz"), sep="\t")
    return folder


def simulations(work: Path, data: Path) -> Iterator[Row]:
    """Writes the whole table to `degradation.md` in `work`, and redraws the figure in docs/figures."""
    lines = ["| Decay | Setting | Correction | Median DI | Error | AUC | FDR, edgeR | FDR, DESeq2 |", "|---" * 8 + "|"]
    curves = {}
    for decay, setting in STUDIES:
        studies = [_evaluate(decay, setting, seed) for seed in SEEDS[setting]]
        if decay == "lognormal":
            curves[setting] = studies[0]
        errors, rates = {}, {}
        for name in CORRECTIONS:
            own = [study[name] for study in studies]
            errors[name], area = (statistics.mean(one[figure] for one in own) for figure in ("error", "auc"))
            false_calls, calls = np.sum([one["calls"] for one in own], axis=0).T
            rates[name] = false_calls / calls
            index = f"{np.median(np.concatenate([one['di'] for one in own])):.3f}" if "di" in own[0] else ""
            cells = [
                decay,
                setting,
                name,
                index,
                f"{errors[name]:.3f}",
                f"{area:.3f}",
                *map("{:.1%}".format, rates[name]),
            ]
            lines.append(f"| {' | '.join(cells)} |")
        (work / "degradation.md").write_text("\n".join(lines) + "\n")
        note = f"false discoveries {rates['decay'][1]:.1%} against {rates['nmf'][1]:.1%}"
        yield Row(f"error of 'decay' in {setting}, {decay}", errors["decay"], "'nmf'", errors["nmf"], "log2", note)
    for least, most in ((100, 300), (300, 1000), (1000, 2000), (2000, 3000), (3000, 10_000)):
        fit = curves["I"]["nmf"]
        index = float(np.median(fit["di"][(least <= fit["reads"]) & (fit["reads"] < most)]))
        yield Row(f"median DI of 'nmf' in I, at {least:,} to {most:,} reads", index, unit="")
    _plot(curves)


def _evaluate(decay: str, setting: str, seed: int) -> dict[str, dict[str, Any]]:
    results: dict[str, dict[str, Any]] = defaultdict(dict)
    with duckdb.connect() as connection:
        rnaduck.register(connection)
        connection.execute("SET enable_progress_bar = false")
        for name, table in simulate_coverage(setting, decay=decay, genes=GENES, seed=seed)._asdict().items():
            connection.register(name, table)
        connection.execute(_PREPARE)

        def columns(query: str) -> Any:
            return np.array(connection.execute(query).fetchall(), float).T

        for name, (values, arguments) in CORRECTIONS.items():
            own = results[name]
            connection.execute(
                f"CREATE OR REPLACE TABLE corrected AS SELECT sample_id, gene_id, round(value) count FROM ({values});"
                "CREATE OR REPLACE TABLE nulls AS"
                " FROM corrected SEMI JOIN (FROM fitted WHERE NOT changed) USING (gene_id)"
            )
            own["error"], own["calls"] = columns(_ERROR).item(), []
            own["cv"] = columns("SELECT mean, trend FROM cv_against_mean('nulls', 'count') ORDER BY mean")
            for method in ("deseq2", "edger_lrt"):
                test = f"de('treated', 'control', method := '{method}', {arguments})"
                connection.execute(f"CREATE OR REPLACE TABLE tests AS FROM {test} JOIN fitted USING (gene_id)")
                own["calls"].insert(
                    0, columns("SELECT count_if(NOT changed), count(*) FROM tests WHERE padj < 0.05")[:, 0]
                )
            own["auc"] = columns("SELECT auc(list(pvalue), list(changed)) FROM tests").item()
            own["roc"] = columns("SELECT false_positive_rate, true_positive_rate FROM roc('tests')")
            own["ecdf"] = columns(
                "WITH same AS (FROM tests WHERE NOT changed) SELECT pvalue, share FROM pvalue_ecdf('same')"
            )
        for name in ("nmf", "decay"):
            indices = f"SELECT di, count FROM {name} JOIN counts USING (sample_id, gene_id) WHERE di IS NOT NULL"
            results[name]["di"], results[name]["reads"] = columns(indices)
    return results


def _plot(curves: dict[str, dict[str, dict[str, Any]]]) -> None:
    from matplotlib.figure import Figure

    panels = {
        "cv": {"xlabel": "mean count", "ylabel": "CV of unchanged genes", "xscale": "log", "ylim": (0, 0.5)},
        "ecdf": {"xlabel": "p-value", "ylabel": "share of unchanged genes"},
        "roc": {"xlabel": "false-positive rate", "ylabel": "true-positive rate", "xlim": (0, 0.2)},
    }
    colours = ("black", "#999999", "#e69f00", "#009e73", "#0072b2", "#d55e00")
    figure = Figure(figsize=(12, 8), layout="constrained")
    for column, (setting, study) in zip(figure.subplots(len(panels), len(curves)).T, curves.items(), strict=True):
        column[0].set_title(f"Setting {setting}")
        for axes, (panel, labels) in zip(column, panels.items(), strict=True):
            for (name, results), colour in zip(study.items(), colours, strict=True):
                axes.plot(*results[panel], label=name, color=colour, linewidth=1.2)
            axes.set(**labels)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(CORRECTIONS))
    FIGURES.mkdir(exist_ok=True)
    figure.savefig(FIGURES / "degradation.png", dpi=80)
