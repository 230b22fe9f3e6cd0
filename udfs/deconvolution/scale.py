"""Where the proportions are 0 and where they are 1.

Mixed samples lie on a line through the two sources, and their means fix only their spacing along it. One end is where
the line passes the pure samples. The other shows in the genes that change most: none can fall below 1 - proportion of
its level in the pure source, and those that are silent in the second source fall just that far.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..experiment import Floats
from .sources import Libraries

_GENES = 4000  # the most abundant are used
_EXTREME = 0.003  # the share of them that counts as changing most
_SILENT = 0.1  # of a typical gene's level in the second source over that in the pure one
_STEEPEST = 500
_SURE, _FEWEST_RISING = 3, 10  # standard errors of a rise among the mixtures, and genes with one
_LEAST_COUNT = 20
_NOISE = 1.3  # a mean square of changes, in standard errors, below which there is no sign of a second source
_CLEAR = 3.5  # standard errors of a typical gene, which the greatest falls must exceed
_NARROW = 0.15  # a range of proportions below which the mixtures cannot check the pure samples
_NORMAL_QUARTILE = 0.6745
_PRIOR_DF = 5
_TAIL_DF = 8
_GRID, _ROUNDS = 240, 150
_NO_SIGN = "the samples differ from the pure ones no more than replicates do, so they get 0"
_BLURRED = "genes fall little further than replicates vary, and there are too few different proportions to help"
_ALIKE = "there are too few different proportions to tell the second source from a change in the first"
_NO_EDGE = "no genes are seen to be silent in the second source, so all may be off by one factor"


class Scale(NamedTuple):
    largest: float  # the proportion of the richest sample
    doubt: str | None  # why it is not fixed


class _Lines(NamedTuple):
    levels: Floats  # genes by the two ends
    covariances: Floats  # genes by ends by ends
    scatter: float  # the mixtures' dispersion around their lines, over the pure samples'


def from_origin(mixed: Libraries, pure: Libraries, places: Floats) -> Floats:
    """Places along the line, measured from where it is nearest to the pure samples. The largest is 1.

    The mixtures may all hold one culture of the pure source, which differs from the reference as any replicate does.
    A plain fit would count that difference as part of the second source. Here the line's direction comes from the
    mixtures alone, and both it and the reference have errors, with heavy tails.
    """
    spread = np.ptp(places)
    if spread < 1e-6:
        return np.asarray(places / places.max())
    genes = _steepest(mixed, pure, places)
    places = (places - places.min()) / spread
    levels, covariances, _ = _fit_lines(mixed, pure, places, genes, through_pure=False)
    reference, dispersions = pure.shares[genes], pure.dispersions[genes] * (1 + 1 / pure.sizes.size)

    def misfit(least: float) -> float:
        ends = np.array([1, -least])  # (1 - least) times the line's level at the origin
        errors = levels @ ends - (1 - least) * reference
        variances = covariances @ ends @ ends + (1 - least) ** 2 * (
            dispersions * reference**2 + reference / pure.sizes.sum()
        )
        return float(np.log1p(errors**2 / variances / _TAIL_DF).sum())

    least = min(np.linspace(0, 1, 101), key=misfit)
    least = min(np.linspace(least - 0.01, least + 0.01, 41).clip(0, 1), key=misfit)
    return np.asarray(least + (1 - least) * places)


def find_scale(mixed: Libraries, pure: Libraries, relative: Floats) -> Scale:
    """`relative` is each mixed sample's proportion over the largest.

    A gene's level in the richest sample, over that in the pure source, is 1 - proportion + proportion * fold change.
    The proportion is the one at which the greatest fold changes down and up are alike, around the median. Where some
    genes rise a hundredfold, that is the depth of the greatest falls.
    """
    falls = _log_ratios(mixed, pure, relative, _most_abundant(pure))
    rises = _log_ratios(mixed, pure, relative, _well_counted(mixed))
    if np.square(rises[0] / rises[1]).mean() < _NOISE:
        return Scale(0, _NO_SIGN)
    low, high = np.exp(_least(*falls)), np.exp(-_least(-rises[0], rises[1]))
    middle = np.exp((np.median(falls[0]) + np.median(rises[0])) / 2)
    fall, rise = middle - low, high - middle
    if fall <= 0:
        return Scale(0, _NO_SIGN)
    floor = max(middle - fall * rise / (rise - fall), 0) if rise > fall else 0
    is_blurred = np.log(middle / low) < _CLEAR * np.median(falls[1])
    largest = max(1 - floor, 0)
    # Noise in the falls does not show in is_blurred: it makes them deeper, and so they seem clearer. The mixtures
    # check the pure samples only if they lie apart, and are more than the two that any line fits.
    is_unchecked = relative.size < 3 or largest * np.ptp(relative) < _NARROW
    doubts = {_NO_EDGE: fall >= _SILENT * rise, _BLURRED: is_blurred, _ALIKE: is_unchecked}
    return Scale(largest, next((doubt for doubt, holds in doubts.items() if holds), None))


def own_scatter(mixed: Libraries, pure: Libraries, proportions: Floats) -> float:
    """The share of the variance among cultures that the mixtures show among themselves. They share the rest."""
    lines = _fit_lines(mixed, pure, proportions / proportions.max(), _most_abundant(pure), through_pure=True)
    return float(np.clip(lines.scatter, 0.02, 1))


def _steepest(mixed: Libraries, pure: Libraries, places: Floats) -> NDArray[np.intp]:
    """Genes that are high in the second source and nearly absent from the pure one mark the origin most sharply.

    Genes in which the mixtures' culture differs from the reference look the same, and among poor mixtures they are the
    majority. They do not rise from one mixture to the next, so only those that do are kept, if there are enough.
    """
    genes = _well_counted(mixed)
    rises, errors = _log_ratios(mixed, pure, places / places.max(), genes)
    order = np.argsort(2 * errors - rises, kind="stable")[:_STEEPEST]
    stretched = (places - places.min()) / np.ptp(places)
    rises, errors = _ratios_of_ends(_fit_lines(mixed, pure, stretched, genes, through_pure=False))
    rising = order[(rises > _SURE * errors)[order]]
    return genes[rising if rising.size >= _FEWEST_RISING else order]


def _most_abundant(source: Libraries) -> NDArray[np.intp]:
    return np.argsort(-source.shares, kind="stable")[:_GENES]


def _well_counted(source: Libraries) -> NDArray[np.intp]:
    counts = source.shares * np.median(source.sizes)
    return np.flatnonzero(counts >= min(_LEAST_COUNT, np.median(counts)))


def _log_ratios(mixed: Libraries, pure: Libraries, relative: Floats, genes: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """The log of each gene's level in the richest sample over that in the pure source, and its standard error."""
    ratios, errors = _ratios_of_ends(_fit_lines(mixed, pure, relative, genes, through_pure=True))
    # One odd pure sample inflates every error, but noise cannot be wider than the bulk of the genes is.
    bulk = np.median(np.abs(ratios - np.median(ratios)) / errors) / _NORMAL_QUARTILE
    return ratios, errors * np.clip(bulk, 0.1, 1)


