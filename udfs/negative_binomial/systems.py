"""The normal equations X'WX of all genes at once, by an LDL' factorisation that skips the design's zeros.

A design with a coefficient for each pair or sample therefore costs in proportion to its samples, not to their cube.
"""

import numpy as np
from numpy.typing import NDArray

from ..experiment import Floats
from ..jit import helper, kernel_in_place

Indices = NDArray[np.int64]


class SparseMatrix:
    def __init__(self, matrix: Floats) -> None:
        self._height = len(matrix)
        self._rows, self._columns = map(np.ascontiguousarray, np.nonzero(matrix))
        self._values = matrix[self._rows, self._columns].astype(np.float64)

    def __matmul__(self, values: Floats) -> Floats:
        product = np.zeros((self._height, values.shape[1]))
        _add_product(self._rows, self._columns, self._values, np.ascontiguousarray(values), product)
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
        self._rows = np.ascontiguousarray(rows)
        self._starts = np.searchsorted(columns, np.arange(len(pattern) + 1))
        self._entries = np.zeros(pattern.shape, np.int64)
        self._entries[rows, columns] = self._entries[columns, rows] = np.arange(rows.size)
        products = design[:, rows] * design[:, columns]
        self._information = SparseMatrix(products.T)
        self._quadratic_form = SparseMatrix(products * np.where(rows == columns, 1, 2))
        self.size = rows.size

    def factorise(self, weights: Floats, ridge: Floats | float = 0.0) -> Floats:
        """Of X'WX plus `ridge` (one value, or one for each coefficient) on its diagonal."""
        factors = self._information @ weights
        if np.ndim(ridge) or ridge:
            factors[self._starts[:-1]] += np.full(self._order.size, ridge)[self._order, None]
        _factorise(self._starts, self._rows, self._entries, factors)
        return factors

    def solve(self, factors: Floats, sides: Floats) -> Floats:
        solution = np.array(sides, dtype=np.float64, order="C")
        _solve(self._starts, self._order[self._rows], factors, solution)
        return solution

    def log_determinants(self, factors: Floats) -> Floats:
        """Pivots count as at least 1e-10, since a group without counts has no information."""
        return np.asarray(np.log(np.maximum(factors[self._starts[:-1]], 1e-10)).sum(axis=0))

    def prediction_variances(self, factors: Floats) -> Floats:
        """x' inverse(X'WX) x for each row x of the design. Times the weights, these are the hat values."""
        inverse = np.zeros(factors.shape)
        inverse[self._starts[:-1]] = 1 / factors[self._starts[:-1]]
        _invert(self._starts, self._rows, self._entries, factors, inverse)
        return self._quadratic_form @ inverse


@kernel_in_place
def _add_product(rows: Indices, columns: Indices, factors: Floats, values: Floats, product: Floats) -> None:
    for entry in range(rows.size):
        row, column, factor = rows[entry], columns[entry], factors[entry]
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
def _factorise(starts: Indices, rows: Indices, entries: Indices, factors: Floats) -> None:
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
def _invert(starts: Indices, rows: Indices, entries: Indices, factors: Floats, inverse: Floats) -> None:
    """The inverse where the factors have entries (Takahashi et al. 1973). Its diagonal starts as 1 over the pivots."""
    for column in range(starts.size - 2, -1, -1):
        pivot, stop = starts[column], starts[column + 1]
        for entry in range(stop - 1, pivot - 1, -1):
            for other in range(pivot + 1, stop):
                _subtract_product(inverse, entry, factors, other, inverse, entries[rows[entry], rows[other]])
