"""The rows of `expression_filter`."""

import numpy as np

from ..comparison import plan_fit
from ..errors import InputError
from ..experiment import Experiment, Table
from ..filtering import expressed_enough


def expression_filter(experiment: Experiment, design: str | None, variable: str | None, **limits: float) -> Table:
    for name, limit in limits.items():
        if not isinstance(limit, int | float) or not 0 <= limit < np.inf:
            raise InputError(f"{name} := takes a number of at least 0, not {limit!r}.")
    fit = plan_fit(
        experiment.sheet, experiment.settings, experiment.warn, design=design, variable=variable, replicates=False
    )
    experiment.require_counts()
    kept = expressed_enough(experiment.counts, fit, **limits)
    return {"gene_id": experiment.gene_ids, "kept": kept.astype(np.float64)}