def _ratios_of_ends(lines: _Lines) -> tuple[Floats, Floats]:
    gradients = np.array([-1, 1]) / lines.levels
    variances = np.einsum("gi,gij,gj->g", gradients, lines.covariances, gradients)
    return np.log(lines.levels[:, 1] / lines.levels[:, 0]), np.sqrt(variances)


def _fit_lines(
    mixed: Libraries, pure: Libraries, places: Floats, genes: NDArray[np.intp], *, through_pure: bool
) -> _Lines:
    """Each gene's share at places 0 and 1. The mixtures' scatter is estimated apart from the pure samples'."""
    shares = np.column_stack([pure.shares[genes], mixed.counts[genes] / mixed.sizes])
    sizes, ends = np.r_[pure.sizes.sum(), mixed.sizes], np.column_stack([np.r_[1, 1 - places], np.r_[0, places]])
    known, df = pure.dispersions[genes], places.size - 2
    dispersions = known[:, None] * np.r_[1 + 1 / pure.sizes.size, np.ones(places.size)]
    floor = 0.5 / sizes.sum()
    fitted, scatter = np.maximum(shares, floor), 1.0
    for _ in range(4):
        weights = np.r_[through_pure, np.ones(places.size)] / ((fitted + 1 / sizes) / sizes + dispersions * fitted**2)
        covariances = np.linalg.inv(np.einsum("gs,sij->gij", weights, ends[:, :, None] * ends[:, None, :]))
        levels = np.maximum(np.einsum("gij,gj->gi", covariances, (weights * shares) @ ends), floor)
        fitted = levels @ ends.T
        if df > 0:
            squares = (shares / fitted - 1) ** 2 * places.size / df - 1 / (fitted * sizes)
            own = np.maximum(squares[:, 1:].mean(axis=1), 0)
            scatter = float(np.median(own / known))
            dispersions[:, 1:] = ((df * own + _PRIOR_DF * scatter * known) / (df + _PRIOR_DF))[:, None]
    return _Lines(levels, covariances, scatter)


def _least(values: Floats, errors: Floats) -> float:
    """The low extreme of what the values measure, whose distribution is fitted on a grid by EM (Laird 1978)."""
    low, high = values.min(), np.median(values) + 1e-6
    # Above the median, only the number of genes matters.
    grid = np.r_[np.linspace(low, high, _GRID), np.quantile(values, np.linspace(0.52, 1, 25)) + 1e-6]
    errors = np.hypot(errors, (high - low) / _GRID)
    densities = (1 + ((values[:, None] - grid) / errors[:, None]) ** 2 / _TAIL_DF) ** (-(_TAIL_DF + 1) / 2)
    masses = np.full(grid.size, 1 / grid.size)
    for _ in range(_ROUNDS):
        masses *= (1 / (densities @ masses)) @ densities / values.size
    # Among few genes, one alone would be the extreme.
    return float(np.interp(max(_EXTREME, 2 / values.size), masses.cumsum() - masses / 2, grid))
