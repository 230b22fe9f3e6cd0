"""Pseudo-counts: what a count would have been in a library of another size (Robinson and Smyth 2008)."""

import math

import numpy as np
from scipy import special

from .. import negative_binomial as nb
from ..experiment import Floats
from ..jit import helper, kernel_in_place
from .fits import fitted_as_zero

_LARGE_SHAPE = 3.0  # from here the saddlepoint formula moves a count to within 1e-4 standard deviations
_SMALLEST_TAIL = 1e-300


def pseudo_counts(model: nb.Model, counts: Floats, offsets: Floats, dispersions: Floats | float) -> Floats:
    """Samples by genes, as if every library had their geometric mean size. Some may be below zero."""
    means = model.fit(counts, offsets, dispersions).means
    return move_counts(counts, means, means * np.exp(offsets.mean(axis=0) - offsets), dispersions)


def move_counts(counts: Floats, means: Floats, new_means: Floats, dispersions: Floats | float) -> Floats:
    """Counts at the same quantiles of negative binomials with `new_means`.

    As in edgeR, this is the mean of two answers: the normal's and the gamma's, each with the right mean and variance.
    """
    # A group without counts has a mean of zero, and so no quantiles.
    vanishing = 0.25 * fitted_as_zero(counts, means)
    means, new_means = means + vanishing, new_means + vanishing
    scales, new_scales = 1 + dispersions * means, 1 + dispersions * new_means
    normal = new_means + (counts - means) * np.sqrt(new_means * new_scales / (means * scales))
    gamma = _move_gamma((counts / scales).ravel(), (means / scales).ravel(), (new_means / new_scales).ravel())
    return np.asarray((normal + gamma.reshape(counts.shape) * new_scales) / 2)


def _move_gamma(values: Floats, shapes: Floats, new_shapes: Floats) -> Floats:
    moved = np.empty(values.size)
    _move_by_saddlepoint(values, shapes, new_shapes, moved)
    small = np.flatnonzero((np.minimum(shapes, new_shapes) < _LARGE_SHAPE) & (values > 0))
    below = values[small] < shapes[small]
    for cells, tail, inverse in (
        (small[below], special.gammainc, special.gammaincinv),
        (small[~below], special.gammaincc, special.gammainccinv),
    ):
        tails = tail(shapes[cells], values[cells])
        within_reach = tails > _SMALLEST_TAIL
        moved[cells[within_reach]] = inverse(new_shapes[cells[within_reach]], tails[within_reach])
    return moved


@kernel_in_place
def _move_by_saddlepoint(values: Floats, shapes: Floats, new_shapes: Floats, moved: Floats) -> None:
    """Newton's method on the normal score, in the cube root of the value, where that is nearly a line."""
    for cell in range(values.size):
        if values[cell] <= 0:
            moved[cell] = 0
            continue
        root, new_root = math.sqrt(shapes[cell]), math.sqrt(new_shapes[cell])
        log_ratio = math.log(values[cell] / shapes[cell])
        score, _ = _normal_score(values[cell] / shapes[cell], log_ratio, root)
        guess = (
            1 + (math.exp(log_ratio / 3) - 1 + 1 / (9 * shapes[cell])) * root / new_root - 1 / (9 * new_shapes[cell])
        )
        guess = max(guess, 0.05)
        for _ in range(50):
            reached, slope = _normal_score(guess * guess * guess, 3 * math.log(guess), new_root)
            step = (score - reached) / (3 * slope)
            guess *= max(1 + step, 0.2)
            if abs(score - reached) < 1e-3:
                break
        moved[cell] = new_shapes[cell] * guess * guess * guess


@helper
def _normal_score(ratio: float, log_ratio: float, root_shape: float) -> tuple[float, float]:
    """Barndorff-Nielsen's r* for a gamma variable at `ratio` times its mean, and about its slope in `log_ratio`."""
    excess = ratio - 1
    if abs(excess) < 1e-3:
        stretch, skew = 1 + excess / 3 - excess * excess / 12, 1 / 3 - excess / 36
    else:
        distance = math.copysign(math.sqrt(2 * (excess - log_ratio)), excess)
        stretch = excess / distance
        skew = math.log(stretch) / distance
    score = root_shape * excess / stretch + (skew + 7 / 1620 / (root_shape * root_shape)) / root_shape
    return score, root_shape * stretch - stretch / (36 * root_shape + 1 / root_shape)
