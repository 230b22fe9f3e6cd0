"""Regression on two known sources, with each gene weighted by the inverse of its variance."""

import numpy as np
from scipy.optimize import nnls

from ..experiment import Floats
from .sources import Deconvolved, Libraries

_ROUNDS = 6


def weighted_nnls(mixed: Libraries, pure: Libraries, other: Libraries) -> Deconvolved:
    sources = np.column_stack([pure.shares, other.shares])
    variances = np.column_stack([_variances(pure), _variances(other)])

    def proportion(counts: Floats, size: float) -> float:
        weights = np.full(2, 0.5)
        for _ in range(_ROUNDS):
            deviations = np.sqrt(variances @ weights**2 + (sources @ weights + 1 / size) / size)
            weights = nnls(sources / deviations[:, None], counts / size / deviations)[0]
        return float(weights[1] / weights.sum())

    return Deconvolved(np.array([*map(proportion, mixed.counts.T, mixed.sizes)]))


def _variances(source: Libraries) -> Floats:
    """Of the difference between a new replicate's shares and the mean of these."""
    biological = source.dispersions * source.shares**2
    return np.asarray(biological * (1 + 1 / source.sizes.size) + source.shares / source.sizes.sum())
