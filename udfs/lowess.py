"""Robust locally weighted regression (Cleveland 1979)."""

import numpy as np

from .experiment import Floats


def lowess(x: Floats, y: Floats, span: float, iterations: int = 3) -> tuple[Floats, Floats]:
    """The corners of the curve, for `np.interp`. As in R, lines are fitted 1% of the range of x apart."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    anchors = _anchors(x)
    neighbours = min(x.size, max(2, int(span * x.size + 1e-7)))
    windows = [_window(x, x[anchor], neighbours) for anchor in anchors]
    robustness = np.ones(x.size)
    for _ in range(iterations + 1):
        curve = y[anchors]
        for corner, (window, closeness) in enumerate(windows):
            weights = closeness * robustness[window]
            if weights.any():
                curve[corner] = _line_at_zero(x[window] - x[anchors[corner]], y[window], weights, x[-1] - x[0])
        residuals = np.abs(y - np.interp(x, x[anchors], curve))
        scale = 6 * np.median(residuals)
        # A curve through a handful of points misses them by rounding alone, which makes none an outlier.
        if scale <= max(1e-7 * residuals.mean(), 1e-11 * np.abs(y).max()):
            break
        robustness = _taper(residuals / scale, 2)
    return x[anchors], curve


def _anchors(x: Floats) -> list[int]:
    """Each is the last point within a step of the one before, or else the next that differs."""
    step = 0.01 * (x[-1] - x[0])
    anchors = [0]
    while x[anchors[-1]] < x[-1]:
        differing, beyond = np.searchsorted(x, [x[anchors[-1]], x[anchors[-1]] + step], side="right")
        anchors.append(int(max(differing, beyond - 1)))
    return anchors


def _window(x: Floats, centre: float, neighbours: int) -> tuple[slice, Floats]:
    """The nearest points, with any that are tied to them, and their tricube weights."""
    first = np.count_nonzero(centre - x[: x.size - neighbours] > x[neighbours:] - centre)
    last = x[first + neighbours - 1]
    window = slice(first, np.searchsorted(x, last, side="right"))
    distances = np.abs(x[window] - centre)
    radius = distances.max()
    return window, _taper(distances / radius, 3) if radius else np.ones(distances.size)


def _taper(distance: Floats, power: int) -> Floats:
    """The bisquare or tricube weight, rounded to 1 and 0 within a thousandth of its ends."""
    inner = 1 - distance * distance * (distance if power == 3 else 1)
    weights = inner * inner * (inner if power == 3 else 1)
    weights[distance <= 0.001] = 1
    weights[distance > 0.999] = 0
    return np.asarray(weights)


def _line_at_zero(x: Floats, y: Floats, weights: Floats, extent: float) -> float:
    """Weighted least squares; just the mean where x is too bunched to give a slope."""
    total = weights.sum()
    x_mean, y_mean = np.einsum("i,i", weights, x) / total, np.einsum("i,i", weights, y) / total
    deviations = x - x_mean
    weighted = weights * deviations
    spread = np.einsum("i,i", weighted, deviations)
    if np.sqrt(spread / total) <= 0.001 * extent:
        return float(y_mean)
    return float(y_mean - x_mean * np.einsum("i,i", weighted, y) / spread)
