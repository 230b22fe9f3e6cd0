"""Empirical Bayes moderation of the genes' variances, and the tests on them (Smyth 2004)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .experiment import Floats


class Moderated(NamedTuple):
    variances: Floats
    prior_df: float  # infinite where the genes vary no more than chance allows


def moderate_variances(variances: Floats, df: float) -> Moderated:
    """Shrink towards a scaled inverse chi-square prior, fitted by the moments of the logs (section 6.2)."""
    floored = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(floored) - special.digamma(df / 2) + np.log(df / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, df / 2)
    if excess <= 0:
        return Moderated(np.full(variances.size, floored.mean()), np.inf)
    prior_df = 2 * _inverse_trigamma(excess)
    prior = np.exp(logs.mean() + special.digamma(prior_df / 2) - np.log(prior_df / 2))
    return Moderated((prior_df * prior + df * variances) / (prior_df + df), prior_df)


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
