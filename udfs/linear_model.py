"""Weighted least squares for every gene, on one design."""

import math
from typing import NamedTuple

import numba
import numpy as np

from .experiment import Floats
from .jit import helper, kernel_in_place


class LinearFit(NamedTuple):
    variances: Floats  # of the residuals, per gene
    effects: Floats  # genes by contrasts
    unscaled_errors: Floats  # genes by contrasts: the standard errors at a residual variance of 1


class Projection:
    """Least squares where all genes have the same weights, and so one hat matrix."""

    def __init__(self, design: Floats, sample_weights: Floats) -> None:
        roots = np.sqrt(sample_weights)[:, None]
        basis = np.linalg.qr(design * roots)[0]
        self._to_coefficients, self._to_fitted = basis * roots, np.ascontiguousarray((basis / roots).T)
        self._weights = sample_weights / (len(design) - design.shape[1])

    def fitted(self, values: Floats) -> Floats:
        return np.asarray(values @ self._to_coefficients @ self._to_fitted)

    def variances(self, values: Floats) -> Floats:
        return np.asarray(np.square(values - self.fitted(values)) @ self._weights)


class LinearModel:
    """A design of full rank (samples by coefficients) and the contrasts to estimate (coefficients by contrasts).

    The design is made orthonormal once, so that each gene's problem is as well conditioned as its weights.
    """

    def __init__(self, design: Floats, contrasts: Floats) -> None:
        basis, triangle = np.linalg.qr(design)
        self.design = design
        self.basis = np.ascontiguousarray(basis.T)
        # Contrasts by samples: each as a weighted sum of the fitted values.
        self._contrasts = np.ascontiguousarray((basis @ np.linalg.solve(triangle.T, contrasts)).T)
        self.residual_df = len(design) - design.shape[1]

    def contrast_correlations(self) -> Floats:
        """Between the estimates of the contrasts, at equal weights."""
        directions = self._contrasts / np.linalg.norm(self._contrasts, axis=1, keepdims=True)
        return np.asarray(directions @ directions.T)

    def fit(self, values: Floats, weights: Floats) -> LinearFit:
        """Both arrays are genes by samples."""
        roots = np.sqrt(weights, order="C")
        residuals = np.multiply(values, roots, order="C")
        unscaled = np.zeros((len(values), len(self._contrasts)))
        _fit_genes(self.basis, self._contrasts, roots, residuals, unscaled, np.empty_like(self.basis))
        variances = np.einsum("gs,gs->g", residuals, residuals) / self.residual_df
        return LinearFit(variances, (values - residuals / roots) @ self._contrasts.T, np.sqrt(unscaled))


@numba.njit(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)  # type: ignore[untyped-decorator]
def dot(left: Floats, right: Floats) -> float:
    """Free to add in any order, so that it runs on vector instructions."""
    total = 0.0
    for index in range(left.size):
        total += left[index] * right[index]
    return total


@helper
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for index in range(target.size):
        target[index] += factor * source[index]


@helper
def fit_gene(basis: Floats, roots: Floats, residuals: Floats, axes: Floats) -> None:
    """Modified Gram-Schmidt, with everything scaled by `roots`, the square roots of the weights.

    `residuals` comes in as the scaled values. `axes` gets orthonormal rows that span the scaled `basis`.
    """
    for column in range(len(basis)):
        axis = axes[column]
        for sample in range(axis.size):
            axis[sample] = basis[column, sample] * roots[sample]
        for earlier in range(column):
            add_multiple(axis, -dot(axis, axes[earlier]), axes[earlier])
        scale = 1 / math.sqrt(dot(axis, axis))
        for sample in range(axis.size):
            axis[sample] *= scale
        add_multiple(residuals, -dot(residuals, axis), axis)


@kernel_in_place
def _fit_genes(
    basis: Floats, contrasts: Floats, roots: Floats, residuals: Floats, unscaled: Floats, axes: Floats
) -> None:
    for gene in range(len(roots)):
        scales = roots[gene]
        fit_gene(basis, scales, residuals[gene], axes)
        for column in range(len(axes)):
            for sample in range(scales.size):
                axes[column, sample] /= scales[sample]
            for contrast in range(len(contrasts)):
                along = dot(axes[column], contrasts[contrast])
                unscaled[gene, contrast] += along * along
