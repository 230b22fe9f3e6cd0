"""DegNorm (Xiong et al. 2019), as the R package's `degnorm()` with its defaults."""

import functools

import numpy as np

from ..experiment import Floats
from .baseline import INTACT, MOST_LOSS, STATUSES, fit_gene
from .estimate import Estimate
from .over_approximation import degradation_indices, over_approximate
from .runs import Curves

_PASSES = 5


def estimate(counts: Floats, curves: Curves) -> Estimate:
    """The genes' fits and the samples' size factors, each from the other in turn."""
    intact = np.array(curves.map(_looks_intact))
    updated = _relative(counts[intact] if counts[intact].any(axis=0).all() else counts)
    for _ in range(_PASSES):
        size_factors = updated
        fits = curves.map(functools.partial(fit_gene, size_factors=size_factors))
        losses = np.array([indices for indices, _ in fits]).clip(0, MOST_LOSS)
        adjusted = counts / size_factors / (1 - losses)
        updated = size_factors * _relative(adjusted)
    sample_wide = 1 - (counts / size_factors).sum(axis=0) / adjusted.sum(axis=0)
    indices = np.where(losses.any(axis=1, keepdims=True), losses, sample_wide.clip(0))
    return Estimate(indices, losses, size_factors, [STATUSES[status] for _, status in fits])


def _looks_intact(depths: Floats, widths: Floats) -> bool:
    return bool(degradation_indices(depths, widths, *over_approximate(depths, widths, 0)).max() < INTACT)


def _relative(counts: Floats) -> Floats:
    totals: Floats = counts.sum(axis=0)
    return totals / float(np.median(totals))
