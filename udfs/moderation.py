"""Empirical Bayes moderation of the genes' variances, and the tests on them (Smyth 2004)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .experiment import Floats

_WINSOR_TAILS = np.array([0.05, 0.1])
_AS_INFINITE = 1e9  # degrees of freedom


class Moderated(NamedTuple):
    variances: Floats
    prior_df: float  # infinite where the genes vary no more than chance allows
    prior_variances: Floats


class RobustlyModerated(NamedTuple):
    variances: Floats
    prior_df: Floats  # lower for genes whose variance is an outlier
    prior_variances: Floats


def moderate_variances(variances: Floats, df: float | Floats, covariate: Floats | None = None) -> Moderated:
    """Shrink towards a scaled inverse chi-square prior, fitted by the moments of the logs (section 6.2).

    With a covariate, the prior's scale is a natural spline of it. A gene with no degrees of freedom gets the prior.
    """
    informative = np.broadcast_to(df, variances.shape) > 0
    half = (df[informative] if isinstance(df, np.ndarray) else np.array([df])) / 2
    halves, which = np.unique(half, return_inverse=True)
    floored = np.maximum(variances[informative], 1e-5 * (np.median(variances[informative]) or 1))
    logs = np.log(floored) - (special.digamma(halves) - np.log(halves))[which]
    if covariate is None:
        trend, parameters = np.full(variances.size, logs.mean()), 1
    else:
        basis = _natural_splines(covariate, covariate[informative])
        coefficients, _, parameters, _ = np.linalg.lstsq(basis[informative], logs)
        trend = np.einsum("gk,k->g", basis, coefficients)
    if logs.size <= parameters:
        return Moderated(np.where(informative, variances, floored.mean()), 0, np.full(variances.size, floored.mean()))
    spread = np.square(logs - trend[informative]).sum() / (logs.size - parameters)
    excess = spread - special.polygamma(1, halves)[which].mean()
    if excess <= 0:
        prior = np.full(variances.size, floored.mean()) if covariate is None else np.exp(trend)
        return Moderated(prior, np.inf, prior)
    prior_df = 2 * _inverse_trigamma(excess)
    prior = np.exp(trend + special.digamma(prior_df / 2) - np.log(prior_df / 2))
    return Moderated(_posterior(variances, df, prior, prior_df), prior_df, prior)


def moderate_robustly(variances: Floats, df: Floats) -> RobustlyModerated:
    """Fit the prior to Winsorized logs, and shrink outliers less (Phipson et al. 2016)."""
    plain = moderate_variances(variances, df)
    informative, most = df > 0, df.max()
    if np.count_nonzero(informative) < 1 / _WINSOR_TAILS.max() or not np.median(variances[informative]):
        return RobustlyModerated(plain.variances, np.full(df.size, plain.prior_df), plain.prior_variances)
    levelled = np.maximum(variances, 1e-12 * np.median(variances[informative]))
    fewer = informative & (df < most)
    scale = plain.prior_variances[fewer]
    levelled[fewer] = scale * _same_quantiles(levelled[fewer] / scale, df[fewer], most, plain.prior_df)
    logs = np.log(levelled[informative])
    clipped = np.clip(logs, *np.quantile(logs, [_WINSOR_TAILS[0], 1 - _WINSOR_TAILS[1]]))
    bulk_df = _df_with_winsorized_variance(clipped.var(ddof=1), most, plain.prior_df)
    shift = clipped.mean() - _winsorized_moments(most, bulk_df)[0]
    prior_df = np.full(df.size, bulk_df)
    prior_df[informative] = _df_of_outliers(np.exp(logs - shift), most, bulk_df)
    prior = np.full(df.size, np.exp(shift))
    return RobustlyModerated(_posterior(variances, df, prior, prior_df), prior_df, prior)


def f_tail(f: Floats, df: float | Floats, denominator_df: float | Floats) -> Floats:
    """The upper tail of F, whose denominator may have infinite degrees of freedom."""
    return np.asarray(special.fdtrc(df, np.minimum(denominator_df, _AS_INFINITE), f))


def t_test(effects: Floats, errors: Floats, df: float, threshold: float) -> tuple[Floats, Floats]:
    """Statistics and p-values for effects beyond a threshold, which may be 0 (McCarthy and Smyth 2009)."""
    near, far = (np.abs(effects) - threshold) / errors, (np.abs(effects) + threshold) / errors
    near_tail = special.stdtr(df, -near)
    far_tail = special.stdtr(df, -far) if threshold else near_tail
    return np.sign(effects) * np.maximum(near, 0), near_tail + far_tail


def f_test(t: Floats, correlations: Floats, df: float) -> tuple[Floats, Floats]:
    """Statistics and p-values for several contrasts at once, from their t (genes by contrasts; section 7)."""
    contrasts = len(correlations)
    f = np.einsum("gc,gc->g", t, np.linalg.solve(correlations, t.T).T) / contrasts
    return f, special.fdtrc(contrasts, df, f) if np.isfinite(df) else special.chdtrc(contrasts, contrasts * f)


def _posterior(variances: Floats, df: float | Floats, prior: Floats, prior_df: float | Floats) -> Floats:
    return np.asarray(prior + (variances - prior) * df / (df + prior_df))


def _natural_splines(x: Floats, fitted: Floats) -> Floats:
    """Up to four columns, with knots at quantiles of `fitted` (Hastie et al. 2009, equation 5.4)."""
    columns = min(1 + sum(fitted.size >= enough for enough in (3, 6, 30)), np.unique(fitted).size)
    if columns == 1:
        return np.ones((x.size, 1))
    knots = np.unique(np.quantile(fitted, np.linspace(0, 1, columns)))
    beyond = np.maximum(x[:, None] - knots, 0)
    cubes = beyond * beyond * beyond
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(x.size), x, slopes[:, :-1] - slopes[:, -1:]])


def _same_quantiles(f: Floats, df: Floats, new_df: float, denominator_df: float) -> Floats:
    """F statistics as they would be on `new_df`, each through its smaller tail."""
    other = min(denominator_df, _AS_INFINITE)
    lower, upper = special.fdtr(df, other, f), np.maximum(f_tail(f, df, other), 1e-300)
    from_below, from_above = special.fdtri(new_df, other, lower), 1 / special.fdtri(other, new_df, upper)
    return np.asarray(np.where(lower < upper, from_below, from_above))


def _winsorized_moments(df: float, denominator_df: float) -> tuple[float, float]:
    """The mean and variance of Winsorized log F, by Gaussian quadrature over its quantiles."""
    nodes, weights = special.roots_legendre(32)
    low, width = _WINSOR_TAILS[0], 1 - _WINSOR_TAILS.sum()
    levels = low + width * np.r_[0, 1, (nodes + 1) / 2]
    weights = np.r_[_WINSOR_TAILS, width * weights / 2]
    logs = np.log(special.fdtri(df, min(denominator_df, _AS_INFINITE), levels))
    mean = weights @ logs
    return float(mean), float(weights @ np.square(logs - mean))


def _df_with_winsorized_variance(variance: float, df: float, least: float) -> float:
    """The prior's degrees of freedom. Outliers only lower the plain estimate, so that is the least."""
    from scipy.optimize import brentq

    def surplus(inverse_df: float) -> float:
        return _winsorized_moments(df, 1 / inverse_df)[1] - variance

    if least >= _AS_INFINITE or surplus(1 / _AS_INFINITE) >= 0:
        return np.inf
    return least if surplus(1 / least) <= 0 else float(1 / brentq(surplus, 1 / _AS_INFINITE, 1 / least))


