"""voom (Law et al. 2014): linear models of log counts per million, weighted by their trend of variance on mean."""

import numpy as np

from .errors import InputError
from .experiment import Floats
from .linear_model import LinearModel
from .lowess import lowess
from .method import Request, Tests
from .moderation import f_test, moderate_variances, t_test
from .normalization import Scaled
from .threads import gene_blocks, parallel_map


def voom_test(scaled: Scaled, request: Request) -> Tests:
    """The moderated t for one contrast, or F for several. `counts` has at least two genes, none all zero."""
    counts, comparison, min_log2fc = scaled.counts, request.comparison, request.min_log2fc
    model = LinearModel(comparison.design.matrix, comparison.contrasts)
    library_sizes = scaled.library_sizes
    variances, effects, unscaled_errors = _weighted_fits(counts, library_sizes, model)
    moderated = moderate_variances(variances, model.residual_df)
    errors = unscaled_errors * np.sqrt(moderated.variances)[:, None]
    df = model.residual_df + moderated.prior_df
    if effects.shape[1] > 1:
        stat, pvalue = f_test(effects / errors, model.contrast_correlations(), df)
        return Tests({"stat": stat, "pvalue": pvalue})
    # The prior cannot know more than all genes together.
    stat, pvalue = t_test(effects[:, 0], errors[:, 0], min(df, model.residual_df * len(counts)), min_log2fc)
    return Tests({"log2fc": effects[:, 0], "log2fc_se": errors[:, 0], "stat": stat, "pvalue": pvalue})


def _weighted_fits(counts: Floats, library_sizes: Floats, model: LinearModel) -> list[Floats]:
    """Residual variances, effects and unscaled errors. Working by blocks spares whole matrices of logs and weights."""
    log_millions = np.log2((library_sizes + 1) / 1e6)
    blocks = gene_blocks(len(counts), model.cells_per_gene)

    def log_cpm(block: slice) -> Floats:
        return np.asarray(np.log2(np.ascontiguousarray(counts[block]) + 0.5) - log_millions)

    def trend_points(block: slice) -> Floats:
        values = log_cpm(block)
        return np.stack([values.mean(axis=1) + log_millions.mean(), model.fit(values).variances ** 0.25])

    log_counts, root_deviations = np.hstack(parallel_map(trend_points, blocks))
    trend = lowess(log_counts, root_deviations, span=0.5)
    if root_deviations.max() < 1e-6 or not trend[1].all():
        raise InputError("The replicates have identical counts, so there is no variance. Is a sample listed twice?")

    def weighted_fit(block: slice) -> tuple[Floats, ...]:
        values = log_cpm(block)
        deviations = np.square(np.interp(model.fit(values).fitted + log_millions, *trend))
        fit = model.fit(values, 1 / np.square(deviations))
        return fit.variances, fit.effects, fit.unscaled_errors

    return [np.concatenate(parts) for parts in zip(*parallel_map(weighted_fit, blocks), strict=True)]
