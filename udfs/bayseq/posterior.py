"""From the densities of counts to posterior probabilities of change, and their false-discovery rates."""

import numpy as np
from scipy import special

from ..experiment import Floats
from ..method import Request, Tests
from ..normalization import Scaled
from ..threads import gene_blocks, parallel_map
from .densities import NegativeBinomial, Normal, Priors

MOST_PRIORS = 100_000

_PRIORS_AT_ONCE = 256
_BLOCKS_AT_ONCE = 16  # of priors; each has an answer as long as the genes
_NEGLIGIBLE = -60.0  # a log ratio to the largest term, kept clear of the slow, subnormal numbers


def bayseq_test(scaled: Scaled, request: Request) -> Tests:
    return _posterior_tests(scaled, request, NegativeBinomial)


def bayseq_norm_test(scaled: Scaled, request: Request) -> Tests:
    return _posterior_tests(scaled, request, Normal)


def _posterior_tests(scaled: Scaled, request: Request, family: type[NegativeBinomial | Normal]) -> Tests:
    """Other groups inform the spreads. They are sets of their own under both models, and so cancel."""
    labels, target, reference = request.comparison.groups("bayseq")
    counts, sizes = np.ascontiguousarray(scaled.counts), scaled.size_factors
    groups = [labels == label for label in range(labels.max() + 1)]
    sets = [groups[target], groups[reference], groups[target] | groups[reference]]
    model = family(counts, sizes, groups, sets)
    in_target, in_reference, in_both = _log_marginals(model, counts, _estimate_priors(model, counts, sizes))
    log_ratios = in_target + in_reference - in_both

    # The prior share of changed genes is that for which BIC prefers two rates to one.
    changed = np.clip(np.mean(2 * log_ratios > np.log(sets[2].sum())), 0.1 / len(counts), 1 - 0.1 / len(counts))
    log_odds = log_ratios + special.logit(changed)
    means = [(counts[:, samples] / sizes[samples]).mean(axis=1) for samples in sets[:2]]
    columns = {"log2fc": np.log2((means[0] + 1) / (means[1] + 1)), "stat": special.expit(log_odds)}
    return Tests(
        {**columns, "padj": _false_discovery_rates(log_odds)},
        {"baySeq has no p-value: stat is the probability of a change, padj its FDR": np.ones(len(counts), np.bool_)},
    )


def _estimate_priors(model: NegativeBinomial | Normal, counts: Floats, sizes: Floats) -> Priors:
    if len(counts) > MOST_PRIORS:
        by_abundance = np.argsort(counts @ (1 / sizes), kind="stable")
        counts = counts[by_abundance[np.linspace(0, len(counts) - 1, MOST_PRIORS).astype(np.intp)]]
    parts = parallel_map(lambda block: model.estimate(counts[block]), gene_blocks(len(counts), 4 * counts.shape[1]))
    return Priors(*map(np.concatenate, zip(*parts, strict=True)))


def _log_marginals(model: NegativeBinomial | Normal, counts: Floats, priors: Priors) -> Floats:
    """Sets by genes: the log of the mean density over all priors."""
    blocks = gene_blocks(len(counts), 3 * _PRIORS_AT_ONCE)

    def log_sums(first: int) -> Floats:
        log_densities = model.under(Priors(*(field[first : first + _PRIORS_AT_ONCE] for field in priors)))
        return np.hstack([[_log_row_sums(logs) for logs in log_densities(block)] for block in blocks])

    firsts = range(0, len(priors.spreads), _PRIORS_AT_ONCE)
    total = np.full((3, len(counts)), -np.inf)
    for start in range(0, len(firsts), _BLOCKS_AT_ONCE):
        total = np.logaddexp.reduce([total, *parallel_map(log_sums, firsts[start : start + _BLOCKS_AT_ONCE])])
    return np.asarray(total - np.log(len(priors.spreads)))


def _log_row_sums(logs: Floats) -> Floats:
    """Log-sum-exp, which overwrites `logs`. Single precision is several times quicker, and right to 1e-7."""
    peaks = logs.max(axis=1)
    logs -= peaks[:, None]
    ratios = logs.astype(np.float32)
    np.exp(np.maximum(ratios, _NEGLIGIBLE, out=ratios), out=ratios)
    return np.asarray(peaks + np.log(np.einsum("gp->g", ratios), dtype=np.float64))


def _false_discovery_rates(log_odds: Floats) -> Floats:
    """The mean probability of no change, among the genes with at least these odds."""
    descending = np.sort(-log_odds)
    running = np.cumsum(special.expit(descending)) / np.arange(1, descending.size + 1)
    return np.asarray(running[np.searchsorted(descending, -log_odds, side="right") - 1])