def _df_of_outliers(f: Floats, df: float, bulk_df: float) -> Floats:
    """Each gene's prior degrees of freedom: the bulk's and an outlier's, mixed by the chance that it is one."""
    order = np.argsort(-f, kind="stable")
    tails = np.maximum(f_tail(f[order], df, bulk_df), 1e-300)
    ordinary = np.minimum(tails * f.size / (np.arange(f.size) + 0.5), 1)
    if np.isinf(bulk_df):
        mixed = np.where(ordinary < 1, ordinary * f.size * df, np.inf)
    else:
        # On an outlier's degrees of freedom, the largest F is about the median. Two steps come close enough.
        outlier_df = bulk_df * np.log(0.5) / np.log(tails[0])
        outlier_df *= np.log(0.5) / np.log(f_tail(f[order[:1]], df, outlier_df)[0])
        mixed = ordinary * bulk_df + (1 - ordinary) * outlier_df
        running_means = np.cumsum(mixed) / np.arange(1, f.size + 1)
        mixed[: running_means.argmin() + 1] = running_means.min()
    prior_df = np.empty(f.size)
    prior_df[order] = np.maximum.accumulate(mixed)
    return prior_df


def _inverse_trigamma(value: float) -> float:
    """Newton's method on 1 / trigamma, which is nearly linear (the paper's appendix)."""
    root = 0.5 + 1 / value
    for _ in range(100):
        trigamma = special.polygamma(1, root)
        step = trigamma * (1 - trigamma / value) / special.polygamma(2, root)
        root += step
        if abs(step) < 1e-10 * root:
            break
    return float(root)
