"""The likelihood-ratio test (McCarthy, Chen and Smyth 2012) and the quasi-likelihood F-test (Lund et al. 2012)."""

from collections.abc import Callable

import numpy as np
from scipy import special

from .. import negative_binomial as nb
from ..experiment import Floats
from ..method import Request, Tests
from ..moderation import f_tail, moderate_variances
from ..normalization import Scaled
from . import fits
from .dispersion import Dispersions
from .fits import Data

_INTERVAL = 1.470402  # in standard errors: how far inside the threshold edgeR's null hypothesis reaches


def lrt_test(scaled: Scaled, request: Request) -> Tests:
    estimates = Dispersions(scaled, request.comparison.design.matrix)
    stat, pvalue = _likelihood_ratios(estimates.data, request, estimates.tagwise)
    return Tests({**_fold_changes(estimates, request, estimates.tagwise), "stat": stat, "pvalue": pvalue})


def ql_test(scaled: Scaled, request: Request) -> Tests:
    """The negative binomial has the trended dispersion. What is a gene's own is a factor on that variance."""
    estimates = Dispersions(scaled, request.comparison.design.matrix)
    data, trended = estimates.data, estimates.trended
    fit = fits.residuals(estimates.model, data, trended)
    variances, prior_df, _ = moderate_variances(fit.variances, fit.df, estimates.abundances)
    # The prior cannot know more than all genes together.
    df = np.minimum(fit.df + prior_df, estimates.model.residual_df * trended.size)
    with np.errstate(divide="ignore", invalid="ignore"):
        if request.min_log2fc:
            stat, pvalue = _beyond_threshold(
                data, request, trended, fit.deviances, lambda t: _normal_scores(t / np.sqrt(variances), df)
            )
        else:
            contrasts = request.comparison.contrasts.shape[1]
            stat = _gains(data, request, trended, fit.deviances) / contrasts / variances
            pvalue = f_tail(stat, contrasts, df)
    # Counts vary at least as a Poisson does, so no gene may be more significant than it is under one.
    if (too_even := variances * (1 + fit.least_means * trended) < 1).any():
        poisson = _likelihood_ratios(data.genes(too_even), request, np.zeros(np.count_nonzero(too_even)))[1]
        pvalue[too_even] = np.fmax(pvalue[too_even], poisson)
    return Tests({**_fold_changes(estimates, request, trended), "stat": stat, "pvalue": pvalue})


def _fold_changes(estimates: Dispersions, request: Request, dispersions: Floats) -> dict[str, Floats]:
    contrasts = request.comparison.contrasts
    if contrasts.shape[1] > 1:
        return {}
    coefficients = fits.coefficients(estimates.model, estimates.data, dispersions, fits.FOLD_CHANGE_PRIOR)
    return {"log2fc": np.einsum("k,kg->g", contrasts[:, 0], coefficients) / np.log(2)}


def _likelihood_ratios(data: Data, request: Request, dispersions: Floats) -> tuple[Floats, Floats]:
    deviances = fits.deviances(request.comparison.design.matrix, data, dispersions)
    if request.min_log2fc:
        return _beyond_threshold(data, request, dispersions, deviances, lambda z: z)
    gains = _gains(data, request, dispersions, deviances)
    return gains, special.chdtrc(request.comparison.contrasts.shape[1], gains)


def _gains(data: Data, request: Request, dispersions: Floats, deviances: Floats, log2fc: float = 0) -> Floats:
    """How much worse the best fit with this fold change is than the best of all, in deviance."""
    comparison = request.comparison
    if log2fc:
        shift = comparison.design.matrix @ comparison.contrasts / np.square(comparison.contrasts).sum()
        data = Data(data.counts, data.offsets + shift * log2fc * np.log(2))
    return np.asarray(np.maximum(fits.deviances(comparison.reduced_matrix(), data, dispersions) - deviances, 0))


def _beyond_threshold(
    data: Data, request: Request, dispersions: Floats, deviances: Floats, as_normal: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """The signed z beyond the nearer threshold, and the p-value averaged over true changes just inside it."""
    threshold, comparison = request.min_log2fc, request.comparison
    up, down = (np.sqrt(_gains(data, request, dispersions, deviances, side * threshold)) for side in (1, -1))
    near, far = as_normal(np.minimum(up, down)), as_normal(np.maximum(up, down))
    coefficients = fits.coefficients(nb.Model(comparison.design.matrix), data, dispersions, 0)
    log2fc = np.einsum("k,kg->g", comparison.contrasts[:, 0], coefficients) / np.log(2)
    near = np.where(np.abs(log2fc) > threshold, near, -near)
    width = np.minimum(far - near, _INTERVAL)
    pvalue = _mean_tail(near, near + width) + _mean_tail(far - width, far)
    return np.sign(log2fc) * np.maximum(near, 0), np.minimum(pvalue, 1)


def _mean_tail(start: Floats, stop: Floats) -> Floats:
    """The normal's upper tail, averaged from `start` to `stop`."""

    def integral(z: Floats) -> Floats:
        return np.asarray(np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * special.ndtr(-z))

    wide = stop - start > 1e-6
    means = (integral(start) - integral(stop)) / np.where(wide, stop - start, 1)
    return np.where(wide, np.maximum(means, 0), special.ndtr(-start))


def _normal_scores(t: Floats, df: Floats) -> Floats:
    return np.asarray(-special.ndtri(np.maximum(special.stdtr(df, -t), 1e-308)))
