"""Maps of the samples in a few dimensions. Values are genes by samples, on a log scale."""

from collections.abc import Sequence

import numpy as np

from .errors import InputError
from .experiment import Floats, Table
from .threads import gene_blocks, parallel_map


def check_options(top: object, dimensions: object, samples: int) -> None:
    if not isinstance(top, int) or top < 1:
        raise InputError(f"top := takes a number of genes of at least 1, not {top!r}.")
    if samples < 3:
        raise InputError(f"A map in two dimensions needs at least 3 samples, and there are {samples}.")
    if not (
        isinstance(dimensions, list)
        and len(dimensions) == 2
        and all(isinstance(dimension, int) and 0 < dimension < samples for dimension in dimensions)
    ):
        raise InputError(f"dimensions := takes two numbers from 1 to {samples - 1}, as in [1, 2], not {dimensions!r}.")


def most_variable(values: Floats, top: int) -> Floats:
    """The rows with the largest variances, each centred."""
    chosen = values[np.argsort(-values.var(axis=1), kind="stable")[:top]]
    return np.asarray(chosen - chosen.mean(axis=1, keepdims=True))


def leading_distances(values: Floats, top: int) -> Floats:
    """Squared, samples by samples: the mean of the `top` largest squared differences of each pair."""
    samples = np.ascontiguousarray(values.T)
    top = min(top, len(values))
    squares = np.zeros((len(samples), len(samples)))

    def fill_row(row: int) -> None:
        earlier, distances = samples[:row], squares[row, :row]
        for block in gene_blocks(row, len(values)):
            differences = earlier[block] - samples[row]
            np.square(differences, out=differences).partition(-top, axis=1)
            distances[block] = differences[:, -top:].mean(axis=1)

    parallel_map(fill_row, range(len(samples)))
    return squares + squares.T


def inner_products(squared_distances: Floats) -> Floats:
    """Of points about their centre that are so far apart (Torgerson 1952)."""
    centred = squared_distances - squared_distances.mean(axis=0)
    return np.asarray((centred.mean(axis=1, keepdims=True) - centred) / 2)


def coordinates(products: Floats, dimensions: Sequence[int]) -> Table:
    """Two principal axes and their shares of the variance. An axis has no sign, so its farthest sample is positive."""
    variances, axes = np.linalg.eigh(products)
    variances = np.maximum(variances, 0)
    if variances[-1] < 1e-20:
        raise InputError("All samples have the same expression, so there is nothing to map. Is one listed many times?")
    columns = {}
    for name, dimension in zip("xy", dimensions, strict=True):
        axis, variance = axes[:, -dimension], variances[-dimension]
        columns[name] = axis * np.sign(axis[np.abs(axis).argmax()]) * np.sqrt(variance)
        columns[f"{name}_share"] = np.full(len(axis), variance / variances.sum())
    return columns
