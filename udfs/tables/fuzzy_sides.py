"""What `fuzzy_de` needs to know of each sample: its side of the comparison, and its size factor."""

from typing import Any

import numpy as np

from ..comparison import plan_comparison
from ..errors import InputError
from ..experiment import Experiment, Table
from ..normalization import deseq2_size_factors, total_size_factors


def fuzzy_sides(experiment: Experiment, caveat: str | None, **question: Any) -> Table:
    """The counts are centroids. The side is 1 for the target, -1 for the reference and 0 for other samples."""
    comparison = plan_comparison(experiment.sheet, experiment.settings, experiment.warn, replicates=False, **question)
    formula = comparison.design.formula
    if len(formula.terms) != 1 or len(formula.terms[0]) != 1:
        raise InputError(
            f"fuzzy_de compares two groups and cannot fit the design '{formula.text}'. Say design := with the variable "
            "alone to do without the other terms, or use ambiguity_de, which fits them."
        )
    assert comparison.sides is not None
    experiment.require_counts()
    if experiment.counts.all(axis=1).any():
        size_factors = deseq2_size_factors(experiment.counts)
    else:
        experiment.warn("No gene has counts in every sample, so the samples are scaled by their totals.")
        size_factors = total_size_factors(experiment.counts)
    if caveat:
        experiment.warn(caveat)
    sides = comparison.sides[0].astype(np.float64) - comparison.sides[1]
    return {"sample_id": experiment.sample_ids, "side": sides, "size_factor": size_factors}
