"""The variance-stabilising transformation (Anders and Huber 2010), blind to the design."""

import numpy as np

from .. import negative_binomial as nb
from ..errors import InputError
from ..experiment import Floats
from ..normalization import Scaled
from .dispersion import genewise_dispersions
from .fitting import Model
from .trend import ParametricTrend, Trend, fit_trend

_GENES_FOR_THE_TREND = 1000


def vst(scaled: Scaled) -> Floats:
    """Genes by samples, close to log2 of the normalised counts where those are high. Genes may be all zero."""
    counts, factors = scaled.counts.T, np.exp(scaled.log_factors().T)
    if len(counts) < 2:
        raise InputError("The variance-stabilising transformation needs at least two samples.")
    normalised = counts / factors
    mean_counts = normalised.mean(axis=0)
    genes = np.flatnonzero(mean_counts > 5)
    if genes.size >= _GENES_FOR_THE_TREND:
        ranks = np.rint(np.linspace(1, genes.size, _GENES_FOR_THE_TREND)).astype(int) - 1
        genes = genes[np.argsort(mean_counts[genes], kind="stable")[ranks]]
    else:
        genes = np.flatnonzero(mean_counts)
    model = Model(np.ones((len(counts), 1)))
    trend = fit_trend(*genewise_dispersions(model, counts[:, genes], nb.columns(factors, genes))[:2])
    if not isinstance(trend, ParametricTrend):
        return _by_integration(normalised, trend, np.mean(1 / factors.mean(axis=1))).T
    # The integral of 1 / sqrt((1 + extra_poisson) * mean + asymptote * mean**2), in closed form.
    poisson = 1 + trend.extra_poisson
    values = np.arcsinh(np.sqrt(normalised * (trend.asymptote / poisson)))
    return np.asarray(values * (2 / np.log(2)) + np.log2(poisson / (4 * trend.asymptote))).T


def _by_integration(normalised: Floats, trend: Trend, poisson_share: float) -> Floats:
    """Scaled to equal log2 at the 95th and 99.9th percentiles of the mean counts."""
    grid = np.linspace(0, np.arcsinh(normalised.max()), 1000)[1:]
    means = np.sinh(grid)
    slopes = 1 / np.sqrt(trend(means) * means * means + poisson_share * means)
    integral = np.cumsum(np.diff(means) * (slopes[1:] + slopes[:-1]) / 2)
    middles = np.arcsinh((means[1:] + means[:-1]) / 2)
    mean_counts = normalised.mean(axis=0)
    anchors = np.quantile(mean_counts, [0.95, 0.999])
    if not 0 < anchors[0] < anchors[1]:
        anchors = mean_counts.max() * np.array([0.5, 1])
    low, high = np.interp(np.arcsinh(anchors), middles, integral)
    stretch = np.log2(anchors[1] / anchors[0]) / (high - low)
    return np.asarray(np.interp(np.arcsinh(normalised), middles, np.log2(anchors[0]) + stretch * (integral - low)))
