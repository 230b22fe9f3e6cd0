"""The Wald and likelihood-ratio tests, from counts to adjusted p-values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .. import negative_binomial as nb
from ..experiment import Floats, Mask
from ..method import Request, Tests
from ..normalization import Scaled
from . import outliers
from .dispersion import estimate_dispersions
from .fitting import MIN_MEAN, RIDGE, Model, reduced_design, well_scaled
from .independent_filtering import filtered_adjustment
from .shrinkage import shrink


def deseq2_test(scaled: Scaled, request: Request) -> Tests:
    """Wald's test of a contrast, or the likelihood ratio where a reduced design was given."""
    comparison = request.comparison
    tester = _Tester(request)
    counts, factors = scaled.counts.T, np.exp(scaled.log_factors().T)
    dispersions = estimate_dispersions(tester.model, counts, factors)
    mean_counts = dispersions.mean_counts
    results, outlying, flagged = tester.run(counts, factors, dispersions.final)

    replaceable = tester.model.replicates >= outliers.FEWEST_TO_REPLACE
    if replaceable.any() and (genes := np.flatnonzero(outlying.any(axis=0))).size:
        factors = nb.columns(factors, genes)
        counts = outliers.replaced(counts[:, genes], factors, outlying[:, genes] & replaceable[:, None])
        mean_counts[genes], results[:, genes] = (counts / factors).mean(axis=0), 0
        if (left := np.flatnonzero(counts.any(axis=0))).size:
            counts, factors = nb.columns(counts, left), nb.columns(factors, left)
            again = estimate_dispersions(tester.model, counts, factors, prior=dispersions.prior)
            results[:, genes[left]] = tester.run(counts, factors, again.final)[0]

    log2fc, errors, stat = results
    if tester.by_ratio:
        pvalues = special.chdtrc(comparison.contrasts.shape[1], np.maximum(stat, 0))
    else:
        beyond = np.maximum(np.abs(log2fc) - request.min_log2fc, 0)
        stat = np.sign(log2fc) * np.divide(beyond, errors, out=np.zeros(errors.size), where=errors != 0) + 0.0
        pvalues = 2 * special.ndtr(-np.abs(stat))
    pvalues[flagged] = np.nan
    padj, threshold = filtered_adjustment(pvalues, mean_counts, request.empty_rows)
    columns = {"mean_count": mean_counts, "stat": stat, "pvalue": pvalues, "padj": padj}
    if comparison.contrasts.shape[1] == 1:
        columns |= {"log2fc": log2fc, "log2fc_se": errors, "log2fc_shrunk": shrink(log2fc, errors)}
    notes = {
        "an outlying count was replaced": np.asarray(outlying[replaceable].any(axis=0)),
        f"independent filtering: no padj below a mean count of {threshold:.3g}": mean_counts < threshold,
        "outlier: one sample's count has a large Cook's distance": flagged,
    }
    return Tests(columns, notes)


def likelihood_ratios(reduced: Model, counts: Floats, factors: Floats, dispersions: Floats, means: Floats) -> Floats:
    """Twice the log of the ratio, given the `means` of the full design."""
    null_means = reduced.estimate(counts, factors, dispersions).means
    return nb.deviance(counts, null_means, dispersions) - nb.deviance(counts, means, dispersions)


class _Tester:
    def __init__(self, request: Request) -> None:
        comparison = request.comparison
        design, contrasts = well_scaled(comparison.design.matrix, comparison.contrasts)
        self.model = Model(design)
        self.by_ratio = comparison.by_reduction and not request.min_log2fc
        self._reduced = Model(reduced_design(comparison)) if self.by_ratio else None
        self._contrast = contrasts[:, 0] / math.log(2)
        self._compared = comparison.sides and comparison.sides[0] | comparison.sides[1]
        covariates = list(comparison.design.covariates.values())
        self._two_groups = len(covariates) == 1 and len(covariates[0].levels or ()) == 2

    def run(self, counts: Floats, factors: Floats, dispersions: Floats) -> list[NDArray[Any]]:
        """Rows of log2fc, its error and the likelihood ratio; the outlying counts; the genes to give no p-value."""
        return nb.by_blocks(self._run_block, self.model.cells_per_gene, counts, factors, dispersions)

    def _run_block(self, counts: Floats, factors: Floats, dispersions: Floats) -> tuple[Floats, Mask, Mask]:
        model = self.model
        coefficients, means, floored = model.estimate(counts, factors, dispersions)
        # A floor that the fit did not use would claim information that is not there, and make one count significant.
        weights = nb.fisher_weights(np.maximum(means, MIN_MEAN * floored), dispersions)
        results = np.zeros((3, dispersions.size))
        results[0] = np.einsum("p,pg->g", self._contrast, coefficients)
        results[1] = model.standard_errors(weights, self._contrast, RIDGE)
        if self._compared is not None and self._compared.any():
            results[0, ~counts[self._compared].any(axis=0)] = 0
        if self._reduced:
            results[2] = likelihood_ratios(self._reduced, counts, factors, dispersions, means)
        judged = model.replicates >= outliers.FEWEST_TO_JUDGE
        if not judged.any():
            return results, np.zeros(counts.shape, bool), np.zeros(dispersions.size, bool)
        distances = outliers.cooks_distances(model, counts, factors, means, model.hat_values(weights, RIDGE))
        outlying = distances > outliers.cutoff(model)
        flagged = np.asarray(outlying[judged & (model.replicates < outliers.FEWEST_TO_REPLACE)].any(axis=0))
        if self._two_groups:
            flagged[flagged] = outliers.among_the_highest(counts[:, flagged], distances[:, flagged])
        return results, outlying, flagged
