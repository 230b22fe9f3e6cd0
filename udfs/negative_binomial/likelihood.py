"""The negative-binomial likelihood. Counts may be fractional; a dispersion of 0 gives the Poisson."""

import numpy as np

from ..experiment import Floats
from ..jit import helper, kernel_in_place
from .elementary import exp, log_ratio

_POISSON = 1e-30  # a dispersion that no count can tell from zero
_LOG_LIMIT = 230.0  # means stay within 1e-100 and 1e100
_TINY = 1e-100
_SHIFT = 8.0  # from here on, Stirling's series is good to 1e-11


def per_gene(values: Floats | float, genes: int) -> Floats:
    return np.full(genes, values, dtype=np.float64)


def dispersion_likelihood(counts: Floats, means: Floats, dispersions: Floats | float) -> tuple[Floats, Floats]:
    """Each gene's log-likelihood but for terms that are free of the dispersion, and its slope in log dispersion."""
    genes = counts.shape[1]
    size_terms, sums = np.empty((4, genes)), np.empty((2, genes))
    start_dispersion_terms(np.maximum(per_gene(dispersions, genes), _POISSON), counts.sum(axis=0), size_terms, sums)
    add_dispersion_terms(np.ascontiguousarray(counts), np.ascontiguousarray(means), size_terms, sums)
    return sums[0], sums[1]


def log_likelihood(counts: Floats, means: Floats, dispersions: Floats | float) -> Floats:
    log_factorials = dispersion_likelihood(counts, np.zeros(counts.shape), 1)[0]
    poisson_part = (counts * np.log(np.maximum(means, _TINY))).sum(axis=0) - log_factorials
    return np.asarray(dispersion_likelihood(counts, means, dispersions)[0] + poisson_part)


def deviance(counts: Floats, means: Floats, dispersions: Floats | float) -> Floats:
    return linearise(counts, np.log(np.maximum(means, _TINY), order="C"), dispersions, 0.0)[3]


def linearise(
    counts: Floats, log_means: Floats, dispersions: Floats | float, min_mean: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """Means, weights, scores and each gene's deviance. `log_means` is raised to the floor in place.

    The weights are Newton's, which converge fastest, or Fisher's where there is a floor.
    """
    genes = counts.shape[1]
    means, weights, scores = np.empty((3, *counts.shape))
    deviances = np.zeros(genes)
    sizes = 1 / np.maximum(per_gene(dispersions, genes), _POISSON)
    np.clip(log_means, np.log(min_mean) if min_mean else -_LOG_LIMIT, _LOG_LIMIT, out=log_means)
    _linearise(np.ascontiguousarray(counts), log_means, sizes, float(not min_mean), means, weights, scores, deviances)
    return means, weights, scores, deviances


@kernel_in_place
def _linearise(
    counts: Floats,
    log_means: Floats,
    sizes: Floats,
    newton: float,
    means: Floats,
    weights: Floats,
    scores: Floats,
    deviances: Floats,
) -> None:
    for sample in range(counts.shape[0]):
        for gene in range(counts.shape[1]):
            count, size, mean = counts[sample, gene], sizes[gene], exp(log_means[sample, gene])
            residual, inverse = count - mean, 1 / (mean + size)
            means[sample, gene] = mean
            weights[sample, gene] = mean * size * inverse * (size + (count if newton else mean)) * inverse
            scores[sample, gene] = residual * size * inverse
            deviances[gene] += 2 * (
                count * log_ratio(count + _TINY, mean, residual)
                - (count + size) * log_ratio(count + size, mean + size, residual)
            )


@helper
def _gamma_terms(x: float) -> tuple[float, float, float]:
    """x (x + 1) ... (x + 7), which shifts Gamma's argument, and the small terms of log Gamma(x) and digamma(x)."""
    a = x * (x + 7)  # the factors pair up as a, a + 6, a + 10 and a + 12
    first, second = a * (a + 6), (a + 10) * (a + 12)
    rising, rising_slope = first * second, (2 * x + 7) * ((2 * a + 6) * second + (2 * a + 22) * first)
    both = 1 / (rising * (x + _SHIFT))
    inverse = both * rising
    square = inverse * inverse
    gamma = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))
    digamma = -0.5 * inverse - square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square * (1 / 240))))
    return rising, gamma, digamma - rising_slope * both * (x + _SHIFT)


@kernel_in_place
def start_dispersion_terms(dispersions: Floats, totals: Floats, size_terms: Floats, sums: Floats) -> None:
    """What all of a gene's samples share. Its size is 1 over its dispersion."""
    for gene in range(dispersions.size):
        size_terms[0, gene] = size = 1 / dispersions[gene]
        size_terms[1, gene], size_terms[2, gene], size_terms[3, gene] = _gamma_terms(size)
        sums[0, gene], sums[1, gene] = totals[gene] * log_ratio(size + _SHIFT, size, _SHIFT), 0


@kernel_in_place
def add_dispersion_terms(counts: Floats, means: Floats, size_terms: Floats, sums: Floats) -> None:
    """Gamma(count + size) is taken relative to Gamma(size) term by term, so no digits are lost near the Poisson."""
    for sample in range(counts.shape[0]):
        for gene in range(counts.shape[1]):
            count, mean = counts[sample, gene], means[sample, gene]
            size, size_rising = size_terms[0, gene], size_terms[1, gene]
            rising, gamma, digamma = _gamma_terms(count + size)
            gamma, digamma = gamma - size_terms[2, gene], digamma - size_terms[3, gene]
            shifted = count + size + _SHIFT
            growth = log_ratio(shifted, size + _SHIFT, count)
            spread = log_ratio(mean + size, size, mean)
            shift = log_ratio(rising, size_rising, rising - size_rising)
            sums[0, gene] += (shifted - 0.5) * growth - count + gamma - shift - (count + size) * spread
            sums[1, gene] -= size * (growth - spread + digamma + (mean - count) / (mean + size))
