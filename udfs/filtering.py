"""Which genes have enough counts to test."""

import numpy as np

from .comparison import Comparison
from .experiment import Floats, Mask

MIN_COUNT = 10  # in a library of the median size
MIN_TOTAL = 15

_LARGE_GROUP, _SHARE_BEYOND = 10, 0.7
_ROUNDING = 1e-9


def expressed_enough(counts: Floats, comparison: Comparison) -> Mask:
    """edgeR's filterByExpr (Chen, Lun and Smyth 2016): enough counts in as many samples as the smallest group has.

    Without groups, that number is the inverse of the design's largest leverage.
    """
    if comparison.group_sizes is None:
        samples = 1 / np.square(np.linalg.qr(comparison.design.matrix)[0]).sum(axis=1).max()
    else:
        samples = comparison.group_sizes.min()
    if samples > _LARGE_GROUP:
        samples = _LARGE_GROUP + (samples - _LARGE_GROUP) * _SHARE_BEYOND
    sizes = counts.sum(axis=0)
    enough = counts >= MIN_COUNT * sizes / np.median(sizes) - _ROUNDING
    return np.asarray((enough.sum(axis=1) >= samples - _ROUNDING) & (counts.sum(axis=1) >= MIN_TOTAL - _ROUNDING))
