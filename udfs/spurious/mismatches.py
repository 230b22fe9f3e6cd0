"""Positions where more reads disagree with the reference than sequencing errors explain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..experiment import Floats
from ..memory import Bytes
from .homology import UNKNOWN
from .loci import Longs

Counts = NDArray[np.int32]

# Error rates are estimated for three classes of quality, which start here. Each has a typical quality as its prior.
QUALITY_CLASSES, _TYPICAL_QUALITIES = (0, 15, 28), np.array([9, 22, 35])
_PRIOR_BASES, _LOWEST_RATE, _HIGHEST_RATE = 100, 1e-6, 0.75
_DEPTH_FOR_RATES, _SHARE_TO_TEST, _MASKED_BELOW, _MOST_ROUNDS = 10, 0.02, 1e-5, 20

# A mismatch is its place in the regions, shifted, and these bits.
BASE, CLASS_SHIFT, PRIMARY, PLACE_SHIFT = 7, 3, 32, 6


class Regions(NamedTuple):
    """The stretches of the genome that are piled up, and their reference bases as far as they are known."""

    starts: Longs
    stops: Longs
    first_place: Longs  # of each, and then the number of places
    reference: Bytes

    @classmethod
    def of(cls, starts: Longs, stops: Longs) -> "Regions":
        first_place = np.r_[0, np.cumsum(stops - starts)]
        return cls(starts, stops, first_place, np.full(first_place[-1], UNKNOWN, np.uint8))

    def places(self, positions: Longs) -> Longs:
        """Of positions that lie inside."""
        regions = np.searchsorted(self.starts, positions, "right") - 1
        return self.first_place[regions] + positions - self.starts[regions]

    def positions(self, places: Longs) -> Longs:
        regions = np.searchsorted(self.first_place, places, "right") - 1
        return self.starts[regions] + places - self.first_place[regions]


class Thresholds(NamedTuple):
    """What makes a mismatch consistent. These are the values of the paper's program."""

    depth: int = 7
    mismatches: int = 5
    pvalue: float = 1e-19


def mismatch_pvalues(depths: NDArray[np.integer], rates: Floats, mismatches: NDArray[np.integer]) -> Floats:
    """The chance of so many errors or more. `depths` has a row for each rate and a column for each position."""
    return _tail(mismatches, *_moments(rates) @ depths)


def estimate_error_rates(depths: Counts, places: Longs, classes: Longs) -> Floats:
    """One for each row of `depths`, from the mismatches at these places, without the places that have too many."""
    depth = depths.sum(axis=0, dtype=np.int32)
    is_deep = depth >= _DEPTH_FOR_RATES
    seen = np.bincount(places, minlength=len(depth))
    suspects = np.flatnonzero(is_deep & (seen >= _SHARE_TO_TEST * depth))
    bases, is_background = depths.sum(axis=1, where=is_deep), is_deep
    for _ in range(_MOST_ROUNDS):
        errors = np.bincount(classes[is_background[places]], minlength=len(depths))
        prior = _PRIOR_BASES * 10 ** (-_TYPICAL_QUALITIES / 10)
        rates: Floats = ((errors + prior) / (bases + _PRIOR_BASES)).clip(_LOWEST_RATE, _HIGHEST_RATE)
        is_masked = mismatch_pvalues(depths[:, suspects], rates, seen[suspects]) < _MASKED_BELOW
        if not is_masked.any():
            break
        is_background[suspects[is_masked]] = False
        bases, suspects = bases - depths[:, suspects[is_masked]].sum(axis=1), suspects[~is_masked]
    return rates


@dataclass
class Pileup:
    """The libraries added up, with a column for each place of the regions."""

    regions: Regions
    depth: Counts
    mismatches: Counts
    moments: NDArray[np.float32]
    # Of primary records alone, so that a read counts once in its family, and of the highest class of quality.
    # The rows of `others` are mismatching bases.
    primary_depth: Counts
    others: Counts
    primary_errors: float = 0  # expected, at all places together

    @classmethod
    def empty(cls, starts: Longs, stops: Longs) -> "Pileup":
        regions = Regions.of(starts, stops)
        size = len(regions.reference)
        depth, mismatches, primary_depth = np.zeros((3, size), np.int32)
        return cls(
            regions, depth, mismatches, np.zeros((3, size), np.float32), primary_depth, np.zeros((4, size), np.int32)
        )

    def add(self, depths: Counts, primary_depth: Counts, mismatches: Longs) -> Floats:
        """One library, with a row of `depths` for each class of quality. Returns its error rates."""
        places, bases = mismatches >> PLACE_SHIFT, mismatches & BASE
        rates = estimate_error_rates(depths, places, mismatches >> CLASS_SHIFT & 3)
        for depth, moments in zip(depths, _moments(rates).T.astype(np.float32), strict=True):
            self.depth += depth
            for total, moment in zip(self.moments, moments, strict=True):
                total += depth.astype(np.float32) * moment
        self.primary_depth += primary_depth
        self.primary_errors += float(rates[-1] * primary_depth.sum())
        np.add.at(self.mismatches, places, np.int32(1))
        is_allele = (mismatches & PRIMARY != 0) & (bases < UNKNOWN)
        np.add.at(self.others.reshape(-1), (bases * len(self.depth) + places)[is_allele], np.int32(1))
        return rates

    def consistent(self, thresholds: Thresholds) -> tuple[Longs, Floats]:
        """Their places and p-values."""
        places = np.flatnonzero((self.depth >= thresholds.depth) & (self.mismatches >= thresholds.mismatches))
        pvalues = _tail(self.mismatches[places], *self.moments[:, places].astype(np.float64))
        return places[pvalues <= thresholds.pvalue], pvalues[pvalues <= thresholds.pvalue]

    @property
    def error_rate(self) -> float:
        return self.primary_errors / max(int(self.primary_depth.sum()), 1)


def _moments(rates: Floats) -> Floats:
    """What a base adds to the expected errors, to the log chance of none, and to the odds of exactly one."""
    return np.stack([rates, np.log1p(-rates), rates / (1 - rates)])


def _tail(mismatches: NDArray[np.integer], expected: Floats, log_none: Floats, odds: Floats) -> Floats:
    """Exact up to two mismatches, and Poisson beyond, which Le Cam's bound allows."""
    exact = -np.expm1(log_none + np.log1p(odds) * (mismatches == 2))
    return np.where(mismatches > 2, special.gammainc(mismatches, expected), np.where(mismatches > 0, exact, 1.0))
