"""The search for each gene's dispersion at fixed means: gradient ascent in its log, with Armijo's backtracking.

DESeq2 stops at the first step that gains less than 1e-6, which on a flat likelihood is far from the maximum. That moves
calls, so the steps here are the same. A few genes climb side by side, and a finished one hands its lane to the next.
"""

import math
from typing import NamedTuple

import numpy as np

from ..experiment import Floats, Mask
from ..jit import helper, kernel_in_place
from .elementary import exp, log_ratio
from .likelihood import add_dispersion_terms, start_dispersion_terms
from .systems import MIN_PIVOT, Indices, NormalEquations, Sparse, factorise, invert, multiply

MAX_STEPS = 100
_LOWEST, _HIGHEST, _NEGLIGIBLE = -30.0, 10.0, math.log(1e-9)  # log dispersions


class Ascent(NamedTuple):
    dispersions: Floats
    steps: Indices
    improved: Mask  # by more than a millionth of the first value


def ascend(
    equations: NormalEquations, counts: Floats, means: Floats, start: Floats, prior_means: Floats, prior_variance: float
) -> Ascent:
    """Climb Cox and Reid's adjusted likelihood, times a normal prior on log dispersion."""
    samples, genes = counts.shape
    lanes = 64 if samples < 50 else 16
    positions, steps, first, last = np.log(start), np.zeros(genes, np.int64), np.empty(genes), np.empty(genes)
    _ascend(
        (np.ascontiguousarray(counts), np.ascontiguousarray(means), counts.sum(axis=0), prior_means),
        1 / prior_variance,
        (equations.starts, equations.rows, equations.entries),
        equations.information.entries,
        equations.quadratic_form.entries,
        tuple(np.ones((4, samples, lanes))),
        tuple(np.zeros((2, equations.size, lanes))),
        np.ones((4, lanes)),
        np.zeros((2, lanes)),
        np.zeros((6, lanes)),
        np.full((2, lanes), -1),
        (positions, first, last),
        steps,
    )
    return Ascent(np.exp(positions), steps, last >= first + np.abs(first) / 1e6)


# Rows of the lanes' state.
_PROPOSAL, _TOTAL, _VALUE, _SLOPE, _RATE, _DISPERSION = range(6)
_GENE, _SUCCESSES = range(2)


@kernel_in_place
def _ascend(
    given: tuple[Floats, Floats, Floats, Floats],
    prior_precision: float,
    pattern: tuple[Indices, Indices, Indices],
    information: Sparse,
    quadratic_form: Sparse,
    cells: tuple[Floats, ...],
    triangles: tuple[Floats, ...],
    size_terms: Floats,
    sums: Floats,
    state: Floats,
    owners: Indices,
    results: tuple[Floats, Floats, Floats],
    steps: Indices,
) -> None:
    all_counts, all_means, totals, prior_means = given
    counts, means, weights, variances = cells
    factors, inverse = triangles
    positions, first, last = results
    starts, rows, entries = pattern
    samples, lanes = counts.shape
    waiting = finished = 0
    while finished < steps.size:
        for lane in range(lanes):
            if owners[_GENE, lane] < 0 and waiting < steps.size:
                owners[_GENE, lane], owners[_SUCCESSES, lane] = waiting, -1
                state[_PROPOSAL, lane], state[_TOTAL, lane], state[_RATE, lane] = positions[waiting], totals[waiting], 1
                for sample in range(samples):
                    counts[sample, lane], means[sample, lane] = all_counts[sample, waiting], all_means[sample, waiting]
                waiting += 1
        for lane in range(lanes):
            state[_DISPERSION, lane] = exp(state[_PROPOSAL, lane])
        start_dispersion_terms(state[_DISPERSION], state[_TOTAL], size_terms, sums)
        add_dispersion_terms(counts, means, size_terms, sums)

        # Cox and Reid's term is -log det(X'WX) / 2. Its slope is d times the sum of weight**2 * variance / 2.
        for sample in range(samples):
            for lane in range(lanes):
                weights[sample, lane] = means[sample, lane] / (1 + means[sample, lane] * state[_DISPERSION, lane])
        multiply(information, weights, factors)
        factorise(starts, rows, entries, factors)
        invert(starts, rows, entries, factors, inverse)
        multiply(quadratic_form, inverse, variances)
        for column in range(starts.size - 1):
            row = starts[column]
            for lane in range(lanes):
                pivot = factors[row, lane] if factors[row, lane] > MIN_PIVOT else MIN_PIVOT
                sums[0, lane] -= 0.5 * log_ratio(pivot, 1.0, pivot - 1)
        for sample in range(samples):
            for lane in range(lanes):
                weight = weights[sample, lane]
                sums[1, lane] += 0.5 * state[_DISPERSION, lane] * weight * weight * variances[sample, lane]

        for lane in range(lanes):
            gene = owners[_GENE, lane]
            if gene < 0:
                continue
            proposal, rate, successes = state[_PROPOSAL, lane], state[_RATE, lane], owners[_SUCCESSES, lane]
            distance = proposal - prior_means[gene]
            value = sums[0, lane] - 0.5 * prior_precision * distance * distance
            gain, slope, done = value - state[_VALUE, lane], state[_SLOPE, lane], False
            steps[gene] += successes >= 0
            if successes < 0 or gain >= 1e-4 * rate * slope * slope:
                slope = sums[1, lane] - prior_precision * distance
                positions[gene], last[gene], owners[_SUCCESSES, lane] = proposal, value, successes + 1
                state[_VALUE, lane], state[_SLOPE, lane] = value, slope
                if successes < 0:
                    first[gene] = value
                else:
                    done = gain < 1e-6 or proposal < _NEGLIGIBLE
                    rate = _clip(1.1 * rate, 0.0, 1.0) / (2 if successes % 5 == 4 else 1)
            else:
                rate /= 2
            if done or steps[gene] == MAX_STEPS:
                owners[_GENE, lane] = -1
                finished += 1
            unbounded = positions[gene] + rate * slope
            state[_PROPOSAL, lane] = proposal = _clip(unbounded, _LOWEST, _HIGHEST)
            state[_RATE, lane] = rate if proposal == unbounded else (proposal - positions[gene]) / slope


@helper
def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
