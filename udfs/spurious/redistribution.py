"""Shares fragments among the loci that claim them."""

import numpy as np

from ..abundance import em_counts
from ..experiment import Floats, Mask
from .loci import Longs
from .rescue import FLAWED, GAP, JUNCTION, RESCUED, Claims

# How much less likely a source is for each mismatch more. An error would be rarer, but a variant is not.
_PER_MISMATCH = 0.02
# A placement that needs no new intron was not reported because it is worse: surely so if the reported one is flawless.
_BEHIND_FLAWLESS, _BEHIND_FLAWED = 2, 1
# The chance that a fragment comes from none of its loci.
_STRAY = 0.001


def rescued_abundances(claims: Claims, lengths: Longs) -> Floats:
    """Each locus's fragments by EM, when rescued placements compete with the aligner's."""
    return _shared_out(claims, np.ones(len(claims.words), np.bool_), _rescued_gaps(claims), lengths)


def likelihood_gains(claims: Claims, lengths: Longs, abundances: Floats) -> Floats:
    """For each locus, about how far the log likelihood of those abundances would fall without it."""
    classes, loci = claims.classes, claims.loci
    weights = _weights(_rescued_gaps(claims), lengths[loci]) * abundances[loci] + 1e-12
    shares = weights / np.bincount(classes, weights)[classes]
    losses = -np.log(1 - shares + _STRAY) - shares
    return np.bincount(loci, claims.fragments[classes] * losses, len(lengths)).astype(np.float64)


def redistribute(claims: Claims, spurious: Mask, lengths: Longs) -> tuple[Floats, int]:
    """Each locus's fragments once the spurious ones are gone, and how many fragments no locus is left for.

    A rescued placement counts only for a fragment that has lost all others, or paralogs would blur.
    """
    classes, survives, is_rescued = claims.classes, ~spurious[claims.loci], claims.has(RESCUED)
    is_placed = np.bincount(classes, survives & ~is_rescued, len(claims.fragments)) > 0
    stands = survives & ~(is_rescued & is_placed[classes])
    counts = _shared_out(claims, stands, claims.words & GAP, lengths)
    orphaned = int(claims.fragments[np.bincount(classes, stands, len(claims.fragments)) == 0].sum())
    assert np.isclose(counts.sum() + orphaned, claims.fragments.sum())
    return counts, orphaned


def _rescued_gaps(claims: Claims) -> Longs:
    is_unexcused = claims.has(RESCUED) & ~claims.has(JUNCTION)
    behind = np.where(claims.has(FLAWED), _BEHIND_FLAWED, _BEHIND_FLAWLESS)
    return np.asarray((claims.words & GAP) + is_unexcused * behind)


def _weights(gaps: np.typing.NDArray[np.integer], lengths: Longs) -> Floats:
    return np.asarray(_PER_MISMATCH**gaps / np.maximum(lengths, 1))


def _shared_out(claims: Claims, stands: Mask, gaps: np.typing.NDArray[np.integer], lengths: Longs) -> Floats:
    counts = np.zeros(len(lengths))
    if stands.any():
        classes, loci = claims.classes[stands], claims.loci[stands]
        weights = _weights(gaps[stands], lengths[loci])
        numbers, fragments, targets = np.array([classes, claims.fragments[classes], loci], np.float64)
        fitted = em_counts(numbers, fragments, targets, targets, weights)
        counts[: len(fitted)] = fitted
    return counts
