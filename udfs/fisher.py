"""Fisher's exact test of a gene's share of two libraries. Replicates are added up, so only sampling noise counts."""

import numpy as np

from .experiment import Floats
from .jit import helper, kernel_in_place
from .method import Request, Tests
from .normalization import Scaled
from .threads import gene_blocks, parallel_map

_PEAK = 1e280  # stands for the likeliest table, so that no p-value above 1e-308 underflows on the way
_VANISHING = 1e-60
_TIE = 1 + 1e-7  # tables this close in probability are equally likely, as in R


def fisher_test(scaled: Scaled, request: Request) -> Tests:
    """`stat` is the target's count in standard deviations from what the totals lead one to expect."""
    groups, target, reference = request.comparison.groups("fisher")
    members = [groups == target, groups == reference]
    request.warn(
        "Fisher's test ignores biological variation, so its p-values speak of these libraries only."
        + (" With replicates, use a method such as 'deseq2'." if len(groups) > groups.max() + 1 else "")
    )
    hits, misses = (scaled.counts[:, samples].sum(axis=1) for samples in members)
    totals, draws, rest = hits + misses, float(hits.sum()), float(misses.sum())
    pvalues = np.empty(hits.size)
    parallel_map(
        lambda block: _two_sided(hits[block], totals[block], draws, rest, pvalues[block]), gene_blocks(hits.size, 100)
    )
    share = draws / (draws + rest)
    deviations = np.sqrt(totals * share * (1 - share) * (draws + rest - totals) / (draws + rest - 1))
    means = [
        counts / scaled.size_factors[samples].sum() for counts, samples in zip((hits, misses), members, strict=True)
    ]
    return Tests(
        {
            "log2fc": np.log2((means[0] + 1) / (means[1] + 1)),
            "stat": np.divide(hits - totals * share, deviations, out=np.zeros(hits.size), where=deviations > 0),
            "pvalue": np.where(totals > 0, pvalues, np.nan),
        },
        {"no counts in the target or the reference": totals == 0},
    )


@helper
def _next_ratio(hits: float, step: float, total: float, draws: float, rest: float) -> float:
    """The hypergeometric probability of `hits + step` over that of `hits`; 0 past the possible tables."""
    if step > 0:
        return (total - hits) * (draws - hits) / ((hits + 1) * (rest - total + hits + 1))
    return hits * (rest - total + hits) / ((total - hits + 1) * (draws - hits + 1))


@kernel_in_place
def _two_sided(observed: Floats, totals: Floats, draws: float, rest: float, pvalues: Floats) -> None:
    """The probability of all tables that are no likelier than the observed one, added up outwards from the mode."""
    for gene in range(observed.size):
        total = totals[gene]
        mode = (total + 1) * (draws + 1) // (draws + rest + 2)
        hits, threshold, step = mode, _PEAK, 1.0 if observed[gene] > mode else -1.0
        while hits != observed[gene] and threshold > _VANISHING:
            threshold *= _next_ratio(hits, step, total, draws, rest)
            hits += step
        if threshold <= _VANISHING:
            pvalues[gene] = 0.0
            continue
        threshold *= _TIE
        everything, extreme = _PEAK, _PEAK if threshold >= _PEAK else 0.0
        for step in (-1.0, 1.0):
            hits, term = mode, _PEAK
            while term > 1e-18 * threshold:
                term *= _next_ratio(hits, step, total, draws, rest)
                hits += step
                everything += term
                if term <= threshold:
                    extreme += term
        pvalues[gene] = extreme / everything
