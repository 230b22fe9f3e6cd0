"""Degradation as a loss that grows smoothly with the distance from the 3' end, corrected as far as it is likely.

For sample j and bin b of a gene, the expected fragments are exp(level_j + shape_b - slope_j * distance_b ** power).
The distance is 0 at the 3' end, so `level` is the abundance before any loss.
"""

import numpy as np

from ..experiment import Floats
from ..jit import kernel
from ..normalization import deseq2_size_factors
from ..threads import parallel_map
from .baseline import MOST_LOSS
from .estimate import Estimate
from .runs import Curves

_BINS = 16
_FAINT_SHARE = 0.1  # of a gene's typical depth; fainter bases, such as rare exons, add less to a distance
_POWERS = np.geomspace(1, 8, 16)  # breaks at random give 1; nothing makes the loss steepest at the 3' end
_GENES_FOR_POWER = 200
_FADING = 2  # a bin weighs exp(-_FADING * distance ** 2), since the far ones say least about the 3' end
_PRIOR_FRAGMENTS = 1.0  # each slope is drawn to the gene's mean with the weight of this many
_MOST_STEPS = 200
# How far a degraded gene's samples may differ, in standard deviations of its fragments' distances.
_SPREADS = np.array([0, 0.1, 0.2, 0.4, 0.8])
_PRIOR_INTACT_GENES = 10
_GENES_PER_TASK = 100


def estimate(counts: Floats, curves: Curves) -> Estimate:
    areas, distances, lengths = map(np.array, zip(*curves.map(_binned), strict=True))
    totals = areas.sum(axis=2)
    fragments = areas * (counts / np.where(totals > 0, totals, 1))[:, :, None]
    # A base is covered by fragments that end up to their length nearer to the 3' end.
    reach = totals.sum(axis=1) / counts.sum(axis=1) / lengths
    distances = np.maximum(distances / 2, distances - reach[:, None] / 2)
    weights = np.exp(-_FADING * distances**2)[:, None]
    weighted = fragments * weights
    exposures = distances ** _best_power(weighted, distances)
    # A sample without fragments is weighted as the pool is.
    padded = fragments + 1e-6 * fragments.sum(axis=1, keepdims=True) + 1e-12
    log_kept = _fit_all(weighted, exposures)[0] - np.log((padded * weights).sum(axis=2) / padded.sum(axis=2))
    log_kept -= log_kept.max(axis=1, keepdims=True)
    chances = _chances_of_decay(fragments, exposures, _fit_all(fragments, exposures)[1])
    # What is more likely degraded than not is corrected in full: a part left over would differ between groups.
    # Below that it fades fast, since a sparse gene's chance is only the prior, and its slopes are noise.
    losses = (1 - np.exp((2 * chances[:, None]).clip(max=1) ** 3 * log_kept)).clip(0, MOST_LOSS)
    statuses = np.where(chances > 0.5, "degraded", "intact").astype(object)
    statuses[np.count_nonzero(fragments.any(axis=2), axis=1) < 2] = "too little coverage"
    return Estimate(losses, losses, deseq2_size_factors(counts / (1 - losses)), statuses.tolist())


@kernel
def _binned(depths: Floats, widths: Floats) -> tuple[Floats, Floats, float]:
    """Each sample's area in bins of equal pooled area, their distances from the 3' end from 0 to 1, and the length."""
    areas, distances, pooled = np.zeros((len(depths), _BINS)), np.zeros(_BINS), depths.sum(axis=0)
    whole = (pooled * widths).sum()
    if whole == 0:
        return areas, distances, 1.0
    lengths = widths * np.minimum(1, pooled / (_FAINT_SHARE * (pooled**2 * widths).sum() / whole))
    length, passed, filled = lengths.sum(), 0.0, 0.0
    for run in range(len(widths) - 1, -1, -1):
        size, done = pooled[run] * widths[run] * _BINS / whole, 0.0
        while size > 0 and done < 1:
            bin_ = min(int(filled + 1e-9), _BINS - 1)
            share = 1 - done if bin_ == _BINS - 1 else min(1 - done, (bin_ + 1 - filled) / size)
            for sample in range(len(depths)):
                areas[sample, bin_] += share * widths[run] * depths[sample, run]
            distances[bin_] += share * size * (passed + (done + share / 2) * lengths[run]) / length
            done, filled = done + share, filled + share * size
        passed += lengths[run]
    return areas, distances, length


def _best_power(fragments: Floats, distances: Floats) -> float:
    """The power at which the samples that lost most have as many fragments at the 3' end as the fit expects.

    No true loss is quite a power. Judged on whole genes, the power would follow their 5' ends and bias the levels.
    Judged by the size of the misfit, it would follow noise where reads are few, and correct far too much.
    """
    deepest = np.argsort(-fragments.sum(axis=2).min(axis=1), kind="stable")[:_GENES_FOR_POWER]
    some, theirs = fragments[deepest], distances[deepest]

    def surplus(power: float) -> float:
        log_kept, _, at_the_end = _fit(some, theirs**power)
        excess = (some[:, :, 0] - at_the_end) / some.sum(axis=2).clip(1e-12)
        return float(((log_kept.mean(axis=1, keepdims=True) - log_kept) * excess).sum())

    return float(np.interp(0, np.maximum.accumulate(parallel_map(surplus, _POWERS)), _POWERS))


