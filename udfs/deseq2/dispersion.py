"""Dispersions: each gene's own, their trend, and the posterior mode between the two."""

import functools
from typing import NamedTuple

import numpy as np

from .. import negative_binomial as nb
from ..experiment import Floats
from ..normalization import Scaled
from .fitting import MIN_MEAN, Model
from .search import MAX_STEPS, MIN_DISPERSION, Posterior, ascend, search_grid
from .trend import Trend, fit_trend, spread_around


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
                fitted = model.means(model.coefficients(some, their_factors, start), their_factors)
            means[:, moving] = np.maximum(fitted, MIN_MEAN, out=fitted)
            ascent = ascend(Posterior(model, some, fitted, np.zeros(moving.size)), start)
            found = np.where(
                ascent.improved | (rounds > 1), np.minimum(ascent.dispersions, model.max_dispersion), start
            )
            dispersions[moving], steps[moving] = found, ascent.steps
            moving = moving[np.abs(np.log(found / start)) > 0.05]
            if not moving.size:
                break
        stuck = np.flatnonzero(((steps == 1) | (steps == MAX_STEPS)) & (dispersions > 10 * MIN_DISPERSION))
        if stuck.size:
            dispersions[stuck] = search_grid(Posterior(model, counts, means, np.zeros(mean.size)).of(stuck))
        return mean, _bounded(model, dispersions), means

    return nb.by_blocks(estimate, model.cells_per_gene, counts, factors)


def _posterior_modes(
    model: Model, prior_variance: float, counts: Floats, means: Floats, genewise: Floats, trend: Floats
) -> tuple[Floats]:
    posterior = Posterior(model, counts, means, np.log(trend), prior_variance)
    modes, steps, _ = ascend(posterior, np.where(genewise > 0.1 * trend, genewise, trend))
    if (stuck := np.flatnonzero(steps == MAX_STEPS)).size:
        modes[stuck] = search_grid(posterior.of(stuck))
    return (_bounded(model, modes),)


def _bounded(model: Model, dispersions: Floats) -> Floats:
    return np.clip(dispersions, MIN_DISPERSION, model.max_dispersion)
