"""The search for each gene's dispersion: gradient ascent in its log, with Armijo's backtracking.

DESeq2 stops at the first step that gains less than 1e-6, which on a flat likelihood is far from the maximum. That moves
calls, so the steps here are its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..experiment import Floats
from .fitting import Model

MIN_DISPERSION = 1e-8
MAX_STEPS = 100
_GRID_POINTS = 20


class Posterior(NamedTuple):
    """Cox and Reid's likelihood at fixed means (equation 7), times a normal prior on log dispersion (equation 9)."""

    model: Model
    counts: Floats
    means: Floats
    prior_means: Floats
    prior_variance: float = np.inf

    def of(self, genes: NDArray[np.intp]) -> "Posterior":
        arrays = (values.take(genes, axis=-1) for values in (self.counts, self.means, self.prior_means))
        return Posterior._make((self.model, *arrays, self.prior_variance))

    def at(self, log_dispersions: Floats) -> tuple[Floats, Floats]:
        values, slopes = self.model.adjusted_likelihood(self.counts, self.means, np.exp(log_dispersions))
        distances = log_dispersions - self.prior_means
        pull = distances / self.prior_variance
        return values - 0.5 * pull * distances, slopes - pull


class Ascent(NamedTuple):
    dispersions: Floats
    steps: NDArray[np.intp]
    improved: NDArray[np.bool_]  # by more than a millionth of the first value


def ascend(posterior: Posterior, start: Floats) -> Ascent:
    position = np.log(start)
    value, slope = posterior.at(position)
    enough = value + np.abs(value) / 1e6
    positions, values, steps = position.copy(), value.copy(), np.zeros(start.size, np.intp)
    active, rate, successes = np.arange(start.size), np.ones(start.size), np.zeros(start.size, np.intp)
    running = np.ones(start.size, bool)
    for _ in range(MAX_STEPS):
        unbounded = position + rate * slope
        proposal = np.clip(unbounded, -30, 10)
        np.divide(proposal - position, slope, out=rate, where=proposal != unbounded)
        new_value, new_slope = posterior.at(proposal)
        gain = new_value - value
        accepted = running & (gain >= 1e-4 * rate * slope * slope)
        steps[active] += running
        running &= ~(accepted & ((gain < 1e-6) | (proposal < np.log(MIN_DISPERSION / 10))))
        position, value = np.where(accepted, proposal, position), np.where(accepted, new_value, value)
        slope = np.where(accepted, new_slope, slope)
        successes += accepted
        rate = np.where(accepted, np.minimum(1.1 * rate, 1), rate)
        rate = np.where(accepted & (successes % 5 != 0), rate, rate / 2)
        # Dropping the finished genes costs a copy, so it waits until there are enough of them.
        if np.count_nonzero(running) < 0.8 * running.size:
            positions[active], values[active] = position, value
            rest = np.flatnonzero(running)
            state = active, running, position, value, slope, rate, successes
            active, running, position, value, slope, rate, successes = (column[rest] for column in state)
            if not rest.size:
                break
            posterior = posterior.of(rest)
    positions[active], values[active] = position, value
    return Ascent(np.exp(positions), steps, values >= enough)


def search_grid(posterior: Posterior) -> Floats:
    """The best point of a coarse grid, and then of a fine one around it."""
    genes = np.arange(posterior.counts.shape[1])
    low, high = np.log([MIN_DISPERSION, posterior.model.max_dispersion])
    best, radius = np.full(genes.size, (low + high) / 2), (high - low) / 2
    for _ in range(2):
        grid = best + np.linspace(-radius, radius, _GRID_POINTS)[:, None]
        best = grid[np.argmax([posterior.at(points)[0] for points in grid], axis=0), genes]
        radius *= 2 / (_GRID_POINTS - 1)
    return np.exp(best)
