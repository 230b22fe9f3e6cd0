"""Expression on scales for plots. All matrices are genes by samples."""

import numpy as np

from .experiment import Floats
from .normalization import Scaled
from .threads import parallel_map

_PRIOR_COUNT = 2  # in a library of the mean size


def log_cpm(scaled: Scaled) -> Floats:
    """edgeR's log2 counts per million. The prior count grows with the library, so a zero is the same in all."""
    libraries = np.exp(scaled.log_libraries())
    priors = _PRIOR_COUNT * libraries / libraries.mean(axis=1, keepdims=True)
    return np.asarray(np.log2((scaled.counts + priors) * (1e6 / (libraries + 2 * priors))))


def equalize_quantiles(values: Floats) -> Floats:
    """Give all samples their mean distribution (Bolstad et al. 2003). Ties get the quantile of their mean rank."""
    quantiles = np.mean(parallel_map(np.sort, values.T), axis=0)

    def equalize(sample: Floats) -> Floats:
        _, distinct, ties = np.unique(sample, return_inverse=True, return_counts=True)
        rank_sums = 2 * np.cumsum(ties) - ties - 1  # of the first and the last of each tie
        return np.asarray((quantiles[rank_sums // 2] + quantiles[(rank_sums + 1) // 2])[distinct] / 2)

    return np.array(parallel_map(equalize, values.T)).T
