"""edgeR's uses of the negative-binomial GLM. As in the kernel, arrays are samples (or coefficients) by genes."""

from typing import NamedTuple

import numpy as np

from .. import negative_binomial as nb
from ..experiment import Floats, Mask
from ..normalization import Scaled

FOLD_CHANGE_PRIOR = 0.125
NEXT_TO_NOTHING = 1e-7  # a weight that keeps the equations solvable, and counts for nothing else
_ABUNDANCE_PRIOR = 2.0
_ZERO = 1e-4
_TOLERANCE = 1e-6  # enough for a deviance, which is flat where coefficients are still moving


class Data(NamedTuple):
    counts: Floats
    offsets: Floats  # logs of library sizes: one column for all genes, or one for each

    @classmethod
    def of(cls, scaled: Scaled) -> "Data":
        return cls(scaled.counts.T, scaled.log_libraries().T)

    def genes(self, chosen: Mask) -> "Data":
        return self if chosen.all() else Data(*(nb.columns(values, np.flatnonzero(chosen)) for values in self))


class Residuals(NamedTuple):
    deviances: Floats
    df: Floats  # without the samples that are fitted as zero (Lun and Smyth 2017)
    least_means: Floats

    @property
    def variances(self) -> Floats:
        """The quasi-likelihood dispersions."""
        return np.where(self.df > 0, np.maximum(self.deviances, 0) / np.maximum(self.df, 1), 0)


def residuals(model: nb.Model, data: Data, dispersions: Floats) -> Residuals:
    def summarise(counts: Floats, offsets: Floats, dispersions: Floats) -> Residuals:
        fit = model.fit(counts, offsets, dispersions)
        return Residuals(fit.deviances, residual_df(model, fitted_as_zero(counts, fit.means)), fit.means.min(axis=0))

    return Residuals(*nb.by_blocks(summarise, model.cells_per_gene, *data, dispersions))


def fitted_as_zero(counts: Floats, means: Floats) -> Mask:
    return (counts < _ZERO) & (means < _ZERO)


def residual_df(model: nb.Model, zeros: Mask) -> Floats:
    """The other samples, less the rank of their rows of the design, which is the sum of their hat values."""
    df = np.full(zeros.shape[1], float(model.residual_df))
    if (some := np.flatnonzero(zeros.any(axis=0))).size:
        zeros = zeros.take(some, axis=1)
        df[some] = np.rint((1 - model.hat_values(np.where(zeros, NEXT_TO_NOTHING, 1))).sum(axis=0, where=~zeros))
    return df


def deviances(design: Floats, data: Data, dispersions: Floats) -> Floats:
    """The design may have no columns."""
    if not design.shape[1]:
        return nb.deviance(data.counts, np.exp(np.broadcast_to(data.offsets, data.counts.shape)), dispersions)
    model = nb.Model(design)

    def fit(counts: Floats, offsets: Floats, dispersions: Floats) -> list[Floats]:
        return [model.fit(counts, offsets, dispersions, tolerance=_TOLERANCE).deviances]

    return nb.by_blocks(fit, model.cells_per_gene, *data, dispersions)[0]


def coefficients(model: nb.Model, data: Data, dispersions: Floats, prior_count: float) -> Floats:
    """Fitted after adding a count in proportion to each library, which keeps them finite."""

    def fit(counts: Floats, offsets: Floats, dispersions: Floats) -> list[Floats]:
        libraries = np.exp(offsets)
        priors = prior_count * libraries / libraries.mean(axis=0)
        offsets = np.log(libraries + 2 * priors)
        return [model.fit(counts + priors, offsets, dispersions).coefficients]

    return nb.by_blocks(fit, model.cells_per_gene, *data, dispersions)[0]


def abundances(scaled: Scaled, dispersion: float) -> Floats:
    """Each gene's average log2 count per million. As in edgeR, offsets play no part in it."""
    data = Data(scaled.counts.T, np.log(scaled.library_sizes)[:, None])
    model = nb.Model(np.ones((len(data.counts), 1)))
    rates = coefficients(model, data, np.full(data.counts.shape[1], dispersion), _ABUNDANCE_PRIOR)[0]
    return np.asarray((rates + np.log(1e6)) / np.log(2))
