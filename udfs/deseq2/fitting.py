"""A design, and DESeq2's fit of it."""

import math

import numpy as np

from .. import negative_binomial as nb
from ..experiment import Floats

MIN_DISPERSION = 1e-8
MIN_MEAN = 0.5
RIDGE = 1e-6 / math.log(2) ** 2  # a prior variance of a million on the log2 scale
_RUNAWAY = 30.0


class Model(nb.Model):
    """`cells` numbers the samples, alike where their rows of the design are."""

    def __init__(self, design: Floats) -> None:
        super().__init__(design)
        self.cells = np.unique(design, axis=0, return_inverse=True)[1].ravel()
        self.replicates = np.bincount(self.cells)[self.cells]
        self.only_groups = self.cells.max() + 1 == design.shape[1]
        self.max_dispersion = max(10, len(design))

    def coefficients(self, counts: Floats, factors: Floats, dispersions: Floats) -> Floats:
        """With means floored while fitting; for genes that then do not settle, without the floor."""
        offsets, normalised = np.log(factors), counts / factors
        if self.design.shape[1] == 1 and self.only_groups:
            return np.asarray(np.log(normalised.mean(axis=0, keepdims=True)) / self.design[0, 0])
        start = self.least_squares(np.log(normalised + 0.1))
        # Convergence is relative to -2 log-likelihood, which exceeds the deviance by about this.
        baseline = np.log1p(2 * np.pi * counts * (1 + counts * dispersions)).sum(axis=0)
        fit = self.fit(counts, offsets, dispersions, start=start, ridge=RIDGE, min_mean=MIN_MEAN, baseline=baseline)
        # Coefficients depend on the units of covariates, and the fitted means do not.
        settled = fit.converged & (np.abs(self.predict(fit.coefficients)).max(axis=0) < 2 * _RUNAWAY)
        if (rest := np.flatnonzero(~settled)).size:
            counts, offsets, dispersions, start = (nb.columns(x, rest) for x in (counts, offsets, dispersions, start))
            fit.coefficients[:, rest] = self.fit(counts, offsets, dispersions, start=start, ridge=RIDGE).coefficients
        return fit.coefficients

    def means(self, coefficients: Floats, factors: Floats) -> Floats:
        return np.asarray(np.exp(self.predict(coefficients)) * factors)
