"""DegNorm's fit of one gene: a search for the part that no sample has lost, which then sets the abundances."""

import numpy as np

from ..experiment import Floats
from ..jit import kernel
from .over_approximation import STEPS, degradation_indices, over_approximate

# In the order of the R package's codes.
STATUSES = ("too little coverage", "baseline found", "no baseline search", "baseline too low", "no baseline found")
_UNCOVERED, _FOUND, _NOT_SEARCHED, _TOO_LOW, _NOT_FOUND = range(5)

MOST_LOSS = 0.9
INTACT = 0.1  # the search ends when no sample's index is higher
_NEARLY_INTACT = 0.2
_LOW_SHARE = 0.1 * (1 + 1e-12)  # of the highest depth; rounding is not to decide about a depth of just a tenth
_FEWEST_BASES, _FEWEST_TO_SEARCH = 50, 200
_BLOCK_BASES = 10
_BINS = 20
_KEPT_SHARE = 0.3


@kernel
def fit_gene(depths: Floats, widths: Floats, size_factors: Floats) -> tuple[Floats, int]:
    """Each sample's degradation index, and the status. `depths` is samples by runs of `widths` bases."""
    high, widths = _well_covered(depths, widths, size_factors)
    samples, bases = len(high), int(widths.sum())
    if bases < _FEWEST_BASES or _areas(high, widths).min() == 0:
        return np.zeros(samples), _UNCOVERED
    indices = degradation_indices(high, widths, *over_approximate(high, widths, STEPS))
    if bases < _FEWEST_TO_SEARCH or indices.min() > _NEARLY_INTACT:
        return indices, _NOT_SEARCHED
    indices, abundances = _search(high, widths, bases)
    if indices.max() >= _NEARLY_INTACT:
        return indices, _NOT_FOUND
    if abundances.min() == 0:
        return np.zeros(samples), _UNCOVERED
    envelope = np.zeros(len(widths))
    for sample in range(samples):
        for run in range(len(widths)):
            envelope[run] = max(envelope[run], high[sample, run] / abundances[sample])
    indices = degradation_indices(high, widths, abundances, envelope)
    return indices, _TOO_LOW if indices.max() > MOST_LOSS else _FOUND


@kernel
def _well_covered(depths: Floats, widths: Floats, size_factors: Floats) -> tuple[Floats, Floats]:
    """Depths over size factors, in the runs where some sample has more than a tenth of the highest."""
    highest = np.zeros(len(widths))
    for sample in range(len(depths)):
        for run in range(len(widths)):
            highest[run] = max(highest[run], depths[sample, run] / size_factors[sample])
    runs = np.flatnonzero(highest > _LOW_SHARE * highest.max())
    high = np.empty((len(depths), len(runs)))
    for sample in range(len(depths)):
        for column in range(len(runs)):
            high[sample, column] = depths[sample, runs[column]] / size_factors[sample]
    return high, widths[runs]


@kernel
def _areas(depths: Floats, widths: Floats) -> Floats:
    areas = np.zeros(len(depths))
    for run in range(len(widths)):
        for sample in range(len(depths)):
            areas[sample] += depths[sample, run] * widths[run]
    return areas


@kernel
def _search(depths: Floats, widths: Floats, bases: int) -> tuple[Floats, Floats]:
    """Drops the bin that fits worst until the rest looks intact. Returns the last fit's indices and abundances."""
    blocks = _block_means(depths, widths, bases)
    bin_width = (blocks.shape[1] + _BINS - 1) // _BINS
    fewest_bins = _KEPT_SHARE * bases / _BLOCK_BASES / bin_width
    fewest_blocks = _FEWEST_TO_SEARCH // _BLOCK_BASES // bin_width
    is_last = False
    while True:
        ones = np.ones(blocks.shape[1])
        abundances, envelope = over_approximate(blocks, ones, STEPS)
        indices = degradation_indices(blocks, ones, abundances, envelope)
        if is_last or indices.max() <= INTACT or abundances.min() * envelope.sum() < 0.01:
            return indices, abundances
        blocks = _without_worst_bin(blocks, abundances, envelope, bin_width)
        is_last = (blocks.shape[1] + bin_width - 1) // bin_width < fewest_bins or blocks.shape[1] < fewest_blocks


@kernel
def _block_means(depths: Floats, widths: Floats, bases: int) -> Floats:
    means = np.zeros((len(depths), (bases + _BLOCK_BASES - 1) // _BLOCK_BASES))
    position = 0
    for run in range(len(widths)):
        end = position + int(widths[run])
        while position < end:
            block = position // _BLOCK_BASES
            block_end = min((block + 1) * _BLOCK_BASES, bases)
            share = (min(end, block_end) - position) / (block_end - block * _BLOCK_BASES)
            for sample in range(len(depths)):
                means[sample, block] += share * depths[sample, run]
            position = min(end, block_end)
    return means


@kernel
def _without_worst_bin(blocks: Floats, abundances: Floats, envelope: Floats, bin_width: int) -> Floats:
    samples, columns = blocks.shape
    misfits = np.zeros(columns)
    for sample in range(samples):
        for column in range(columns):
            depth = blocks[sample, column]
            misfits[column] = max(misfits[column], (abundances[sample] * envelope[column] - depth) / (depth + 1))
    worst, worst_score = 0, -1.0
    for first in range(0, columns, bin_width):
        score = float(np.mean(misfits[first : first + bin_width] ** 2))
        if score > worst_score:
            worst, worst_score = first, score
    dropped = min(bin_width, columns - worst)
    rest = np.empty((samples, columns - dropped))
    for sample in range(samples):
        for column in range(columns - dropped):
            rest[sample, column] = blocks[sample, column + dropped * (column >= worst)]
    return rest
