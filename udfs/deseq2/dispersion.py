"""Dispersions: each gene's own, their trend, and the posterior mode between the two."""

import functools
from typing import NamedTuple

import numpy as np

from .. import negative_binomial as nb
from ..experiment import Floats
from ..normalization import Scaled
from .fitting import MIN_DISPERSION, MIN_MEAN, Model
from .trend import Trend, fit_trend, spread_around

_GRID_POINTS = 20


class Prior(NamedTuple):
    trend: Trend
    spread: float  # the variance of the genes' own log dispersions around the trend
    variance: float


class Dispersions(NamedTuple):
    mean_counts: Floats
    genewise: Floats
    trend: Floats
    final: Floats
    prior: Prior


def deseq2_dispersions(scaled: Scaled, design: Floats) -> Dispersions:
    """No gene is all zero."""
    return estimate_dispersions(Model(design), scaled.counts.T, np.exp(scaled.log_factors().T))


def estimate_dispersions(
    model: Model,
    counts: Floats,
    factors: Floats,
    *,
    prior: Prior | None = None,
    mean_counts: Floats | None = None,
    rounds: int = 1,
) -> Dispersions:
    """`factors` are what counts are divided by. The prior, and the means that its trend follows, may be given."""
    own_means, genewise, means = genewise_dispersions(model, counts, factors, rounds)
    mean_counts = own_means if mean_counts is None else mean_counts
    if prior is None:
        trend = fit_trend(mean_counts, genewise)
        prior = Prior(trend, *spread_around(trend(mean_counts), genewise, model.residual_df))
    expected = prior.trend(mean_counts)
    shrink = functools.partial(_posterior_modes, model, prior.variance)
    (modes,) = nb.by_blocks(shrink, model.cells_per_gene, counts, means, genewise, expected)
    far_above = np.log(genewise / expected) > 2 * np.sqrt(prior.spread)
    return Dispersions(mean_counts, genewise, expected, np.where(far_above, genewise, modes), prior)


def genewise_dispersions(model: Model, counts: Floats, factors: Floats, rounds: int = 1) -> list[Floats]:
    """Mean normalised counts, dispersions and fitted means. Further rounds refit the genes whose dispersion moved."""
    poisson_share = np.mean(1 / factors.mean(axis=1))

    def estimate(counts: Floats, factors: Floats) -> tuple[Floats, Floats, Floats]:
        normalised = counts / factors
        mean = normalised.mean(axis=0)
        linear = model.predict(model.least_squares(normalised))
        floored = np.maximum(linear, 1)
        around_fit = ((np.square(normalised - floored) - floored) / np.square(floored)).sum(axis=0) / model.residual_df
        around_mean = (normalised.var(axis=0, ddof=1) - poisson_share * mean) / np.square(mean)
        dispersions = _bounded(model, np.minimum(around_fit, around_mean))
        means, steps, moving = np.empty(counts.shape), np.zeros(mean.size, np.intp), np.arange(mean.size)
        for _ in range(rounds):
            some, their_factors, start = (nb.columns(values, moving) for values in (counts, factors, dispersions))
            if model.only_groups:
                fitted = nb.columns(linear, moving) * their_factors
            else:
                fitted = model.estimate(some, their_factors, start).means
            means[:, moving] = np.maximum(fitted, MIN_MEAN, out=fitted)
            ascent = nb.ascend(model.equations, some, fitted, start, np.zeros(moving.size), np.inf)
            found = np.where(
                ascent.improved | (rounds > 1), np.minimum(ascent.dispersions, model.max_dispersion), start
            )
            dispersions[moving], steps[moving] = found, ascent.steps
            moving = moving[np.abs(np.log(found / start)) > 0.05]
            if not moving.size:
                break
        stuck = ((steps == 1) | (steps == nb.MAX_STEPS)) & (dispersions > 10 * MIN_DISPERSION)
        dispersions[stuck] = _search_grid(model, counts[:, stuck], means[:, stuck], 0.0, np.inf)
        return mean, _bounded(model, dispersions), means

    return nb.by_blocks(estimate, model.cells_per_gene, counts, factors)


def _posterior_modes(
    model: Model, prior_variance: float, counts: Floats, means: Floats, genewise: Floats, trend: Floats
) -> tuple[Floats]:
    """Of Cox and Reid's likelihood times a normal prior on log dispersion (equation 9)."""
    start, centres = np.where(genewise > 0.1 * trend, genewise, trend), np.log(trend)
    modes, steps, _ = nb.ascend(model.equations, counts, means, start, centres, prior_variance)
    stuck = steps == nb.MAX_STEPS
    modes[stuck] = _search_grid(model, counts[:, stuck], means[:, stuck], centres[stuck], prior_variance)
    return (_bounded(model, modes),)


def _search_grid(
    model: Model, counts: Floats, means: Floats, prior_means: Floats | float, prior_variance: float
) -> Floats:
    """For genes whose ascent failed: the best point of a coarse grid, and then of a fine one around it."""
    genes = np.arange(counts.shape[1])
    low, high = np.log([MIN_DISPERSION, model.max_dispersion])
    best, radius = np.full(genes.size, (low + high) / 2), (high - low) / 2
    counts, means = np.tile(counts, _GRID_POINTS), np.tile(means, _GRID_POINTS)
    for _ in range(2):
        grid = best + np.linspace(-radius, radius, _GRID_POINTS)[:, None]
        values = model.adjusted_likelihood(counts, means, np.exp(grid.ravel())).reshape(grid.shape)
        best = grid[np.argmax(values - np.square(grid - prior_means) / (2 * prior_variance), axis=0), genes]
        radius *= 2 / (_GRID_POINTS - 1)
    return np.asarray(np.exp(best))


def _bounded(model: Model, dispersions: Floats) -> Floats:
    return np.clip(dispersions, MIN_DISPERSION, model.max_dispersion)
