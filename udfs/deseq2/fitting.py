"""A design, and DESeq2's fit of it."""

import math
from typing import NamedTuple

import numpy as np

from .. import negative_binomial as nb
from ..comparison import Comparison
from ..experiment import Floats, Mask

MIN_DISPERSION = 1e-8
MIN_MEAN = 0.5
RIDGE = 1e-6 / math.log(2) ** 2  # a prior variance of a million on the log2 scale
_RUNAWAY = 60.0  # the log of a fitted mean; unlike a limit on coefficients, it holds whatever the covariates' units


class Estimate(NamedTuple):
    coefficients: Floats
    means: Floats
    floored: Mask  # whether the fit raised means to MIN_MEAN


def well_scaled(design: Floats, contrasts: Floats) -> tuple[Floats, Floats]:
    """The same model and contrasts, with each slope freed of the groups and earlier slopes and scaled to unit size.

    The ridge would otherwise flatten the slope of a covariate that lies far from 0, as a year does.
    """
    settled = np.asarray(np.isin(design, (0, 1)).all(axis=0))
    design, contrasts = design.copy(), contrasts.copy()
    for slope in np.flatnonzero(~settled):
        shares = np.linalg.lstsq(design[:, settled], design[:, slope])[0]
        # A sum along rows gives equal samples exactly equal values, which a product of matrices need not.
        rest = design[:, slope] - (design[:, settled] * shares).sum(axis=1)
        size = np.sqrt(np.mean(rest**2))
        design[:, slope], contrasts[slope] = rest / size, (contrasts[slope] - shares @ contrasts[settled]) / size
        settled[slope] = True
    return design, contrasts


def reduced_design(comparison: Comparison) -> Floats:
    reduced = comparison.reduced_matrix()
    return well_scaled(reduced, np.empty((reduced.shape[1], 0)))[0]


class Model(nb.Model):
    """`cells` numbers the samples, alike where their rows of the design are."""

    def __init__(self, design: Floats) -> None:
        super().__init__(design)
        self.cells = np.unique(design, axis=0, return_inverse=True)[1].ravel()
        self.replicates = np.bincount(self.cells)[self.cells]
        self.only_groups = self.cells.max() + 1 == design.shape[1]
        self.max_dispersion = max(10, len(design))

    def estimate(self, counts: Floats, factors: Floats, dispersions: Floats) -> Estimate:
        """With means floored while fitting; for genes that then do not settle, without the floor."""
        offsets, normalised = np.log(factors), counts / factors
        if self.design.shape[1] == 1 and self.only_groups:
            mean = normalised.mean(axis=0, keepdims=True)
            return Estimate(np.log(mean) / self.design[0, 0], mean * factors, np.ones(mean.size, bool))
        start = self.least_squares(np.log(normalised + 0.1))
        # Convergence is relative to -2 log-likelihood, which exceeds the deviance by about this.
        baseline = np.log1p(2 * np.pi * counts * (1 + counts * dispersions)).sum(axis=0)
        fit = self.fit(counts, offsets, dispersions, start=start, ridge=RIDGE, min_mean=MIN_MEAN, baseline=baseline)
        coefficients = fit.coefficients
        settled = fit.converged & (np.abs(self.predict(coefficients)).max(axis=0) < _RUNAWAY)
        if (rest := np.flatnonzero(~settled)).size:
            counts, offsets, dispersions, start = (nb.columns(x, rest) for x in (counts, offsets, dispersions, start))
            coefficients[:, rest] = self.fit(counts, offsets, dispersions, start=start, ridge=RIDGE).coefficients
        return Estimate(coefficients, np.exp(self.predict(coefficients).clip(-_RUNAWAY, _RUNAWAY)) * factors, settled)
