"""The possibilities of under-, same and over-expression (Consiglio et al. 2016), and the hyperbolas that they rest on.

Counts x and y are compared at m = (L(x) + L(y)) / 2 by f = L(x) - L(y), where L(v) = log2(v + 1). Ordinary variation
lies between the curves f = h(m) and f = -h(m), where h(m) = c + a / (m + b).
"""

import numpy as np

from .errors import InputError
from .experiment import Floats

_LEAST_MEAN, _GENES_PER_BIN, _MOST_BINS, _FEWEST_BINS = 3, 50, 20, 3
_NARROWEST = 0.05
_BOUND_PER_MEDIAN = 2.576 * 1.4826  # 99% of a normal distribution, from its median absolute value
_SHIFTS = (0.25, 0.5, 1, 2, 4, 8)
_SLOPE = np.log(99)
_BISECTIONS = 30


def fit_hyperbola(means: Floats, changes: Floats) -> Floats:
    """a, b and c, for curves that hold a robust 99% of the changes at every level of expression."""
    order = np.lexsort((changes, means))
    order = order[means[order] >= _LEAST_MEAN]
    bin_count = min(_MOST_BINS, len(order) // _GENES_PER_BIN)
    if bin_count < _FEWEST_BINS:
        raise InputError(
            f"Only {len(order)} genes have a mean count of 7 or more, and fitting the hyperbolas takes "
            f"{_FEWEST_BINS * _GENES_PER_BIN}. Give them, as in hyperbola := {{a: 4, b: 1, c: 0.5}}."
        )
    bins = np.array_split(order, bin_count)
    centres = np.array([np.median(means[genes]) for genes in bins])
    bounds = np.array([max(_NARROWEST, _BOUND_PER_MEDIAN * np.median(np.abs(changes[genes]))) for genes in bins])
    fits = []
    for b in _SHIFTS:
        terms = np.stack([1 / (centres + b), np.ones(bin_count)], axis=1) / bounds[:, None]
        # With two terms, the best fit that is not negative uses both, or one alone.
        for used in ([1, 1], [1, 0], [0, 1]):
            a, c = np.linalg.lstsq(terms * used, np.ones(bin_count))[0] * used
            if min(a, c) >= 0:
                fits.append((np.sum((terms @ [a, c] - 1) ** 2), b, a, max(c, _NARROWEST)))
    _, b, a, c = min(fits)
    widening = max(1, np.max(bounds / (c + a / (centres + b))))
    return np.array([a * widening, b, c * widening])


def possibilities(rows: Floats) -> Floats:
    """Under, same and over for each row of eleven numbers: two trapezoids, and a, b and c.

    The standardised change z = f / h(m) rises with x and falls with y, so its extremes over a cut of the trapezoids
    lie at corners. A possibility is the highest cut at which the concept still reaches the cut's height.
    """
    target, reference, (a, b, c) = rows.T[:4], rows.T[4:8], rows.T[8:]
    if not (
        np.isfinite(rows).all() and (np.diff(target, axis=0) >= 0).all() and (np.diff(reference, axis=0) >= 0).all()
    ):
        raise InputError("A trapezoid is four finite numbers in rising order, as a <= b <= c <= d.")
    if not ((a >= 0) & (b > 0) & (c > 0)).all():
        raise InputError("A hyperbola needs a >= 0, b > 0 and c > 0.")

    def edge(trapezoid: Floats, foot: int, shoulder: int, height: Floats) -> Floats:
        return np.asarray(
            np.log2(np.maximum(trapezoid[foot] + height * (trapezoid[shoulder] - trapezoid[foot]), 0) + 1)
        )

    def standardised(x: Floats, y: Floats) -> Floats:
        return np.asarray((x - y) / (c + a / ((x + y) / 2 + b)))

    low = np.zeros((3, len(rows)))
    for step in 0.5 ** np.arange(1, _BISECTIONS + 1):
        height = low + step
        lowest = standardised(edge(target, 0, 1, height[:2]), edge(reference, 3, 2, height[:2]))
        highest = standardised(edge(target, 3, 2, height[1:]), edge(reference, 0, 1, height[1:]))
        reached = [_over(-lowest[0]), np.exp2(-(np.clip(0, lowest[1], highest[0]) ** 2)), _over(highest[1])]
        low += step * (np.stack(reached) >= height)
    return np.asarray(np.round(low.T, 8))


def _over(z: Floats) -> Floats:
    return np.asarray((1 + np.tanh(_SLOPE * (z - 1) / 2)) / 2)
