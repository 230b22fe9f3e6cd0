"""How reliable each sample is: the gene-by-gene estimate of Ritchie et al. (2006).

A sample's log variance is common to all genes. Each gene in turn moves it by one step of REML scoring, with the
information of all genes so far. So the result depends on the order of the genes.
"""

import math

import numpy as np

from .experiment import Floats
from .jit import helper, kernel_in_place
from .linear_model import LinearModel, add_multiple, dot, fit_gene

_PRIOR_GENES = 10  # in which all samples are equally good
_NO_VARIANCE = 1e-15
_SQUARED_TOLERANCE = 1e-14  # of a step, relative to its size


class QualityWeights:
    """A running estimate. The weights multiply to 1."""

    def __init__(self, model: LinearModel) -> None:
        self._model = model
        samples = len(model.design)
        self._log_variances = np.zeros(samples)
        self._information = _PRIOR_GENES * np.eye(samples)

    @property
    def weights(self) -> Floats:
        return np.exp(-self._log_variances)

    def update(self, values: Floats, weights: Floats) -> None:
        """Take in more genes: their log expression and its precision, both genes by samples."""
        basis = self._model.basis
        _update(
            basis,
            np.ascontiguousarray(values),
            np.ascontiguousarray(weights),
            self._log_variances,
            self._information,
            np.empty_like(basis),
            np.empty((6, basis.shape[1])),
        )


@helper
def _take_step(information: Floats, score: Floats, estimate: Floats, direction: Floats, image: Floats) -> None:
    """Add the solution of `information @ step = score` to the estimate, by conjugate gradients.

    The information is nearly diagonal, so a few products replace a cubic factorisation for every gene.
    """
    first = previous = 0.0
    for iteration in range(score.size + 1):
        for sample in range(score.size):
            image[sample] = score[sample] / information[sample, sample]
        remaining = dot(score, image)
        first = max(first, remaining)
        if remaining <= _SQUARED_TOLERANCE * first:
            break
        for sample in range(score.size):
            direction[sample] = image[sample] + (remaining / previous * direction[sample] if iteration else 0.0)
        for sample in range(score.size):
            image[sample] = dot(information[sample], direction)
        length = remaining / dot(direction, image)
        add_multiple(estimate, length, direction)
        add_multiple(score, -length, image)
        previous = remaining


@kernel_in_place
def _update(
    basis: Floats,
    values: Floats,
    weights: Floats,
    log_variances: Floats,
    information: Floats,
    axes: Floats,
    work: Floats,
) -> None:
    samples = log_variances.size
    df = samples - len(basis)
    roots, residuals, freedom, score = work[0], work[1], work[2], work[3]
    for gene in range(len(values)):
        for sample in range(samples):
            roots[sample] = math.sqrt(weights[gene, sample] * math.exp(-log_variances[sample]))
            residuals[sample] = values[gene, sample] * roots[sample]
            freedom[sample] = 1.0  # one less the leverage
        fit_gene(basis, roots, residuals, axes)
        variance = dot(residuals, residuals) / df
        if variance < _NO_VARIANCE:
            continue
        for column in range(len(axes)):
            for sample in range(samples):
                freedom[sample] -= axes[column, sample] * axes[column, sample]
        # The gene's own variance takes up what all samples share. Scores add up to 0, so a constant added to the
        # information changes no step, and this one keeps it nearly diagonal.
        constant = df / (samples * samples)
        for sample in range(samples):
            score[sample] = residuals[sample] * residuals[sample] / variance - freedom[sample]
            row, share = information[sample], freedom[sample] / df
            for other in range(samples):
                row[other] += constant - share * freedom[other]
            row[sample] += freedom[sample]
        _take_step(information, score, log_variances, work[4], work[5])
