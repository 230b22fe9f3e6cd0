"""DEXSeq (Anders, Reyes and Huber 2012): whether an exon's count changes relative to the rest of its gene."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from . import negative_binomial as nb
from .deseq2.dispersion import estimate_dispersions
from .deseq2.fitting import Model, reduced_design, well_scaled
from .deseq2.independent_filtering import filtered_adjustment
from .deseq2.test import likelihood_ratios
from .experiment import Floats, Mask
from .method import Exons, Request, SpliceTests, Tests
from .normalization import Scaled

_DISPERSION_ROUNDS = 10
_UNSEEN = 3e-4  # the mean count of an exon in a group that lacks it; about where DEXSeq's fit comes to rest


def dexseq_test(scaled: Scaled, exons: Exons, request: Request) -> SpliceTests:
    """Each sample gives two counts, the exon's and the rest's, and has a coefficient of its own."""
    own, factors = scaled.counts.T, scaled.size_factors[:, None]
    mean_counts = (own / factors).mean(axis=0)
    testable = exons.per_gene[exons.genes] > 1
    stat, log2fc = np.full((2, testable.size), np.nan)
    if testable.any():
        others = np.add.reduceat(own, exons.starts, axis=1).take(exons.genes, axis=1) - own
        counts = np.vstack([others, own]).compress(testable, axis=1)
        stat[testable], log2fc[testable] = _test(counts, factors, mean_counts[testable], exons.genes[testable], request)
    pvalues = special.chdtrc(request.comparison.contrasts.shape[1], np.maximum(stat, 0))
    padj, threshold = filtered_adjustment(pvalues, mean_counts, request.empty_rows)
    columns = {"mean_count": mean_counts, "log2fc": log2fc, "stat": stat, "pvalue": pvalues, "padj": padj}
    low = {f"independent filtering: no padj below a mean count of {threshold:.3g}": mean_counts < threshold}
    if request.comparison.contrasts.shape[1] > 1:
        low = {"several coefficients are tested, so there is no one fold change": testable, **low}
    return SpliceTests(Tests(columns, low), _per_gene(stat, np.where(np.isnan(padj), np.nan, pvalues), exons))


def _test(
    counts: Floats, factors: Floats, mean_counts: Floats, genes: NDArray[np.intp], request: Request
) -> tuple[Floats, Floats]:
    comparison, samples = request.comparison, len(factors)
    design, contrasts = well_scaled(comparison.design.matrix, comparison.contrasts)
    full, reduced = _paired(design), _paired(reduced_design(comparison))
    both_factors = np.vstack([factors, factors])
    dispersions = estimate_dispersions(
        full, counts, both_factors, mean_counts=mean_counts, rounds=_DISPERSION_ROUNDS
    ).final

    def test(counts: Floats, dispersions: Floats) -> tuple[Floats, Floats]:
        coefficients, means, _ = full.estimate(counts, both_factors, dispersions)
        ratios = likelihood_ratios(reduced, counts, both_factors, dispersions, means)
        return ratios, np.einsum("p,pg->g", contrasts[:, 0], coefficients[samples:])

    ratios, changes = nb.by_blocks(test, full.cells_per_gene, counts, dispersions)
    if comparison.sides and all(side.any() for side in comparison.sides):
        changes = _usage_changes(counts[samples:], factors, dispersions, genes, comparison.sides)
    return ratios, changes / math.log(2) if comparison.contrasts.shape[1] == 1 else np.full(ratios.size, np.nan)


def _paired(design: Floats) -> Model:
    """`~ sample + exon + exon:(the design's terms)`, with the rest of the gene first."""
    identity = np.eye(len(design))
    return Model(np.block([[identity, np.zeros(design.shape)], [identity, design]]))


def _usage_changes(
    counts: Floats, factors: Floats, dispersions: Floats, genes: NDArray[np.intp], sides: tuple[Mask, Mask]
) -> Floats:
    """Each exon's log fold change between two groups, less the precision-weighted mean of those in its gene."""
    compared = sides[0] | sides[1]
    model, offsets = nb.Model(np.column_stack(sides)[compared].astype(float)), np.log(factors[compared])
    (levels,) = nb.by_blocks(
        lambda some, theirs: (model.fit(some, offsets, theirs).coefficients,),
        model.cells_per_gene,
        counts[compared],
        dispersions,
    )
    levels = np.maximum(levels, math.log(_UNSEEN))
    changes, weights = levels[0] - levels[1], 1 / (dispersions + np.exp(-levels.mean(axis=0)))
    return np.asarray(changes - np.bincount(genes, weights * changes)[genes] / np.bincount(genes, weights)[genes])


def _per_gene(stat: Floats, pvalues: Floats, exons: Exons) -> Tests:
    """A gene is called with its best exon. The FDR is the calls expected at that p-value over the calls made."""
    tests = np.add.reduceat(~np.isnan(pvalues), exons.starts, dtype=np.intp)
    smallest = np.fmin.reduceat(pvalues, exons.starts)
    log_miss = special.log1p(-smallest)
    expected = np.zeros(tests.size)
    for size, genes in zip(*np.unique(tests[tests > 0], return_counts=True), strict=True):
        expected -= genes * np.expm1(size * log_miss)
    columns = {
        "stat": np.fmax.reduceat(np.where(np.isnan(pvalues), np.nan, stat), exons.starts),
        "pvalue": -np.expm1(tests * log_miss),
        "padj": np.where(
            tests > 0, np.minimum(expected / np.searchsorted(np.sort(smallest), smallest, "right"), 1), np.nan
        ),
    }
    return Tests(columns, {"independent filtering: every exon's mean count is too low": tests == 0})
