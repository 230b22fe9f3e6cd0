"""The trend of dispersion on mean count, and the width of the prior around it."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import special

from ..experiment import Floats
from ..local_regression import join_knots, local_quadratic, loess
from .fitting import MIN_DISPERSION

_INFORMATIVE = 100 * MIN_DISPERSION  # lower estimates only say that a gene looks Poisson
_MIN_PRIOR_VARIANCE = 0.25
_FEWEST_FOR_A_CURVE = 30


@dataclass(frozen=True)
class ParametricTrend:
    """Equation 6."""

    asymptote: float
    extra_poisson: float

    def __call__(self, mean_counts: Floats) -> Floats:
        return self.asymptote + self.extra_poisson / mean_counts


@dataclass(frozen=True)
class LocalTrend:
    """Cubics that join the values and slopes of log dispersion at some log means, and straight lines beyond."""

    knots: Floats
    values: Floats
    slopes: Floats

    def __call__(self, mean_counts: Floats) -> Floats:
        return np.asarray(np.exp(join_knots(np.log(mean_counts), self.knots, self.values, self.slopes)))


Trend = ParametricTrend | LocalTrend


def fit_trend(mean_counts: Floats, genewise: Floats) -> Trend:
    """Parametric if that fits, else local, and on a handful of genes their mean."""
    informative = genewise > _INFORMATIVE
    means, dispersions = mean_counts[informative], genewise[informative]
    if trend := _parametric(means, dispersions):
        return trend
    if np.unique(means).size >= _FEWEST_FOR_A_CURVE:
        return _local(means, dispersions)
    return ParametricTrend(float((dispersions if dispersions.size else genewise).mean()), 0)


def _parametric(means: Floats, dispersions: Floats) -> ParametricTrend | None:
    """Gamma regression, repeated without the genes that are far from the last fit."""
    predictors = np.stack([np.ones(means.size), 1 / means])
    coefficients = np.array([0.1, 1])
    for _ in range(11):
        ratios = dispersions / (coefficients @ predictors)
        near = (ratios > 1e-4) & (ratios < 15)
        if np.unique(means[near][:1000]).size < 3:
            return None
        previous = coefficients
        coefficients = _gamma_regression(predictors.compress(near, axis=1), dispersions[near], previous)
        if not (coefficients > 0).all():
            return None
        if np.square(np.log(coefficients / previous)).sum() < 1e-6:
            return ParametricTrend(*coefficients)
    return None


def _gamma_regression(predictors: Floats, values: Floats, coefficients: Floats) -> Floats:
    """With the identity link, by Fisher scoring."""
    previous = np.inf
    for _ in range(25):
        fitted = np.einsum("p,pg->g", coefficients, predictors)
        ratios, scaled = values / fitted, predictors / fitted
        deviance = 2 * (ratios - 1 - np.log(ratios)).sum()
        if abs(deviance - previous) < 1e-8 * (deviance + 0.1):
            break
        proposal = np.linalg.lstsq(np.einsum("pg,qg->pq", scaled, scaled), np.einsum("pg,g->p", scaled, ratios))[0]
        while np.einsum("p,pg->g", proposal, predictors).min() <= 0:
            proposal = (proposal + coefficients) / 2
        coefficients, previous = proposal, deviance
    return coefficients


def _local(means: Floats, dispersions: Floats) -> LocalTrend:
    """Quadratics in log mean through the nearest 70% of the log dispersions, weighted by the mean (Loader 1999)."""
    x, y = np.log(means), np.log(dispersions)
    fits = {knot: local_quadratic(x - knot, y, means, 0.7) for knot in (x.min(), x.max())}
    gaps = [(x.min(), x.max())]
    while gaps:
        left, right = gaps.pop()
        if right - left > 0.8 * min(fits[left].radius, fits[right].radius):
            middle = (left + right) / 2
            fits[middle] = local_quadratic(x - middle, y, means, 0.7)
            gaps += [(left, middle), (middle, right)]
    knots = sorted(fits)
    return LocalTrend(np.array(knots), *np.array([fits[knot][:2] for knot in knots]).T)


def spread_around(trend: Floats, genewise: Floats, residual_df: int) -> tuple[float, float]:
    """The robust variance of log dispersion around the trend, and the part of it that sampling does not explain."""
    residuals = np.log(genewise / trend)[genewise >= _INFORMATIVE]
    if not residuals.size:
        return 0.0, _MIN_PRIOR_VARIANCE
    variance = float(1.4826 * np.median(np.abs(residuals - np.median(residuals)))) ** 2
    prior = variance - special.polygamma(1, residual_df / 2) if residual_df > 3 else _matched(residuals, residual_df)
    return variance, max(float(prior), _MIN_PRIOR_VARIANCE)


def _matched(residuals: Floats, df: int) -> float:
    """The variance of the normal that, added to log(chi-squared / df), has the histogram closest to the residuals'."""
    observed = np.histogram(residuals, np.linspace(-10, 10, 41))[0]
    if not observed.any():
        return 0.0
    seen, drawn = 2 * observed / observed.sum(), _drawn_densities()[df - 1]
    floors = np.minimum(seen[seen > 0].min(), np.where(drawn > 0, drawn, np.inf).min(axis=1, keepdims=True))
    divergences = np.log((seen + floors) / (drawn + floors)) @ seen
    candidates = np.linspace(0, 8, 1000)
    return float(candidates[loess(np.linspace(0, 8, len(drawn)), divergences, 0.2, at=candidates).argmin()])


@functools.cache
def _drawn_densities() -> Floats:
    """By degrees of freedom, variance and bin. `prior_draws.R` explains them."""
    drawn = np.loadtxt(Path(__file__).with_name("prior_draws.txt.gz")).reshape(3, 200, 40)
    return np.asarray(2 * drawn / drawn.sum(axis=2, keepdims=True))
