"""The trend of dispersion on mean count, and the width of the prior around it."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..experiment import Floats
from ..local_regression import join_knots, local_quadratic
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
    """The variance of the normal that, added to log(chi-squared / df), has the histogram closest to the residuals'.

    DESeq2 draws 10,000 values for each variance and smooths the divergences. These are the histograms that it expects.
    """
    edges = np.linspace(-10, 10, 41)
    observed = np.histogram(residuals, edges)[0]
    if not observed.any():
        return 0.0
    shares = observed / observed.sum()
    variances = np.linspace(0.04, 8, 200)
    noise = np.linspace(-6, 6, 49)
    cumulative = special.gammainc(df / 2, df / 2 * np.exp(fine := np.linspace(-28, 6, 3401)))
    below = np.interp(edges[:, None] - np.sqrt(variances)[:, None, None] * noise, fine, cumulative)
    expected = np.diff(below @ np.exp(-0.5 * noise * noise), axis=1)
    expected /= expected.sum(axis=1, keepdims=True)
    floor = min(shares[shares > 0].min(), 1e-4)
    divergences = np.log((shares + floor) / (expected + floor)) @ shares
    candidates = np.linspace(0, 8, 1000)
    for step in (25, 1):  # the smoothed curve is searched coarsely, then near its lowest point
        points = candidates[::step]
        smooth = [local_quadratic(variances - x, divergences, np.ones(variances.size), 0.2).value for x in points]
        best = points[np.argmin(smooth)]
        candidates = candidates[np.abs(candidates - best) < 0.2]
    return float(best)
