"""Weighted least squares for every gene, on one design."""

from typing import NamedTuple

import numpy as np

from .experiment import Floats


class LinearFit(NamedTuple):
    fitted: Floats  # genes by samples
    variances: Floats  # of the residuals, per gene
    effects: Floats  # genes by contrasts
    unscaled_errors: Floats  # genes by contrasts: the standard errors at a residual variance of 1


class LinearModel:
    """A design of full rank (samples by coefficients) and the contrasts to estimate (coefficients by contrasts).

    The design is made orthonormal once, so that each gene's normal equations are as well conditioned as its weights.
    """

    def __init__(self, design: Floats, contrasts: Floats) -> None:
        self._basis, triangle = np.linalg.qr(design)
        self._contrasts = np.linalg.solve(triangle.T, contrasts)
        samples, coefficients = design.shape
        self.residual_df = samples - coefficients
        self.cells_per_gene = samples + coefficients**2

    def contrast_correlations(self) -> Floats:
        """Between the estimates of the contrasts, at equal weights."""
        directions = self._contrasts / np.linalg.norm(self._contrasts, axis=0)
        return np.asarray(directions.T @ directions)

    def fit(self, values: Floats, weights: Floats | None = None) -> LinearFit:
        """Both arrays are genes by samples."""
        basis, contrasts = self._basis, self._contrasts
        if weights is None:
            coefficients = values @ basis
            unscaled = np.tile(np.square(contrasts).sum(axis=0), (len(values), 1))
        else:
            information = np.stack([weights @ (basis * column[:, None]) for column in basis.T], axis=1)
            scores = ((weights * values) @ basis)[:, :, None]
            sides = np.concatenate([scores, np.broadcast_to(contrasts, (len(values), *contrasts.shape))], axis=2)
            solved = np.linalg.solve(information, sides)
            coefficients = solved[:, :, 0]
            unscaled = np.einsum("gpc,pc->gc", solved[:, :, 1:], contrasts)
        fitted = coefficients @ basis.T
        squares = np.square(values - fitted) * (1 if weights is None else weights)
        return LinearFit(fitted, squares.sum(axis=1) / self.residual_df, coefficients @ contrasts, np.sqrt(unscaled))
