"""NMF over-approximation (Xiong et al. 2019): the closest matrix of rank one that lies above a matrix of coverage."""

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..experiment import Floats
from ..jit import helper, kernel
from .lanes import LANES, larger, load, multiply_add, spread, store, total

Singles = NDArray[np.float32]

STEPS = 100
_STEP_SIZE = STEPS**-0.5
_MOST_POWER_STEPS = 1000


def nmf_oa(*curves: Floats) -> Floats:
    """Each sample's abundance, then its degradation index, then the envelope, whose highest point is 1."""
    if len({len(curve) for curve in curves}) > 1:
        raise InputError("The lists of nmf_oa differ in length. Each needs a depth for every position, zeros too.")
    depths = np.array(curves)
    if not (np.isfinite(depths) & (depths >= 0)).all():
        raise InputError("The depths of nmf_oa must be numbers that are finite and not negative, and none NULL.")
    if not depths.any():
        return np.zeros(2 * len(depths) + depths.shape[-1])
    widths = np.ones(depths.shape[1])
    abundances, envelope = over_approximate(depths, widths, STEPS)
    indices = degradation_indices(depths, widths, abundances, envelope)
    return np.concatenate([abundances * envelope.max(), indices, envelope / envelope.max()])


@kernel
def over_approximate(depths: Floats, widths: Floats, steps: int) -> tuple[Floats, Floats]:
    """Abundances of length 1 and an envelope, by projected dual ascent. With no steps it is the plain best fit.

    `depths` is samples by columns, and a column stands for `widths` equal ones: the ascent is homogeneous in each
    column, so they are one column times the root of their number.
    """
    samples, columns = depths.shape
    tiles = (columns + LANES - 1) // LANES
    floor, raised = _aligned_zeros(tiles * samples), _aligned_zeros(tiles * samples)
    sums, roots, peak = _aligned_zeros(samples), np.sqrt(widths), max(depths.max(), 1e-300)
    for sample in range(samples):
        for column in range(columns):
            cell = (column // LANES * samples + sample) * LANES + column % LANES
            floor[cell] = raised[cell] = depths[sample, column] * roots[column] * (1 / peak)
    direction = np.full(samples, samples**-0.5, np.float32)
    for _ in range(_MOST_POWER_STEPS):
        if _step(floor, raised, direction, sums, 0.0) < 2e-7:
            break
    for _ in range(steps):
        _step(floor, raised, direction, sums, _STEP_SIZE)
    envelope = np.zeros(columns)
    for column in range(columns):
        for sample in range(samples):
            envelope[column] += (
                direction[sample] * raised[(column // LANES * samples + sample) * LANES + column % LANES]
            )
        envelope[column] *= peak / roots[column]
    return direction.astype(np.float64), envelope


@kernel
def degradation_indices(depths: Floats, widths: Floats, abundances: Floats, envelope: Floats) -> Floats:
    """The share of each sample's fitted area that was not observed. The fit is raised where it lies below a depth."""
    indices = np.empty(len(depths))
    for sample in range(len(depths)):
        observed = fitted = 0.0
        for column in range(len(widths)):
            observed += widths[column] * depths[sample, column]
            fitted += widths[column] * max(abundances[sample] * envelope[column], depths[sample, column])
        indices[sample] = 1 - observed / (fitted + 1)
    return indices


@kernel
def _aligned_zeros(vectors: int) -> Singles:
    """A vector that straddles two cache lines takes twice as long to load."""
    room = np.zeros(vectors * LANES + 16, np.float32)
    skipped = -np.int64(room.ctypes.data) % 64 // 4
    return room[skipped : skipped + vectors * LANES]


@helper
def _step(floor: Singles, raised: Singles, direction: Singles, sums: Singles, size: float) -> float:
    """Moves the multipliers, `raised - floor`, and then `direction` by one power step. Returns how far that moved.

    The matrix changes so little in a step that one power step keeps up with its leading singular vector.
    """
    samples = len(direction)
    for sample in range(samples):
        store(sums, sample, spread(0.0))
    for first in range(0, len(floor) // LANES, samples):
        before = after = spread(0.0)
        for sample in range(samples):
            before = multiply_add(spread(direction[sample]), load(raised, first + sample), before)
        fall = multiply_add(spread(-size), before, spread(0.0))
        for sample in range(samples):
            depth, weight = load(floor, first + sample), spread(direction[sample])
            moved = multiply_add(weight, fall, multiply_add(spread(size), depth, load(raised, first + sample)))
            moved = larger(moved, depth)
            store(raised, first + sample, moved)
            after = multiply_add(weight, moved, after)
        for sample in range(samples):
            store(sums, sample, multiply_add(load(raised, first + sample), after, load(sums, sample)))
    squares = change = 0.0
    for sample in range(samples):
        squares += np.float64(total(load(sums, sample))) ** 2
    if squares > 0:
        for sample in range(samples):
            share = total(load(sums, sample)) * (1 / np.sqrt(squares))
            change = max(change, abs(share - direction[sample]))
            direction[sample] = share
    return change
