"""The rows of `dispersions`. Each method is imported on use, as the others' imports are slow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..comparison import Comparison, plan_fit
from ..errors import InputError, choose_method
from ..experiment import Experiment, Floats, Table
from ..normalization import Scaled
from ..testing import mean_counts, rows_to_test, scale_rows
from . import de

COLUMNS = ("abundance", "genewise", "trend", "final", "common")


def dispersions(
    experiment: Experiment, method: str, variable: str | None, design: str | None, prefilter: bool | None
) -> Table:
    chosen = choose_method(method, METHODS)
    plan = plan_fit(experiment.sheet, experiment.settings, experiment.warn, design=design, variable=variable)
    kept = rows_to_test(experiment, plan, de.METHODS[chosen.test], prefilter)
    if np.count_nonzero(kept) < 2:
        raise InputError("Fewer than two genes have enough counts to estimate dispersions. Try prefilter := false.")
    scaled = scale_rows(experiment, kept, de.METHODS[chosen.test])
    estimates = chosen.estimate(scaled, plan)
    return {
        "gene_id": [experiment.gene_ids[row] for row in np.flatnonzero(kept)],
        "mean_count": mean_counts(experiment, scaled.size_factors)[kept],
        **{name: np.full(len(scaled.counts), estimates.get(name, np.nan)) for name in COLUMNS},
    }


def _deseq2(scaled: Scaled, plan: Comparison) -> dict[str, Floats | float]:
    from ..deseq2.dispersion import deseq2_dispersions

    found = deseq2_dispersions(scaled, plan.design.matrix)
    return {
        "abundance": np.log2(found.mean_counts),
        "genewise": found.genewise,
        "trend": found.trend,
        "final": found.final,
    }


def _edger(scaled: Scaled, plan: Comparison) -> dict[str, Floats | float]:
    from ..edger.dispersion import Dispersions

    found = Dispersions(scaled, plan.design.matrix)
    return {
        "abundance": found.abundances,
        "genewise": found.genewise,
        "trend": found.trended,
        "final": found.tagwise,
        "common": found.common,
    }


def _voom(scaled: Scaled, plan: Comparison) -> dict[str, Floats | float]:
    from ..linear_model import LinearModel
    from ..voom import Voom

    log_counts, root_deviations, curve = Voom(scaled, LinearModel(plan.design.matrix, plan.contrasts)).trend
    return {"abundance": log_counts, "genewise": root_deviations, "trend": np.interp(log_counts, *curve)}


class _Method(NamedTuple):
    estimate: Callable[[Scaled, Comparison], dict[str, Floats | float]]
    test: str  # the method of `de` whose filter and normalisation it shares


METHODS = {"deseq2": _Method(_deseq2, "deseq2"), "edger": _Method(_edger, "edger_lrt"), "voom": _Method(_voom, "voom")}
