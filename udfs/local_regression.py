"""Local quadratics, fitted at a few knots and joined by cubics (Cleveland and Grosse 1991)."""

from typing import NamedTuple

import numpy as np

from .experiment import Floats

_CELL = 0.2  # the most points between two knots, as a share of a neighbourhood
_MARGIN = 0.005  # of the range of x, beyond each end


class LocalFit(NamedTuple):
    value: float
    slope: float
    radius: float


def local_quadratic(distances: Floats, values: Floats, weights: Floats, span: float) -> LocalFit:
    """At distance 0, from the nearest share `span` of the points, with tricube weights."""
    last = int(span * distances.size) - 1
    radius = max(np.partition(np.abs(distances), last)[last], 0.01)
    x = distances / radius
    taper = np.maximum(1 - np.abs(x) * x * x, 0)
    powers = np.stack([np.ones(x.size), x, x * x])
    weighted = powers * (weights * taper * taper * taper)
    terms = np.linalg.lstsq(np.einsum("pg,qg->pq", weighted, powers), np.einsum("pg,g->p", weighted, values))[0]
    return LocalFit(terms[0], terms[1] / radius, radius)


def join_knots(x: Floats, knots: Floats, values: Floats, slopes: Floats) -> Floats:
    """Cubics with these values and slopes at the knots, and straight lines beyond."""
    inside = np.clip(x, knots[0], knots[-1])
    right = np.maximum(np.searchsorted(knots, inside), 1)
    left = right - 1
    width, rise = knots[right] - knots[left], values[right] - values[left]
    t = (inside - knots[left]) / width
    bend = (1 - t) * (slopes[left] * width - rise) - t * (slopes[right] * width - rise)
    beyond = (x - inside) * np.where(x < inside, slopes[0], slopes[-1])
    return np.asarray(values[left] + t * rise + t * (1 - t) * bend + beyond)


def loess(x: Floats, y: Floats, span: float = 0.75, *, at: Floats | None = None) -> Floats:
    """R's `loess` with its defaults, at x or elsewhere. No value of x may fill a neighbourhood by itself."""
    ordered = np.sort(x)
    margin = _MARGIN * (ordered[-1] - ordered[0])
    knots = np.array([ordered[0] - margin, *_cuts(ordered, int(x.size * span * _CELL)), ordered[-1] + margin])
    values, slopes, _ = np.array([local_quadratic(x - knot, y, np.ones(x.size), span) for knot in knots]).T
    return join_knots(x if at is None else at, knots, values, slopes)


def _cuts(ordered: Floats, most: int) -> list[float]:
    """Halve the points until no cell has over `most`, each time before the gap that is nearest to the median."""
    gaps = np.flatnonzero(np.diff(ordered))
    if ordered.size <= most or not gaps.size:
        return []
    half = gaps[np.abs(gaps - (ordered.size - 1) // 2 - 0.25).argmin()] + 1
    return [*_cuts(ordered[:half], most), ordered[half - 1], *_cuts(ordered[half:], most)]
