"""Common, trended and tagwise dispersions, by weighted likelihood on a grid (Chen, Lun and Smyth 2014)."""

import functools

import numpy as np

from .. import negative_binomial as nb
from ..experiment import Floats
from ..moderation import moderate_variances
from ..negative_binomial.likelihood import linearise
from ..normalization import Scaled
from . import fits, grid
from .fits import Data
from .local_means import local_means
from .quantiles import pseudo_counts

_FIRST_CONDITIONAL_DISPERSION = 0.01
_LEAST_TOTAL = 5  # genes with fewer counts take no part, and get the trend's low end
# Genes are fitted at these points of the grid, in this order. Coefficients are interpolated for the others: they move
# slowly with the dispersion, and near their best an error costs only its square.
_ANCHORS = np.array([9, 3, 15, 6, 12, 0, 20])
_GRID_TOLERANCE = 1e-5  # of a Newton step's gain; what is left after that step is about its square


class Dispersions:
    """`conditional` is the classic method, for a design with one column of ones and zeros for each group."""

    def __init__(self, scaled: Scaled, design: Floats, *, conditional: bool = False) -> None:
        self.data, self.model = Data.of(scaled), nb.Model(design)
        totals = self.data.counts.sum(axis=0)
        self._used = totals >= min(_LEAST_TOTAL, totals.max())
        estimate = _conditional_likelihoods if conditional else _profile_likelihoods
        self._own = estimate(self.model, self.data.genes(self._used))
        self.common = _common(self._own)
        self.abundances = fits.abundances(scaled, self.common)
        abundances = self.abundances[self._used]
        self._shared = local_means(abundances, self._own, min(1, 0.25 + 0.75 * np.sqrt(50 / abundances.size)))
        trend = grid.peaks(self._shared)
        self.trended = np.full(totals.size, trend[abundances.argmin()])
        self.trended[self._used] = trend

    @functools.cached_property
    def prior_df(self) -> float:
        """How alike the genes are around the trend, judged from their deviances."""
        fit = fits.residuals(self.model, self.data.genes(self._used), self.trended[self._used])
        return moderate_variances(fit.variances, fit.df, self.abundances[self._used]).prior_df

    @functools.cached_property
    def tagwise(self) -> Floats:
        weight = self.prior_df / self.model.residual_df
        return self.trended if np.isinf(weight) else self._maximise(self._own + weight * self._shared)

    @property
    def genewise(self) -> Floats:
        """From each gene's own counts alone; NaN where they say nothing."""
        estimates = np.full(self.trended.size, np.nan)
        estimates[self._used] = np.where(self._own.any(axis=1), grid.peaks(self._own), np.nan)
        return estimates

    def _maximise(self, likelihoods: Floats) -> Floats:
        estimates = self.trended.copy()
        estimates[self._used] = grid.peaks(likelihoods)
        return estimates


def _common(likelihoods: Floats) -> float:
    return float(grid.peaks(likelihoods.sum(axis=0, keepdims=True))[0])


def _profile_likelihoods(model: nb.Model, data: Data) -> Floats:
    """Genes by dispersions, with the adjustment of Cox and Reid (McCarthy, Chen and Smyth 2012)."""

    def profile(counts: Floats, offsets: Floats) -> list[Floats]:
        fit = model.fit(counts, offsets, grid.DISPERSIONS[_ANCHORS[0]])
        # Samples that are fitted as zero say nothing of the dispersion, so their weight is held still.
        zeros = fits.fitted_as_zero(counts, fit.means)
        held = np.flatnonzero(zeros)
        curves = grid.saturated_likelihoods(counts).T
        counts = counts + fits.NEXT_TO_NOTHING * zeros
        anchored: list[Floats] = []
        for point in [*_ANCHORS, *np.setdiff1d(np.arange(len(curves)), _ANCHORS)]:
            dispersion = grid.DISPERSIONS[point]
            if point in _ANCHORS:
                if anchored:
                    fit = model.fit(
                        counts, offsets, dispersion, start=_guess(point, anchored), tolerance=_GRID_TOLERANCE
                    )
                anchored.append(fit.coefficients)
                means, deviances = fit.means, fit.deviances
            else:
                log_means = model.predict(_guess(point, anchored))
                log_means += offsets
                means, _, _, deviances = linearise(counts, log_means, dispersion, 0)
            means.put(held, fits.NEXT_TO_NOTHING)
            curves[point] += model.cox_reid(means, dispersion) - deviances / 2
        return [curves * (fits.residual_df(model, zeros) > 0)]

    return np.ascontiguousarray(nb.by_blocks(profile, model.cells_per_gene, *data)[0].T)


def _guess(point: int, anchored: list[Floats]) -> Floats:
    return np.asarray(np.einsum("a,akg->kg", _interpolation(point, len(anchored)), anchored))


@functools.cache
def _interpolation(point: int, known: int) -> Floats:
    """Weights of the first `known` anchors: the polynomial through the nearest four, or beyond them the nearest."""
    distances = _ANCHORS[:known] - point
    nearest = np.argsort(np.abs(distances), kind="stable")[: 4 if distances.min() < 0 < distances.max() else 1]
    weights = np.zeros(known)
    weights[nearest] = np.linalg.inv(np.vander(distances[nearest]))[-1]
    return weights


def _conditional_likelihoods(model: nb.Model, data: Data) -> Floats:
    """Genes by dispersions, of pseudo-counts. These depend on the dispersion, so a first pass finds the common one."""
    groups = [members for members in model.design.T > 0 if members.sum() > 1]

    def given_totals(dispersion: float, counts: Floats, offsets: Floats) -> list[Floats]:
        pseudo = np.maximum(pseudo_counts(model, counts, offsets, dispersion), 0)
        return [np.sum([grid.conditional_likelihoods(pseudo[members]) for members in groups], axis=0).T]

    def likelihoods(dispersion: float) -> Floats:
        return np.ascontiguousarray(
            nb.by_blocks(functools.partial(given_totals, dispersion), model.cells_per_gene, *data)[0].T
        )

    return likelihoods(_common(likelihoods(_FIRST_CONDITIONAL_DISPERSION)))
