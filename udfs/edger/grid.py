"""Log-likelihoods on edgeR's grid of dispersions: the terms that need no fit, and where a curve peaks."""

import functools
from collections.abc import Callable

import numpy as np
from scipy import special

from ..experiment import Floats
from ..jit import kernel_in_place

DISPERSIONS = 0.1 * 2.0 ** np.arange(-10, 11)
SIZES = 1 / DISPERSIONS

Terms = Callable[[Floats, int], Floats]

_SHIFT = float(SIZES.min())  # the table is even in log(count + this), in which every column is smooth
_STEP = 0.01


def conditional_likelihoods(counts: Floats) -> Floats:
    """Genes by dispersions, for replicates of one depth, given their total (Robinson and Smyth 2008, equation 4.1).

    Here and below, counts are samples by genes, and terms that are the same for all dispersions are left out.
    """
    return _sums(counts, _log_gammas, 1) - _sums(counts.mean(axis=0, keepdims=True), _log_gammas, len(counts))


def saturated_likelihoods(counts: Floats) -> Floats:
    """Genes by dispersions, with each mean equal to its count. A fit's log-likelihood is half its deviance less."""
    return _sums(counts, _saturated, 1)


def _sums(counts: Floats, terms: Terms, samples: int) -> Floats:
    """Cubic interpolation in a table gives a count's 21 terms for the price of one logarithm, to about 1e-6."""
    sums = np.zeros((counts.shape[1], SIZES.size))
    decades = max(7, int(np.log10(counts.max(initial=1))) + 1)
    _add_rows(np.ascontiguousarray(counts.T), _table(terms, samples, decades), sums)
    return sums


@functools.lru_cache(maxsize=32)
def _table(terms: Terms, samples: int, decades: int) -> Floats:
    steps = np.arange(-1, np.log(10.0**decades / _SHIFT) / _STEP + 4)
    return terms(_SHIFT * np.expm1(_STEP * steps)[:, None], samples)


def _log_gammas(means: Floats, samples: int) -> Floats:
    """log Gamma(total + size) - log Gamma(size) for the total of several samples."""
    totals, sizes = samples * means, samples * SIZES
    # The beta function keeps the digits that a difference of two large log-gammas would lose.
    return np.asarray(special.betaln(totals + sizes, samples) - special.betaln(totals + samples, sizes))


def _saturated(counts: Floats, samples: int) -> Floats:
    powers = SIZES * np.log1p(counts / SIZES) + counts * np.log1p((SIZES - 1) / (counts + 1))
    return np.asarray(_log_gammas(counts, samples) - powers)


@kernel_in_place
def _add_rows(counts: Floats, table: Floats, sums: Floats) -> None:
    for gene in range(counts.shape[0]):
        for sample in range(counts.shape[1]):
            place = np.log(1 + counts[gene, sample] / _SHIFT) / _STEP
            row = np.uint64(place)
            t = place - row
            first, second = -t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2
            third, fourth = -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6
            a, b, c, d = table[row], table[row + np.uint64(1)], table[row + np.uint64(2)], table[row + np.uint64(3)]
            for point in range(table.shape[1]):
                sums[gene, point] += first * a[point] + second * b[point] + third * c[point] + fourth * d[point]


def peaks(curves: Floats) -> Floats:
    """The dispersion at which each row's cubic spline is highest, within a step of its best grid point."""
    curvatures = np.einsum("gk,jk->gj", curves, _curvature_matrix())
    rows, best = np.arange(len(curves)), curves.argmax(axis=1)
    place, height = best.astype(np.float64), curves[rows, best]
    for start in (np.maximum(best - 1, 0), np.minimum(best, SIZES.size - 2)):
        level, bend, next_bend = curves[rows, start], curvatures[rows, start], curvatures[rows, start + 1]
        slope, cubic = curves[rows, start + 1] - level - (2 * bend + next_bend) / 6, (next_bend - bend) / 6
        with np.errstate(invalid="ignore", divide="ignore"):
            t = slope / (np.sqrt(bend * bend / 4 - 3 * cubic * slope) - bend / 2)
            top = level + t * (slope + t * (bend / 2 + t * cubic))
        higher = (t > 0) & (t < 1) & (top > height)
        place, height = np.where(higher, start + t, place), np.where(higher, top, height)
    return np.asarray(DISPERSIONS[0] * np.exp2(place))


@functools.cache
def _curvature_matrix() -> Floats:
    """From values to the second derivatives of the spline of Forsythe, Malcolm and Moler (1977).

    At each end, its third derivative is that of the cubic through the last four points.
    """
    identity = np.eye(SIZES.size)
    first, third = np.diff(identity, axis=0), np.diff(identity, 3, axis=0)
    left = np.vstack([first[0], (identity[:-2] + 4 * identity[1:-1] + identity[2:]) / 6, first[-1]])
    return np.asarray(np.linalg.solve(left, np.vstack([third[0], np.diff(identity, 2, axis=0), third[-1]])))
