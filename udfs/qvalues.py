"""The share of true nulls, q-values (Storey and Tibshirani 2003) and local false-discovery rates (Efron et al. 2001).

A NaN is no test, and stays NaN. `pi0` is the share itself, or the name of its estimator.
"""

from collections.abc import Callable

import numpy as np
from scipy import interpolate, optimize, special

from .errors import InputError, choose_method
from .experiment import Floats
from .multiple_testing import ADJUSTMENTS, adjust, benjamini_hochberg, checked, p_adjust

_CUTS = np.arange(1, 20) / 20  # lambda in the papers
_SMOOTHER_DF = 3
_GRID_POINTS = 512
_CLIP = 1e-8


def adjust_pvalues(pvalues: Floats, method: str, warn: Callable[[str], None]) -> Floats:
    """By any method of `p_adjust`, or either of this module."""
    own = {"qvalue": qvalues, "local_fdr": local_fdr}
    if chosen := choose_method(method, {**dict.fromkeys(ADJUSTMENTS), **own}):
        return np.asarray(chosen(pvalues, "smoother", warn))
    return p_adjust(pvalues, method)


def qvalues(pvalues: Floats, pi0: float | str, warn: Callable[[str], None]) -> Floats:
    return null_share(pvalues, pi0, warn) * benjamini_hochberg(pvalues)


def local_fdr(pvalues: Floats, pi0: float | str, warn: Callable[[str], None]) -> Floats:
    share = null_share(pvalues, pi0, warn)
    return adjust(pvalues, lambda ascending: share * _density_ratios(ascending))


def null_share(pvalues: Floats, pi0: float | str, warn: Callable[[str], None]) -> float:
    p = np.sort(checked(pvalues)[~np.isnan(pvalues)])
    if isinstance(pi0, int | float):
        if not 0 < pi0 <= 1:
            raise InputError(f"pi0 := takes a share above 0 and up to 1, 'smoother' or 'bootstrap', not {pi0}.")
        return pi0
    estimate = choose_method(pi0, {"smoother": _smoothed_share, "bootstrap": _bootstrap_share})
    if not p.size:
        return np.nan
    beyond = p.size - np.searchsorted(p, _CUTS)
    share = estimate(beyond / (p.size * (1 - _CUTS)), p.size)
    if not beyond[-1] or share <= 0:
        warn(
            f"Too few of the {p.size:,} p-values are near 1 to estimate the share of true nulls, so it is taken as 1. "
            "Pass the p-values of all tests, not only the small ones."
        )
        return 1.0
    return min(share, 1.0)


def _smoothed_share(shares: Floats, _tests: int) -> float:
    """The last value of a cubic smoothing spline (Green and Silverman 1994, section 2.3, with even knots)."""
    differences = np.diff(np.eye(shares.size), 2, axis=0)
    inner = shares.size - 2
    overlaps = (4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1)) / 6
    roughness, shapes = np.linalg.eigh(differences.T @ np.linalg.solve(overlaps, differences))
    penalty = optimize.brentq(lambda penalty: (1 / (1 + penalty * roughness)).sum() - _SMOOTHER_DF, 0, 1e6)
    return float(shapes[-1] @ (shares @ shapes / (1 + penalty * roughness)))


def _bootstrap_share(shares: Floats, tests: int) -> float:
    """At the cut with the least mean squared error (Storey, Taylor and Siegmund 2004), in closed form."""
    variances = shares * (1 / (1 - _CUTS) - shares) / tests
    return float(shares[np.argmin(variances + np.square(shares - np.quantile(shares, 0.1)))])


def _density_ratios(p: Floats) -> Floats:
    """The null's density over that of all tests, on the probit scale, made to rise with the ascending p."""
    z = special.ndtri(np.clip(p, _CLIP, 1 - _CLIP))
    if z[0] == z[-1]:
        return np.ones(p.size)  # there is no density to estimate
    return np.asarray(np.maximum.accumulate(_normal_density(z) / _kernel_density(z)))


def _kernel_density(z: Floats) -> Floats:
    """At each of the ascending z, with 1.5 times Silverman's bandwidth, on the two grids of R's `density`."""
    deviation = z.std(ddof=1)
    spread = min(deviation, np.ptp(np.quantile(z, [0.25, 0.75])) / 1.34) or deviation
    bandwidth = 1.5 * 0.9 * spread * z.size**-0.2
    grid, step = np.linspace(z[0] - 7 * bandwidth, z[-1] + 7 * bandwidth, _GRID_POINTS, retstep=True)
    bins, fractions = np.divmod((z - grid[0]) / step, 1)
    left = bins.astype(np.intp)
    mass = np.bincount(left, 1 - fractions, _GRID_POINTS + 1) + np.bincount(left + 1, fractions, _GRID_POINTS + 1)
    # R before 4.4 samples the kernel a thousandth more closely than the data.
    lags = np.arange(1 - _GRID_POINTS, _GRID_POINTS) * step * (1 - 1 / (2 * _GRID_POINTS - 1))
    density = np.convolve(mass[:_GRID_POINTS], _normal_density(lags / bandwidth), "valid") / (bandwidth * z.size)
    knots = np.linspace(z[0] - 3 * bandwidth, z[-1] + 3 * bandwidth, _GRID_POINTS)
    return np.asarray(interpolate.PchipInterpolator(knots, np.interp(knots, grid, density))(z))


def _normal_density(z: Floats) -> Floats:
    return np.asarray(np.exp(-np.square(z) / 2) / np.sqrt(2 * np.pi))
