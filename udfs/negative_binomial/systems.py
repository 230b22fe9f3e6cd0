"""The normal equations X'WX of all genes at once, by an LDL' factorisation that skips the design's zeros.

A design with a coefficient for each pair or sample therefore costs in proportion to its samples, not to their cube.
"""

import numpy as np
from numpy.typing import NDArray

from ..experiment import Floats
from ..jit import helper, kernel_in_place

Indices = NDArray[np.int64]
Sparse = tuple[Indices, Indices, Floats]  # where each row starts, and the entries' columns and values

MIN_PIVOT = 1e-10  # in a determinant, since a group without counts has no information


class SparseMatrix:
    def __init__(self, matrix: Floats) -> None:
        rows, columns = np.nonzero(matrix)
        starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
        self.entries: Sparse = starts, columns.copy(), matrix[rows, columns].astype(np.float64)

    def __matmul__(self, values: Floats) -> Floats:
        product = np.empty((self.entries[0].size - 1, values.shape[1]))
        multiply(self.entries, np.ascontiguousarray(values), product)
        return product


class NormalEquations:
    """Factors hold one row for each entry of the lower triangle that is not always zero, column by column."""

    def __init__(self, design: Floats) -> None:
        used = design != 0
        self._order = np.argsort(used.sum(axis=0), kind="stable")  # sparse columns first keeps the factors sparse
        design, used = design[:, self._order], used[:, self._order].astype(float)
        pattern = used.T @ used > 0
        for pivot in range(len(pattern)):
            below = pivot + np.flatnonzero(pattern[pivot, pivot:])
            pattern[np.ix_(below, below)] = True
        columns, rows = np.nonzero(np.triu(pattern))
        self.rows = np.ascontiguousarray(rows)
        self.starts = np.searchsorted(columns, np.arange(len(pattern) + 1))
        self.entries = np.zeros(pattern.shape, np.int64)
        self.entries[rows, columns] = self.entries[columns, rows] = np.arange(rows.size)
        products = design[:, rows] * design[:, columns]
        self.information = SparseMatrix(products.T)
        self.quadratic_form = SparseMatrix(products * np.where(rows == columns, 1, 2))
        self.size = rows.size

    def factorise(self, weights: Floats, ridge: Floats | float = 0.0) -> Floats:
        """Of X'WX plus `ridge` (one value, or one for each coefficient) on its diagonal."""
        factors = self.information @ weights
        if np.ndim(ridge) or ridge:
            factors[self.starts[:-1]] += np.full(self._order.size, ridge)[self._order, None]
        factorise(self.starts, self.rows, self.entries, factors)
        return factors

    def solve(self, factors: Floats, sides: Floats) -> Floats:
        solution = np.array(sides, dtype=np.float64, order="C")
        _solve(self.starts, self._order[self.rows], factors, solution)
        return solution

    def log_determinants(self, factors: Floats) -> Floats:
        return np.asarray(np.log(np.maximum(factors[self.starts[:-1]], MIN_PIVOT)).sum(axis=0))

    def prediction_variances(self, factors: Floats) -> Floats:
        """x' inverse(X'WX) x for each row x of the design. Times the weights, these are the hat values."""
        inverse = np.empty(factors.shape)
        invert(self.starts, self.rows, self.entries, factors, inverse)
        return self.quadratic_form @ inverse


@kernel_in_place
def multiply(matrix: Sparse, values: Floats, product: Floats) -> None:
    starts, columns, factors = matrix
    for row in range(starts.size - 1):
        for gene in range(values.shape[1]):
            product[row, gene] = 0
        for entry in range(starts[row], starts[row + 1]):
            column, factor = columns[entry], factors[entry]
            for gene in range(values.shape[1]):
                product[row, gene] += factor * values[column, gene]


@helper
def _subtract_product(target: Floats, row: int, left: Floats, left_row: int, right: Floats, right_row: int) -> None:
    for gene in range(target.shape[1]):
        target[row, gene] -= left[left_row, gene] * right[right_row, gene]


@helper
def _divide(target: Floats, row: int, factors: Floats, pivot: int) -> None:
    for gene in range(target.shape[1]):
        target[row, gene] /= factors[pivot, gene]


@kernel_in_place
def factorise(starts: Indices, rows: Indices, entries: Indices, factors: Floats) -> None:
    for column in range(starts.size - 1):
        pivot = starts[column]
        for entry in range(pivot + 1, starts[column + 1]):
            # Earlier entries are already divided by the pivot; this one serves them first, then itself.
            for earlier in range(pivot + 1, entry):
                _subtract_product(factors, entries[rows[entry], rows[earlier]], factors, entry, factors, earlier)
            diagonal = starts[rows[entry]]
            for gene in range(factors.shape[1]):
                value = factors[entry, gene]
                factors[entry, gene] = ratio = value / factors[pivot, gene]
                factors[diagonal, gene] -= value * ratio


@kernel_in_place
def _solve(starts: Indices, rows: Indices, factors: Floats, sides: Floats) -> None:
    for column in range(starts.size - 1):
        pivot = starts[column]
        for entry in range(pivot + 1, starts[column + 1]):
            _subtract_product(sides, rows[entry], factors, entry, sides, rows[pivot])
        _divide(sides, rows[pivot], factors, pivot)
    for column in range(starts.size - 2, -1, -1):
        pivot = starts[column]
        for entry in range(pivot + 1, starts[column + 1]):
            _subtract_product(sides, rows[pivot], factors, entry, sides, rows[entry])


@kernel_in_place
def invert(starts: Indices, rows: Indices, entries: Indices, factors: Floats, inverse: Floats) -> None:
    """The inverse where the factors have entries (Takahashi et al. 1973)."""
    for column in range(starts.size - 2, -1, -1):
        pivot, stop = starts[column], starts[column + 1]
        for entry in range(stop - 1, pivot - 1, -1):
            for gene in range(factors.shape[1]):
                inverse[entry, gene] = 1 / factors[pivot, gene] if entry == pivot else 0.0
            for other in range(pivot + 1, stop):
                _subtract_product(inverse, entry, factors, other, inverse, entries[rows[entry], rows[other]])
