"""Adjustment of p-values for the number of tests."""

import numpy as np

from .experiment import Floats


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """Adjusted p-values (Benjamini and Hochberg 1995). A NaN is no test, and stays NaN."""
    tests = np.count_nonzero(~np.isnan(pvalues))
    descending = np.argsort(pvalues)[:tests][::-1]
    adjusted = np.full(pvalues.size, np.nan)
    adjusted[descending] = np.minimum.accumulate(pvalues[descending] * tests / np.arange(tests, 0, -1))
    return adjusted
