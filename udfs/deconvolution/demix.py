"""DeMix (Ahn et al. 2013) for counts: a mixed sample is the sum of two negative binomials, one from each source."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ..experiment import Floats
from ..threads import gene_blocks, parallel_map
from .convolution import convolve
from .scale import find_scale, from_origin, own_scatter
from .sources import Deconvolved, Libraries

_GENES = 2000  # those that differ most clearly give the proportions
_MARGIN = 1e-4  # between a proportion and 0 or 1
_LEAST_START = 0.005
_DISPERSION_SPREAD = 1.5  # the prior standard deviation of a log dispersion around the pure source's
_CHANGE_SPREAD = 1.0  # that of a log fold change between the sources, which has Student's t with 3 degrees of freedom
_STEPS = 60


class _Fit(NamedTuple):
    log_likelihood: float
    proportions: Floats
    profiles: Floats


def demix(mixed: Libraries, pure: Libraries) -> Deconvolved:
    deviations = _standard_differences(mixed, pure)
    genes = np.argsort(-np.square(deviations).sum(axis=1), kind="stable")[:_GENES]
    leading = np.linalg.svd(deviations[genes], full_matrices=False)[2][0]
    proportions, _ = _anchored(mixed, pure, np.maximum(leading / leading[np.abs(leading).argmax()], _MARGIN))
    scatter = own_scatter(mixed, pure, proportions)
    fitted = _maximise(mixed, pure, genes, np.maximum(proportions, _LEAST_START), scatter, free=True)
    proportions, doubt = _anchored(mixed, pure, fitted.proportions)

    def profiles() -> Floats:
        rows = np.arange(len(deviations))
        blocks = [rows[block] for block in gene_blocks(rows.size, 8 * proportions.size)]
        return np.vstack(
            parallel_map(lambda block: _maximise(mixed, pure, block, proportions, scatter).profiles, blocks)
        )

    return Deconvolved(proportions, profiles, doubt)


def _anchored(mixed: Libraries, pure: Libraries, places: Floats) -> tuple[Floats, str | None]:
    """The likelihood is trusted with the samples' spacing only. Its maximum over their scale is far too high."""
    relative = from_origin(mixed, pure, places)
    largest, doubt = find_scale(mixed, pure, relative)
    return _within_bounds(relative * largest), doubt


def _standard_differences(mixed: Libraries, pure: Libraries) -> Floats:
    level = (mixed.shares + pure.shares) / 2
    deviations = np.sqrt(pure.dispersions * level**2 + level / np.median(mixed.sizes))
    return np.asarray((mixed.counts / mixed.sizes - pure.shares[:, None]) / deviations[:, None])


def _within_bounds(proportions: Floats) -> Floats:
    return np.clip(proportions, _MARGIN, 1 - _MARGIN)


def _maximise(
    mixed: Libraries,
    pure: Libraries,
    genes: NDArray[np.intp],
    proportions: Floats,
    scatter: float,
    *,
    free: bool = False,
) -> _Fit:
    """Fit each gene's mean in both sources and its dispersion in the second, to the mixed and the pure samples.

    With `free`, the proportions are fitted too, but keep their sum. Each parameter moves in units of about its standard
    error, so that one quasi-Newton search serves all.
    """
    counts, pure_counts = mixed.counts[genes], pure.counts[genes]
    known = pure.dispersions[genes, None] * scatter
    # What the mixtures have in common separates them from the pure samples, however many those are.
    apart = pure.dispersions[genes, None] * (1 + (1 - scatter) * pure.sizes.size)
    first, pooled = pure.shares[genes], mixed.shares[genes]
    second = np.maximum((pooled - (1 - proportions.mean()) * first) / proportions.mean(), pooled / 20)
    origin, at_origin = np.log([first, second, known[:, 0]]), np.outer(first, pure.sizes)

    parts = np.stack([np.outer(first, 1 - proportions), np.outer(second, proportions)]) * mixed.sizes
    precisions = 1 / (parts + known * parts**2).sum(axis=0)
    information = (parts**2 * precisions).sum(axis=2)
    information[0] += (1 / (apart + 1 / at_origin)).sum(axis=1)
    by_dispersion = np.square(known * parts[1] ** 2 * precisions).sum(axis=1) / 2
    units = 1 / np.sqrt(1 + np.vstack([information, by_dispersion]))
    proportion_units = free / np.sqrt(1 + (np.square(np.outer(second - first, mixed.sizes)) * precisions).sum(axis=0))

    def evaluate(steps: Floats) -> tuple[_Fit, Floats]:
        logs = origin + np.clip(units * steps[: units.size].reshape(units.shape), -20, 20)
        first, second, dispersions = np.exp(logs)[:, :, None]
        moves = proportion_units * steps[units.size :]
        shares = _within_bounds(proportions + moves - proportions * moves.sum() / proportions.sum())
        means = np.stack([first * (1 - shares), second * shares]) * mixed.sizes
        sums = convolve(counts, means, np.stack([known, dispersions]))
        pure_means = first * pure.sizes
        surprise = (logs[2] - origin[2]) / _DISPERSION_SPREAD
        change = logs[1] - logs[0]
        log_likelihood = (
            sums.log_probability.sum()
            + (pure_counts * (logs[0] - origin[0])[:, None]).sum()
            - ((pure_counts + 1 / apart) * np.log((1 + apart * pure_means) / (1 + apart * at_origin))).sum()
            - np.square(surprise).sum() / 2
            - 2 * np.log1p(change**2 / _CHANGE_SPREAD**2).sum()
        )
        by_gene = np.vstack([sums.by_log_mean.sum(axis=2), sums.by_log_dispersion[1].sum(axis=1)])
        by_gene[0] += ((pure_counts - pure_means) / (1 + apart * pure_means)).sum(axis=1)
        by_gene[:2] += np.array([[4], [-4]]) * change / (_CHANGE_SPREAD**2 + change**2)
        by_gene[2] -= surprise / _DISPERSION_SPREAD
        by_source = sums.by_log_mean.sum(axis=1)
        by_sample = (by_source[1] / shares - by_source[0] / (1 - shares)) * (shares > _MARGIN) * (shares < 1 - _MARGIN)
        by_sample -= by_sample @ proportions / proportions.sum()
        gradient = np.r_[(units * by_gene).ravel(), proportion_units * by_sample]
        return _Fit(log_likelihood, shares, second * sums.level[1]), gradient

    def loss(steps: Floats) -> tuple[float, Floats]:
        fit, gradient = evaluate(steps)
        return -fit.log_likelihood, -gradient

    start = np.zeros(units.size + proportions.size)
    return evaluate(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x)[0]