def _fit_all(fragments: Floats, exposures: Floats) -> tuple[Floats, Floats]:
    tasks = [slice(first, first + _GENES_PER_TASK) for first in range(0, len(fragments), _GENES_PER_TASK)]
    fits = parallel_map(lambda genes: _fit(fragments[genes], exposures[genes]), tasks)
    log_kept, misfits, _ = zip(*fits, strict=True)
    return np.concatenate(log_kept), np.concatenate(misfits)


@kernel
def _fit(fragments: Floats, exposures: Floats) -> tuple[Floats, Floats, Floats]:
    """The log of each sample's fragments over its level, up to a constant of the gene; the gene's deviance; and the
    fragments that are expected in each sample's bin at the 3' end."""
    genes, samples, _ = fragments.shape
    log_kept, deviances, at_the_end = np.zeros((genes, samples)), np.zeros(genes), fragments[:, :, 0].copy()
    for gene in range(genes):
        observed, exposure = fragments[gene], exposures[gene]
        sizes, pooled = observed.sum(axis=1), observed.sum(axis=0)
        if sizes.sum() == 0 or exposure.var() == 0:
            continue
        shape, slopes, expected = pooled / pooled.sum(), np.zeros(samples), np.zeros_like(observed)
        pull, longest_step = _PRIOR_FRAGMENTS * exposure.var(), 0.5 / exposure.std()
        for _ in range(_MOST_STEPS):
            centre, change = slopes.mean(), 0.0
            for sample in range(samples):
                kept = first = second = seen = 0.0
                for bin_ in range(_BINS):
                    share = expected[sample, bin_] = shape[bin_] * np.exp(-slopes[sample] * exposure[bin_])
                    kept, first = kept + share, first + share * exposure[bin_]
                    second += share * exposure[bin_] ** 2
                    seen += observed[sample, bin_] * exposure[bin_]
                for bin_ in range(_BINS):
                    expected[sample, bin_] *= sizes[sample] / kept
                mean, log_kept[gene, sample] = first / kept, np.log(kept)
                score = sizes[sample] * mean - seen - pull * (slopes[sample] - centre)
                step = score / (sizes[sample] * (second / kept - mean**2) + pull) / longest_step
                slopes[sample] += 0.7 * longest_step * min(max(step, -1.0), 1.0)
                change = max(change, abs(step))
            if change < 1e-5:
                break
            shape *= (pooled / np.maximum(expected.sum(axis=0), 1e-300)) ** 0.7
        for sample in range(samples):
            at_the_end[gene, sample] = expected[sample, 0]
            for bin_ in range(_BINS):
                seen, due = max(observed[sample, bin_], 1e-100), max(expected[sample, bin_], 1e-100)
                deviances[gene] += 2 * (seen * np.log(seen / due) - seen + due)
    return log_kept, deviances, at_the_end


def _chances_of_decay(fragments: Floats, exposures: Floats, misfits: Floats) -> Floats:
    """The posterior probability that a gene's samples differ in slope, under a prior that is learned from all genes.

    A sample's lean is its fragments' mean exposure, in standard deviations. Without decay its variance is one over
    their number. What a smooth loss cannot explain, such as a skipped exon, counts as further noise; it has one degree
    of freedom a bin, since all samples of a group may share it.
    """
    sizes, freedom = fragments.sum(axis=2), (fragments.shape[1] - 1) * (_BINS - 2)
    deviations = exposures - exposures.mean(axis=1, keepdims=True)
    deviations /= deviations.std(axis=1, keepdims=True).clip(1e-12)
    leans = np.einsum("gsb,gb->gs", fragments, deviations) / sizes.clip(1e-12)
    precisions = sizes / (1 + (misfits - freedom).clip(0) / (_BINS - 2))[:, None]
    widening = 1 + precisions * _SPREADS[:, None, None] ** 2
    weights = precisions / widening
    weight = weights.sum(axis=2).clip(1e-300)
    squares = (weights * leans**2).sum(axis=2) - (weights * leans).sum(axis=2) ** 2 / weight
    log_likelihoods = -0.5 * (np.log(widening).sum(axis=2) + np.log(weight) + squares)
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    prior = np.ones(len(_SPREADS))
    for _ in range(_MOST_STEPS):
        posterior = likelihoods * prior[:, None]
        posterior /= posterior.sum(axis=0)
        prior = posterior.sum(axis=1) + _PRIOR_INTACT_GENES * (_SPREADS == 0) + 1e-3
    chances: Floats = 1 - posterior[0]
    return chances
