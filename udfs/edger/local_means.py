"""Local regression of degree 0, evaluated on an adaptive tree (Loader 1999, sections 2.2 and 12.2)."""

import numpy as np

from ..experiment import Floats

_WIDEST_CELL = 0.8  # as a share of the smaller bandwidth at its ends


def local_means(x: Floats, y: Floats, span: float) -> Floats:
    """Each column of `y`, smoothed along `x`: tricube means of the nearest `span` of the rows.

    Means are taken at the corners of a tree's cells alone and joined by lines. edgeR's trend has those corners.
    """
    order = np.argsort(x, kind="stable")
    ascending, rows = x[order], y[order]
    neighbours = max(1, int(x.size * span + 1e-12))

    def bandwidth(corner: float) -> float:
        return float(np.partition(np.abs(ascending - corner), neighbours - 1)[neighbours - 1])

    def mean(corner: float, radius: float) -> Floats:
        window = slice(
            np.searchsorted(ascending, corner - radius), np.searchsorted(ascending, corner + radius, "right")
        )
        distances = np.abs(ascending[window] - corner) / (radius or 1)
        inner = np.maximum(1 - distances * distances * distances, 0)
        weights = inner * inner * inner if inner.any() else np.ones(inner.size)
        if not weights.size:  # rounding left out tied neighbours at the very edge
            return np.asarray(rows[np.abs(ascending - corner) <= radius].mean(axis=0))
        return np.asarray(np.einsum("g,gk->k", weights / weights.sum(), rows[window]))

    if ascending[0] == ascending[-1]:
        return np.tile(y.mean(axis=0), (x.size, 1))
    bandwidths = {corner: bandwidth(corner) for corner in (ascending[0], ascending[-1])}
    cells = [(ascending[0], ascending[-1])]
    while cells:
        left, right = cells.pop()
        narrowest = min(bandwidths[left], bandwidths[right]) or max(bandwidths[left], bandwidths[right])
        if right - left > max(_WIDEST_CELL * narrowest, 1e-6):
            middle = (left + right) / 2
            bandwidths[middle] = bandwidth(middle)
            cells += [(left, middle), (middle, right)]
    corners = np.array(sorted(bandwidths))
    means = np.array([mean(corner, bandwidths[corner]) for corner in corners])
    cell = np.minimum(np.searchsorted(corners, x, "right"), corners.size - 1) - 1
    along = (x - corners[cell]) / np.diff(corners)[cell]
    return np.asarray(means[cell] + along[:, None] * np.diff(means, axis=0)[cell])
