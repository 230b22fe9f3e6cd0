"""The rows of `mds`."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ..comparison import USUAL_VARIABLE, Comparison, plan_fit
from ..errors import InputError
from ..experiment import Experiment, Table
from ..expression import log_cpm
from ..formula import find_column
from ..ordination import check_options, coordinates, inner_products, leading_distances, most_variable
from ..testing import rows_to_test, scale_rows
from .de import METHODS


def mds(
    experiment: Experiment, top: int, dimensions: list[int], genes: str, variable: str | None, prefilter: bool
) -> Table:
    check_options(top, dimensions, len(experiment.sample_ids))
    if str(genes).lower() not in ("pairwise", "common"):
        raise InputError(f"genes := takes 'pairwise' or 'common', not {genes!r}.")
    kept = rows_to_test(experiment, _groups_to_filter_by(experiment, variable), METHODS["voom"], prefilter)
    if np.count_nonzero(kept) < 2:
        raise InputError("Fewer than two genes have enough counts to map the samples by. Try prefilter := false.")
    values = log_cpm(scale_rows(experiment, kept, METHODS["voom"]))
    if genes.lower() == "common":
        values = most_variable(values, top)
        products = values.T @ values / len(values)
    else:
        products = inner_products(leading_distances(values, top))
    return {"sample_id": experiment.sample_ids, **coordinates(products, dimensions)}


def _groups_to_filter_by(experiment: Experiment, variable: str | None) -> Comparison:
    """A map is wanted before there is a design, so a sheet without the usual variable is one group."""
    name = variable or experiment.settings.get("variable", USUAL_VARIABLE)
    plan = plan_fit(experiment.sheet, {}, experiment.warn, design="~ 1", replicates=False)
    if not variable and name.lower() not in map(str.lower, experiment.sheet):
        return plan
    levels = Counter(map(str, experiment.sheet[find_column(name, list(experiment.sheet))]))
    return replace(plan, group_sizes=np.array(list(levels.values()), np.float64))
