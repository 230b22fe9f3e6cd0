"""voom (Law et al. 2014): linear models of log counts per million, weighted by their trend of variance on mean."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .deseq2.shrinkage import shrink
from .errors import InputError
from .experiment import Floats
from .linear_model import LinearFit, LinearModel, Projection
from .lowess import lowess
from .method import Request, Tests
from .moderation import f_test, moderate_variances, t_test
from .normalization import Scaled
from .quality_weights import QualityWeights
from .threads import gene_blocks, parallel_map


class Trend(NamedTuple):
    log_counts: Floats  # each gene's mean, in log2
    root_deviations: Floats  # the square root of each gene's residual standard deviation
    curve: tuple[Floats, Floats]  # the corners of the lowess through these, for `np.interp`


class Voom:
    """Log expression and its precision. Working by blocks of genes spares whole matrices of either."""

    def __init__(self, scaled: Scaled, model: LinearModel, sample_weights: Floats | None = None) -> None:
        self._scaled, self._model = scaled, model
        samples = len(model.design)
        self._projection = Projection(model.design, np.ones(samples) if sample_weights is None else sample_weights)
        self.blocks = gene_blocks(len(scaled.counts), 2 * samples)
        log_counts, root_deviations = np.hstack(parallel_map(self._trend_points, self.blocks))
        self.trend = Trend(log_counts, root_deviations, lowess(log_counts, root_deviations, span=0.5))
        if root_deviations.max() < 1e-6 or not self.trend.curve[1].all():
            raise InputError("The replicates have identical counts, so there is no variance. Is a sample listed twice?")

    def observations(self, block: slice) -> tuple[Floats, Floats]:
        """Log2 counts per million and their weights, which leave out those of the samples."""
        values, log_millions = self._log_cpm(block)
        deviations = np.square(np.interp(self._projection.fitted(values) + log_millions, *self.trend.curve))
        return values, 1 / np.square(deviations)

    def fit(self, sample_weights: Floats | None = None) -> LinearFit:
        def fit_block(block: slice) -> LinearFit:
            values, weights = self.observations(block)
            return self._model.fit(values, weights if sample_weights is None else weights * sample_weights)

        return LinearFit(*map(np.concatenate, zip(*parallel_map(fit_block, self.blocks), strict=True)))

    def quality_weights(self) -> Floats:
        estimate = QualityWeights(self._model)
        for block in self.blocks:
            # One block at a time, as each gene builds on the last; the pool only makes it possible to cancel.
            parallel_map(lambda genes: estimate.update(*self.observations(genes)), [block])
        return estimate.weights

    def _log_cpm(self, block: slice) -> tuple[Floats, Floats]:
        """And the log2 of the millions that the counts were divided by."""
        log_millions = np.log2((np.exp(self._scaled.log_libraries(block)) + 1) / 1e6)
        return np.log2(np.add(self._scaled.counts[block], 0.5, order="C")) - log_millions, log_millions

    def _trend_points(self, block: slice) -> Floats:
        values, log_millions = self._log_cpm(block)
        return np.stack([values.mean(axis=1) + log_millions.mean(axis=1), self._projection.variances(values) ** 0.25])


def voom_with_quality_weights(scaled: Scaled, model: LinearModel, warn: Callable[[str], None]) -> tuple[Voom, Floats]:
    """The trend and the samples' weights, each estimated twice in the light of the other (Liu et al. 2015)."""
    if model.residual_df < 2:
        warn("One residual degree of freedom cannot tell which sample is worse, so all quality weights are 1.")
        return Voom(scaled, model), np.ones(len(model.design))
    voom = Voom(scaled, model, Voom(scaled, model).quality_weights())
    return voom, voom.quality_weights()


def linear_model(request: Request) -> LinearModel:
    return LinearModel(request.comparison.design.matrix, request.comparison.contrasts)


def voom_test(scaled: Scaled, request: Request) -> Tests:
    model = linear_model(request)
    return _moderated_tests(Voom(scaled, model).fit(), model, request.min_log2fc)


def voom_qw_test(scaled: Scaled, request: Request) -> Tests:
    model = linear_model(request)
    voom, sample_weights = voom_with_quality_weights(scaled, model, request.warn)
    return _moderated_tests(voom.fit(sample_weights), model, request.min_log2fc)


def _moderated_tests(fit: LinearFit, model: LinearModel, min_log2fc: float) -> Tests:
    """The moderated t for one contrast, or F for several."""
    moderated = moderate_variances(fit.variances, model.residual_df)
    effects, errors = fit.effects, fit.unscaled_errors * np.sqrt(moderated.variances)[:, None]
    df = model.residual_df + moderated.prior_df
    if effects.shape[1] > 1:
        stat, pvalue = f_test(effects / errors, model.contrast_correlations(), df)
        return Tests({"stat": stat, "pvalue": pvalue})
    # The prior cannot know more than all genes together.
    df = np.minimum(df, model.residual_df * len(effects))
    log2fc, log2fc_se = effects[:, 0], errors[:, 0]
    stat, pvalue = t_test(log2fc, log2fc_se, df, min_log2fc)
    estimates = {"log2fc": log2fc, "log2fc_se": log2fc_se, "log2fc_shrunk": shrink(log2fc, log2fc_se)}
    return Tests({**estimates, "stat": stat, "pvalue": pvalue})
