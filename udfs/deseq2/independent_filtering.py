"""Leave genes of low mean count out of the adjustment, as far as that gains discoveries (Bourgon et al. 2010)."""

import numpy as np

from ..experiment import Floats
from ..lowess import lowess
from ..multiple_testing import benjamini_hochberg

_LEVEL = 0.1
_THRESHOLDS = 50


def filtered_adjustment(pvalues: Floats, mean_counts: Floats, empty_rows: int) -> tuple[Floats, float]:
    """Adjusted p-values, NaN below the threshold, and that threshold. Rows without counts shift the quantiles."""
    everything = np.concatenate([np.zeros(empty_rows), mean_counts])
    lowest = np.mean(everything == 0)
    shares = np.linspace(lowest, 0.95 if lowest < 0.95 else 1, _THRESHOLDS)
    thresholds = np.quantile(np.sort(everything), shares)
    tested_means = np.sort(mean_counts[~np.isnan(pvalues)])
    tests = tested_means.size - np.searchsorted(tested_means, thresholds)
    small = np.flatnonzero(pvalues < _LEVEL)
    small = small[np.argsort(pvalues[small])]
    small_pvalues, small_means = pvalues[small], mean_counts[small]
    discoveries = np.array(
        [_discoveries(small_pvalues[small_means >= low], count) for low, count in zip(thresholds, tests, strict=True)]
    )
    threshold = thresholds[_first_near_the_peak(shares, discoveries) if discoveries.max() > 10 else 0]
    return benjamini_hochberg(np.where(mean_counts >= threshold, pvalues, np.nan)), float(threshold)


def _discoveries(ascending: Floats, tests: int) -> float:
    ranks = np.arange(1, ascending.size + 1)
    return float(ranks[ascending * tests < _LEVEL * ranks].max(initial=0))


def _first_near_the_peak(shares: Floats, discoveries: Floats) -> int:
    """Within one residual standard deviation of the top of the smoothed curve."""
    curve = np.interp(shares, *lowess(shares, discoveries, span=0.2))
    noise = np.sqrt(np.square(discoveries - curve)[discoveries > 0].mean())
    return int(np.argmax(discoveries > curve.max() - noise))
