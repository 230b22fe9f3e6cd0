"""The figures. Each function draws one from the tables that the SQL files made."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import rnaduck


def _columns(db: rnaduck.Study, query: str) -> dict[str, Any]:
    return db.sql(query).fetchnumpy()


def titration_curve(db: rnaduck.Study, figure: Figure) -> None:
    gene, axes = _columns(db, "FROM titration_curve"), figure.subplots()
    if not len(gene["m"]):
        axes.set_title("No gene differs 4- to 64-fold")
        return
    shares, a, m = np.linspace(0, 1, 200), gene["a"][0], gene["m"][0]
    axes.plot(shares, np.log2(shares * 2 ** (a + m / 2) + (1 - shares) * 2 ** (a - m / 2)), color="grey")
    axes.scatter(gene["proportion"], gene["log_cpm"], zorder=2)
    axes.set(xlabel="Proportion", ylabel="log2 CPM", title=f"{gene['gene_id'][0]}: m = {m:.2f}")


def sample_map(db: rnaduck.Study, figure: Figure) -> None:
    axes = figure.subplots()
    groups = db.sql(
        "SELECT kit, degraded, list(x), list(y), list(proportion) FROM sample_map GROUP BY ALL ORDER BY ALL"
    )
    for (kit, degraded, x, y, shares), marker in zip(groups.fetchall(), "ox^+sd", strict=False):
        points = axes.scatter(x, y, c=shares, vmin=0, vmax=1, marker=marker, label=kit + ", degraded" * degraded)
    figure.colorbar(points, label="Proportion")
    axes.set(xlabel="Leading log2 fold change 1", ylabel="Leading log2 fold change 2")
    axes.legend()


def signal_and_noise(db: rnaduck.Study, figure: Figure) -> None:
    fits = _columns(
        db,
        """SELECT kit || chr(10) || samples AS name, list(m) AS signal, list(log2(stdev * stdev)) AS noise
           FROM fits GROUP BY ALL ORDER BY name""",
    )
    for axes, column, label in zip(figure.subplots(1, 2), ("signal", "noise"), ("m", "log2 variance"), strict=True):
        axes.boxplot(list(fits[column]), tick_labels=fits["name"], showfliers=False)
        axes.set(ylabel=label, title=column.capitalize())


def scores(db: rnaduck.Study, figure: Figure) -> None:
    table = _columns(db, "FROM scores")
    methods, comparisons = (list(dict.fromkeys(table[name])) for name in ("method", "comparison"))
    measures = ("sensitivity", "recovery", "inconsistency", "rmse")
    for axes, measure in zip(figure.subplots(2, 2).flat, measures, strict=True):
        heights = np.ma.filled(table[measure], 0).reshape(len(comparisons), len(methods))
        for place, method in enumerate(methods):
            middles = np.arange(len(comparisons)) + 0.8 * ((place + 0.5) / len(methods) - 0.5)
            axes.bar(middles, heights[:, place], 0.8 / len(methods), label=method)
        axes.set(title=measure, xticks=range(len(comparisons)), xticklabels=comparisons)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def overlaps(db: rnaduck.Study, figure: Figure) -> None:
    cells = _columns(db, "SELECT array_to_string(sets, ', ') AS sets, genes FROM \"overlaps\" LIMIT 10")
    axes = figure.subplots()
    axes.bar_label(axes.barh(cells["sets"][::-1], cells["genes"][::-1]))
    axes.tick_params(axis="y", labelsize=7)
    axes.set(xlabel="Genes called by just these, 100:000")


def fold_changes(db: rnaduck.Study, figure: Figure) -> None:
    genes = _columns(db, "FROM fold_changes")
    by_abundance, by_prediction = figure.subplots(1, 2, sharey=True)
    by_abundance.scatter(genes["a"], genes["log2fc"], s=2)
    for limit in (-np.log2(3), np.log2(3)):  # of a gene that one source lacks
        by_abundance.axhline(limit, color="grey", linestyle=":")
    by_abundance.set(xlabel="a", ylabel="voom's log2 fold change, 075:025")
    by_prediction.scatter(genes["predicted"], genes["log2fc"], s=2)
    by_prediction.axline((0, 0), slope=1, color="grey")
    by_prediction.set(xlabel="Predicted")


def deconvolution(db: rnaduck.Study, figure: Figure) -> None:
    axes = figure.subplots()
    estimates = db.sql("SELECT method, list(nominal), list(estimate) FROM deconvolution GROUP BY ALL ORDER BY method")
    for (method, nominal, estimate), marker in zip(estimates.fetchall(), "o^x", strict=True):
        axes.scatter(nominal, estimate, marker=marker, label=method)
    axes.axline((0, 0), slope=1, color="grey")
    axes.set(xlabel="Nominal proportion", ylabel="Estimate", xlim=(0, 1.05), ylim=(0, 1.05))
    axes.legend()


FIGURES: list[Callable[[rnaduck.Study, Figure], None]] = [
    titration_curve,
    sample_map,
    signal_and_noise,
    scores,
    overlaps,
    fold_changes,
    deconvolution,
]
