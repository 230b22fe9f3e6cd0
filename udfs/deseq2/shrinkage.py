"""Adaptive shrinkage (Stephens 2017): posterior means under a prior that is learnt from all genes."""

import numpy as np

from ..experiment import Floats

_BIN = 0.1  # in log error and in asinh z; the prior is learnt from one point per bin, which is many times faster


def shrink(estimates: Floats, errors: Floats) -> Floats:
    """The prior is a mixture of normals around zero, whose variances double from one to the next."""
    usable = errors > 0
    shrunk = np.where(errors == 0, estimates, np.nan)
    if not usable.any():
        return shrunk
    squares, noise = np.square(estimates[usable]), np.square(errors[usable])
    narrowest, excess = noise.min() / 100, (squares - noise).max()
    widest = 4 * excess if excess > 0 else 64 * narrowest
    variances = widest * np.exp2(np.arange(-max(np.ceil(np.log2(widest / narrowest)), 0), 1))[:, None]
    rows, columns = np.log(noise / noise.min()) / (2 * _BIN), np.arcsinh(np.sqrt(squares / noise)) / _BIN
    bins = rows.astype(int) * (int(columns.max()) + 1) + columns.astype(int)
    sizes, z_squares, log_noise = (np.bincount(bins, values) for values in (None, squares / noise, np.log(noise)))
    sizes, z_squares, log_noise = sizes[sizes > 0], z_squares[sizes > 0], log_noise[sizes > 0]
    typical = np.exp(log_noise / sizes)
    weights = _mixture_weights(_likelihoods(z_squares / sizes * typical, typical, variances), sizes / sizes.sum())
    variances = variances[weights > 0]
    posterior = _likelihoods(squares, noise, variances) * weights[weights > 0, None]
    kept = (posterior * variances / (variances + noise)).sum(axis=0) / posterior.sum(axis=0)
    shrunk[usable] = estimates[usable] * kept
    return shrunk


def _likelihoods(squares: Floats, noise: Floats, variances: Floats) -> Floats:
    """Components by genes, scaled by the widest component so that they cannot all underflow."""
    precisions = 1 / (variances + noise)
    return np.asarray(np.exp(np.maximum(-0.5 * squares * (precisions - precisions[-1]), -200)) * np.sqrt(precisions))


def _mixture_weights(likelihoods: Floats, shares: Floats) -> Floats:
    """Their maximum-likelihood estimate, by Newton steps that keep them from going negative (Wang 2007)."""
    components = len(likelihoods)
    weights = np.full(components, 1 / components)
    densities = np.einsum("k,kg->g", weights, likelihoods)
    for _ in range(100):
        scores = likelihoods / densities
        gradient = np.einsum("kg,g->k", scores, shares)
        if gradient.max() < 1 + 1e-6:
            break
        curvature = np.einsum("jg,kg->jk", scores * shares, scores)
        target = _nonnegative_minimum(curvature, 2 * gradient - 1, weights)
        target /= target.sum()
        change = np.einsum("k,kg->g", target, scores) - 1
        # A step that starves a few far-out genes of density would take many more to undo.
        step = min(1, 0.9 / max(-change.min(), 1e-12))
        while (shares * np.log1p(step * change)).sum() < 0 and step > 1e-6:
            step /= 2
        weights += step * (target - weights)
        densities *= 1 + step * change
    return weights


def _nonnegative_minimum(curvature: Floats, linear: Floats, start: Floats) -> Floats:
    """Of x'Cx / 2 - l'x, by the active-set method."""
    curvature = curvature + np.diag(1e-10 * curvature.diagonal() + 1e-14)
    point, free = start.copy(), start > 0
    for _ in range(10 * start.size):
        target = np.zeros(start.size)
        target[free] = np.linalg.solve(curvature[np.ix_(free, free)], linear[free])
        if (blocked := np.flatnonzero(target < 0)).size:
            reach = point[blocked] / (point - target)[blocked]
            point = np.maximum(point + reach.min() * (target - point), 0)
            free[blocked[reach.argmin()]] = False
            continue
        point, pull = target, np.where(free, 0, linear - curvature @ target)
        if pull.max() < 1e-9:
            break
        free[pull.argmax()] = True
    return point
