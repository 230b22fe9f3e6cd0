"""Shares fragments among the loci that claim them."""

import numpy as np

from ..abundance import em_counts
from ..experiment import Floats, Mask
from .loci import Longs
from .rescue import FLAWED, GAP, JUNCTION, RESCUED, Claims

# How much less likely a source is for each mismatch more. An error would be rarer, but a variant is not.
_PER_MISMATCH = 0.02
# A flawless placement that needs no intron elsewhere was not reported there because it is worse.
_UNEXCUSED_MISMATCHES = 2


def rescued_abundances(claims: Claims, lengths: Longs) -> Floats:
    """Each locus's fragments by EM, when rescued placements compete with the aligner's."""
    is_unexcused = claims.has(RESCUED) & ~claims.has(FLAWED | JUNCTION)
    gaps = (claims.words & GAP) + _UNEXCUSED_MISMATCHES * is_unexcused
    return _shared_out(claims, np.ones(len(gaps), np.bool_), gaps, lengths)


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


def _shared_out(claims: Claims, stands: Mask, gaps: np.typing.NDArray[np.integer], lengths: Longs) -> Floats:
    counts = np.zeros(len(lengths))
    if stands.any():
        classes, loci = claims.classes[stands], claims.loci[stands]
        weights = _PER_MISMATCH ** gaps[stands] / np.maximum(lengths[loci], 1)
        numbers, fragments, targets = np.array([classes, claims.fragments[classes], loci], np.float64)
        fitted = em_counts(numbers, fragments, targets, targets, weights)
        counts[: len(fitted)] = fitted
    return counts
