"""The two families of baySeq: each gene's estimates, and the density of any gene's counts under them.

A set is a mask of samples that share a rate. A count's mean is that rate times the sample's size.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ..experiment import Floats, Mask

_DISPERSIONS = 1e-8, 100  # the smallest stands for the Poisson
_LEAST_VARIANCE = 1 / 12  # that of rounding to whole counts
_TOLERANCE = 1e-7
_MOST_ROUNDS = 100

# From a block of genes to their log densities under a block of priors: one matrix for each of two sets, then one
# for their union. Terms that depend on the gene alone are left out.
LogDensities = Callable[[slice], list[Floats]]


class Priors(NamedTuple):
    spreads: Floats  # dispersions or variances, per gene
    rates: Floats  # genes by sets


class NegativeBinomial:
    def __init__(self, counts: Floats, sizes: Floats, groups: Sequence[Mask], sets: Sequence[Mask]) -> None:
        """Spreads are measured within `groups`, which hold all samples. `sets` are two of them and their union."""
        self._sizes, self._groups, self._sets = sizes, groups, sets
        self._terms = [np.column_stack([counts[:, samples], np.ones(len(counts))]) for samples in sets]
        self._distinct, codes = np.unique(counts[:, sets[2]], return_inverse=True)
        self._codes = [codes.reshape(len(counts), -1)[:, samples[sets[2]]].T.copy() for samples in sets[:2]]

    def estimate(self, counts: Floats) -> Priors:
        """Alternates between the groups' rates and the dispersion that makes the deviance n - 1."""
        sizes = self._sizes
        means, dispersions = np.empty(counts.shape), np.zeros(len(counts))
        for group in self._groups:
            means[:, group] = np.outer((counts[:, group] / sizes[group]).mean(axis=1), sizes[group])
        moving = np.arange(len(counts))
        for _ in range(_MOST_ROUNDS):
            before = dispersions[moving]
            dispersions[moving] = after = _matching_dispersions(counts[moving], means[moving])
            for group in self._groups:
                cells = moving[:, None], np.flatnonzero(group)
                means[cells] = np.outer(_likeliest_rates(counts[cells], sizes[group], after), sizes[group])
            moving = moving[np.abs(after - before) > _TOLERANCE * after]
            if not moving.size:
                break
        rates = [_likeliest_rates(counts[:, samples], sizes[samples], dispersions) for samples in self._sets]
        for rate, samples in zip(rates, self._sets, strict=True):
            rate[rate == 0] = _unseen_rate(sizes[samples])
        return Priors(dispersions, np.column_stack(rates))

    def under(self, priors: Priors) -> LogDensities:
        """All but the gamma functions is a matrix product, and those are taken once for each distinct count."""
        shapes = 1 / priors.spreads
        gammas = special.gammaln(self._distinct[:, None] + shapes) - special.gammaln(shapes)
        slopes = []
        for samples, rates in zip(self._sets, priors.rates.T, strict=True):
            odds = np.outer(self._sizes[samples], rates * priors.spreads)
            slopes.append(np.vstack([-np.log1p(1 / odds), -shapes * np.log1p(odds).sum(axis=0)]))

        def log_densities(genes: slice) -> list[Floats]:
            logs = [terms[genes] @ slope for terms, slope in zip(self._terms, slopes, strict=True)]
            for index, codes in enumerate(self._codes):
                summed = gammas[codes[0, genes]]
                for sample in codes[1:, genes]:
                    summed += gammas[sample]
                logs[index] += summed
                logs[2] += summed
            return logs

        return log_densities


class Normal:
    """On the raw counts, with one variance for all samples whatever their depth."""

    def __init__(self, counts: Floats, sizes: Floats, groups: Sequence[Mask], sets: Sequence[Mask]) -> None:
        self._sizes, self._groups, self._sets = sizes, groups, sets
        self._fits = [self._least_squares(counts, samples) for samples in sets]

    def estimate(self, counts: Floats) -> Priors:
        variances = sum(self._least_squares(counts, group)[1] for group in self._groups) / counts.shape[1]
        rates = [self._least_squares(counts, samples)[0] for samples in self._sets]
        return Priors(np.maximum(variances, _LEAST_VARIANCE), np.column_stack(rates))

    def under(self, priors: Priors) -> LogDensities:
        """The squares about a prior's rate are those about the gene's own, plus the gap between the two rates."""

        def log_densities(genes: slice) -> list[Floats]:
            logs = []
            for samples, (rates, squares), prior_rates in zip(self._sets, self._fits, priors.rates.T, strict=True):
                sizes = self._sizes[samples]
                log = np.square(rates[genes, None] - prior_rates)
                log += squares[genes, None] / (sizes @ sizes)
                log *= -0.5 * (sizes @ sizes) / priors.spreads
                log -= sizes.size / 2 * np.log(priors.spreads)
                logs.append(log)
            return logs

        return log_densities

    def _least_squares(self, counts: Floats, samples: Mask) -> tuple[Floats, Floats]:
        """Rates, and the residual sums of squares."""
        counts, sizes = counts[:, samples], self._sizes[samples]
        rates = counts @ sizes / (sizes @ sizes)
        return rates, np.square(counts - np.outer(rates, sizes)).sum(axis=1)


def _matching_dispersions(counts: Floats, means: Floats) -> Floats:
    """By bisection on the log scale: the deviance falls as the dispersion grows."""
    saturated = special.rel_entr(counts, means).sum(axis=1)
    low, width = np.full(len(counts), np.log(_DISPERSIONS[0])), np.log(_DISPERSIONS[1] / _DISPERSIONS[0])
    while width > _TOLERANCE / 10:
        width /= 2
        shapes = np.exp(-(low + width))[:, None]
        deviances = 2 * (
            saturated - np.einsum("gs,gs->g", counts + shapes, np.log1p((counts - means) / (means + shapes)))
        )
        low += width * (deviances > counts.shape[1] - 1)
    return np.asarray(np.exp(low))


def _likeliest_rates(counts: Floats, sizes: Floats, dispersions: Floats) -> Floats:
    rates: Floats = (counts / sizes).mean(axis=1)
    for _ in range(_MOST_ROUNDS):
        weights = 1 / (1 + np.outer(dispersions * rates, sizes))
        before, rates = rates, np.einsum("gs,gs->g", weights, counts) / (weights @ sizes)
        if (np.abs(rates - before) <= _TOLERANCE / 100 * rates).all():
            break
    return rates


def _unseen_rate(sizes: Floats) -> float:
    """For a set of zeros: the rate at which geometric counts are all zero half of the time. By Newton's method."""
    rate = 0.0
    for _ in range(8):
        rate += (np.log(2) - np.log1p(rate * sizes).sum()) / (sizes / (1 + rate * sizes)).sum()
    return rate
