"""ISOpure (Quon et al. 2013): multinomial mixtures of the pure samples and a profile that is drawn towards them.

Step 1 fits the proportions with one profile for all samples. Step 2 holds them, and gives each sample its own. In both,
the profiles are solved for by Newton's method inside a quasi-Newton search over the few other parameters.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from ..experiment import Floats
from ..threads import parallel_map
from .sources import Deconvolved, Libraries

_ROOT_RANGE = (1e-4, 1.0)
# The posterior has no bound where a Dirichlet prior shrinks to a point, so its strength has one.
_LOG_WEIGHT_PRIOR_RANGE = (-8.0, 5.0)
_LOG_STRENGTH_RANGE = (-10.0, 10.0)  # beyond the least strength, in units of it
_STEPS = 400
_DOUBT = "ISOpure's prior has raised them until the richest sample is nearly pure, so all may be too high"


def isopure(mixed: Libraries, pure: Libraries) -> Deconvolved:
    filled = np.where(pure.counts > 0, pure.counts, pure.counts[pure.counts > 0].min())
    panel = filled / filled.sum(axis=0)
    weights, concentrations, shared = _shared_profile(mixed.counts, panel)

    def profiles() -> Floats:
        def own(sample: int) -> Floats:
            return _own_profile(mixed.counts[:, [sample]], panel, weights[:, sample], concentrations, shared)

        return np.column_stack(parallel_map(own, range(mixed.sizes.size)))

    return Deconvolved(weights[-1], profiles, _DOUBT if weights[-1].max() > 0.95 else None)


def _shared_profile(counts: Floats, panel: Floats) -> tuple[Floats, Floats, Floats]:
    """The weights (the panel's samples, then the profile, by mixed samples), their Dirichlet prior, and the profile."""
    (_, samples), references = counts.shape, panel.shape[1]
    least_strength, profile = 1 / panel.min(), panel.mean(axis=1)
    cuts = np.cumsum([(references + 1) * samples, references + 1, references])

    def unpack(point: Floats) -> tuple[Floats, Floats, Floats, float]:
        roots, log_excess, blend, log_strength = np.split(point, cuts)
        weights = _shares(roots.reshape(-1, samples))
        return weights, 1 + np.exp(log_excess), _shares(blend), least_strength * (1 + np.exp(log_strength[0]))

    def posterior(point: Floats) -> tuple[float, Floats]:
        weights, concentrations, blend, strength = unpack(point)
        centre = panel @ blend
        fit, by_weights = _fit_profile(counts, panel, weights, strength * centre, profile)
        profile_prior, by_prior = _dirichlet(profile[:, None], strength * centre)
        weight_prior, by_concentrations = _dirichlet(weights, concentrations)
        gradient = np.r_[
            _by_roots(
                point[: cuts[0]].reshape(-1, samples), by_weights + (concentrations[:, None] - 1) / weights
            ).ravel(),
            by_concentrations * (concentrations - 1),
            _by_roots(point[cuts[1] : cuts[2]], strength * by_prior @ panel),
            by_prior @ centre * (strength - least_strength),
        ]
        return fit + profile_prior + weight_prior, gradient

    roots = np.sqrt(np.r_[np.full(references, 0.5 / references), 0.5]).repeat(samples)
    start = np.r_[roots, np.log(np.r_[np.full(references, 0.5), 5.5]), np.full(references, 0.5), np.log(9)]
    ranges = [_ROOT_RANGE] * cuts[0] + [_LOG_WEIGHT_PRIOR_RANGE] * (references + 1)
    ranges += [_ROOT_RANGE] * references + [_LOG_STRENGTH_RANGE]
    weights, concentrations, _, _ = unpack(_climb(posterior, start, ranges))
    return weights, concentrations, profile


def _own_profile(counts: Floats, panel: Floats, weights: Floats, concentrations: Floats, shared: Floats) -> Floats:
    """One sample's profile, with a Dirichlet prior around the shared one. The weights' prior is that of step 1."""
    least_strength, profile, rest = 1 / shared.min(), shared.copy(), weights[:-1].sum()

    def posterior(point: Floats) -> tuple[float, Floats]:
        blend, strength = _shares(point[:-1]), least_strength * (1 + np.exp(point[-1]))
        trial = np.r_[rest * blend, weights[-1]][:, None]
        fit, by_weights = _fit_profile(counts, panel, trial, strength * shared, profile)
        profile_prior, by_prior = _dirichlet(profile[:, None], strength * shared)
        by_blend = rest * by_weights[:-1, 0] + (concentrations[:-1] - 1) / blend
        gradient = np.r_[_by_roots(point[:-1], by_blend), by_prior @ shared * (strength - least_strength)]
        return fit + profile_prior + float((concentrations[:-1] - 1) @ np.log(blend)), gradient

    start = np.r_[np.sqrt(weights[:-1] / rest).clip(*_ROOT_RANGE), 0]
    _climb(posterior, start, [_ROOT_RANGE] * panel.shape[1] + [_LOG_STRENGTH_RANGE])
    return profile


def _fit_profile(
    counts: Floats, panel: Floats, weights: Floats, prior: Floats, profile: Floats
) -> tuple[float, Floats]:
    """Move `profile` to its best, in place. Returns the log likelihood, up to a constant, and its slope by weight."""
    background, purities = panel @ weights[:-1], weights[-1]
    for _ in range(50):
        expected = background + np.outer(profile, purities)
        ratios = counts / expected
        slopes = ratios @ purities + (prior - 1) / profile
        curvatures = (ratios / expected) @ purities**2 + (prior - 1) / profile**2
        # At the best profile that sums to 1, all slopes are one number. A gene's slope falls about as 1 / share, so
        # Newton's method is applied to its inverse.
        reach = slopes / curvatures
        common = (reach @ slopes) / reach.sum()
        moved = np.maximum(profile + reach * (slopes / common - 1), profile / 10)
        moved /= moved.sum()
        if curvatures @ np.square(moved - profile) < 1e-7:
            break
        profile[:] = moved
    saturated = np.maximum(counts, 1) / counts.sum(axis=0)  # keeps the sum small, and so its digits
    return float((counts * np.log(expected / saturated)).sum()), np.vstack([panel.T @ ratios, profile @ ratios])


def _dirichlet(points: Floats, concentrations: Floats) -> tuple[float, Floats]:
    """The log density of the columns of `points`, and its slope by concentration."""
    logs, draws, total = np.log(points).sum(axis=1), points.shape[1], concentrations.sum()
    density = draws * (gammaln(total) - gammaln(concentrations).sum()) + (concentrations - 1) @ logs
    return float(density), draws * (digamma(total) - digamma(concentrations)) + logs


def _shares(roots: Floats) -> Floats:
    """Shares are searched by their roots. Logits lose their slope near 0, and the search would end there."""
    return np.asarray(roots**2 / np.square(roots).sum(axis=0))


def _by_roots(roots: Floats, by_shares: Floats) -> Floats:
    return np.asarray(2 * roots * (by_shares - (_shares(roots) * by_shares).sum(axis=0)) / np.square(roots).sum(axis=0))


def _climb(
    posterior: Callable[[Floats], tuple[float, Floats]], start: Floats, ranges: list[tuple[float, float]]
) -> Floats:
    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = posterior(point)
        return -value, -gradient

    options = {"maxiter": _STEPS, "maxcor": 50, "ftol": 1e-10}
    best: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=ranges, options=options).x
    posterior(best)  # leaves the profile there
    return best
