"""Which genes have enough counts to test."""

import numpy as np

from .comparison import Comparison
from .experiment import Floats, Mask

_LARGE_GROUP, _SHARE_BEYOND = 10, 0.7
_ROUNDING = 1e-9


def expressed_enough(counts: Floats, comparison: Comparison, min_count: float = 10, min_total: float = 15) -> Mask:
    """edgeR's filterByExpr (Chen, Lun and Smyth 2016): enough counts in as many samples as the smallest group has.

    Without groups, that number is the inverse of the design's largest leverage.
    `min_count` is for a library of the median size.
    """
    if comparison.group_sizes is None:
        samples = 1 / np.square(np.linalg.qr(comparison.design.matrix)[0]).sum(axis=1).max()
    else:
        samples = comparison.group_sizes.min()
    if samples > _LARGE_GROUP:
        samples = _LARGE_GROUP + (samples - _LARGE_GROUP) * _SHARE_BEYOND
    sizes = counts.sum(axis=0)
    enough = counts >= min_count * sizes / np.median(sizes) - _ROUNDING
    return np.asarray((enough.sum(axis=1) >= samples - _ROUNDING) & (counts.sum(axis=1) >= min_total - _ROUNDING))
