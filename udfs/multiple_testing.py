"""Adjustment of p-values for the number of tests, as R's p.adjust does it. A NaN is no test, and stays NaN."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, choose_method
from .experiment import Floats


def p_adjust(pvalues: Floats, method: str) -> Floats:
    return adjust(checked(pvalues), choose_method(method, ADJUSTMENTS))


def checked(pvalues: Floats) -> Floats:
    if (outside := pvalues[(pvalues < 0) | (pvalues > 1)]).size:
        raise InputError(f"A p-value lies between 0 and 1, but one is {outside[0]}. Is this the right column?")
    return pvalues


def adjust(pvalues: Floats, rule: Callable[[Floats], Floats]) -> Floats:
    """Apply a rule for ascending p-values, such as one of ADJUSTMENTS, to p-values in any order."""
    ascending = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    adjusted = np.full(pvalues.size, np.nan)
    if ascending.size:
        adjusted[ascending] = np.minimum(rule(pvalues[ascending]), 1)
    return adjusted


def benjamini_hochberg(pvalues: Floats) -> Floats:
    return adjust(pvalues, _benjamini_hochberg)


def simes(pvalues: Floats, groups: NDArray[np.intp], redundant: int = 0) -> Floats:
    """One p-value for each group (Simes 1986). `groups` ascends from 0 with no number skipped. A NaN spreads.

    `redundant` is how many of a group's tests follow from its others.
    """
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    ranks = np.arange(1, groups.size + 1) - starts[groups]
    factors = np.maximum((sizes - redundant)[groups] / ranks, 1)
    return np.minimum.reduceat(pvalues[np.lexsort((pvalues, groups))] * factors, starts)


def _benjamini_hochberg(p: Floats) -> Floats:
    """Benjamini and Hochberg (1995)."""
    return _step_up(p * p.size / np.arange(1, p.size + 1))


def _benjamini_yekutieli(p: Floats) -> Floats:
    """Benjamini and Yekutieli (2001): valid under any dependence."""
    return np.asarray(_benjamini_hochberg(p) * (1 / np.arange(1, p.size + 1)).sum())


def _hommel(p: Floats) -> Floats:
    """Hommel (1988): the largest Simes p-value of any set with the test in it.

    For sets of size m, that is the smaller of m * p and the Simes p-value of the m largest (Meijer et al. 2019).
    """
    sizes = np.arange(1, p.size + 1)
    tails = np.maximum.accumulate(_simes_of_tails(p))[::-1]
    # The first term grows with m and the second falls, so the best m is where they cross.
    crossing = np.searchsorted(-tails / sizes, -p, side="right")
    return np.asarray(np.maximum(crossing * p, np.append(tails, 0)[crossing]))


def _simes_of_tails(p: Floats) -> Floats:
    """Simes' p-value of p[start:] for every start. Its smallest ratio is a tangent to their lower convex hull."""
    values, tails = p.tolist(), np.empty(p.size)
    hull: list[int] = []  # from right to left
    touching = 0

    def slope(left: int, height: float, right: int) -> float:
        return float((values[right] - height) / (right - left))

    for start in reversed(range(p.size)):
        while len(hull) > 1 and slope(start, values[start], hull[-1]) >= slope(start, values[start], hull[-2]):
            hull.pop()
        hull.append(start)
        touching = min(touching, len(hull) - 1)
        while touching + 1 < len(hull) and slope(start - 1, 0, hull[touching + 1]) <= slope(
            start - 1, 0, hull[touching]
        ):
            touching += 1
        tails[start] = (p.size - start) * slope(start - 1, 0, hull[touching])
    return tails


def _step_up(values: Floats) -> Floats:
    return np.minimum.accumulate(values[::-1])[::-1]


ADJUSTMENTS: dict[str, Callable[[Floats], Floats]] = {
    "bh": _benjamini_hochberg,
    "fdr": _benjamini_hochberg,
    "by": _benjamini_yekutieli,
    "bonferroni": lambda p: p * p.size,
    "holm": lambda p: np.maximum.accumulate(p * np.arange(p.size, 0, -1)),
    "hochberg": lambda p: _step_up(p * np.arange(p.size, 0, -1)),
    "hommel": _hommel,
    "none": lambda p: p,
}
