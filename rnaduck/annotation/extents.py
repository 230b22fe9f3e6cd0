"""Where a gene or a transcript lies, and how long it is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rnaduck.annotation.arrays import indices, number_groups, pair
from rnaduck.annotation.features import NO_STRAND, Features
from rnaduck.annotation.strings import Codes, Longs


@dataclass(frozen=True)
class Extents:
    """For each group of features, the span on the first chromosome that it is found on.

    `length` is featureCounts' Length: the bases in the union of the features within each chromosome and strand, summed.
    """

    chrom: Codes
    start: Codes
    stop: Codes
    strand: NDArray[np.int8]
    length: Longs


def measure(features: Features, group: Codes, place: Codes) -> Extents:
    """`group` counts up from 0 by first mention. `place` tells chromosomes and strands apart."""
    piece, first = number_groups(group, place)
    starts, stops, lengths = _measure_pieces(features, piece)
    owner, chroms, strands = group[first], features.chrom[first], features.strand[first]

    leading = number_groups(owner)[1]
    chrom, start, stop, strand = chroms[leading], starts[leading], stops[leading], strands[leading]
    # A group has further pieces on that chromosome only if it lies on more than one strand.
    opposite = indices((chroms == chrom[owner]) & (strands != strand[owner]))
    np.minimum.at(start, owner[opposite], starts[opposite])
    np.maximum.at(stop, owner[opposite], stops[opposite])
    strand[owner[opposite]] = NO_STRAND
    return Extents(chrom, start, stop, strand, np.bincount(owner, lengths).astype(np.int64))


def _measure_pieces(features: Features, piece: Codes) -> tuple[Codes, Codes, Longs]:
    # Sorting starts and stops apart changes the intervals but not their union, and leaves none inside another.
    starts, stops = pair(piece, features.start), pair(piece, features.stop)
    starts.sort()
    stops.sort()
    heads = np.searchsorted(starts, np.arange(piece.max() + 1, dtype=np.int64) << 32)
    span = starts[heads].astype(np.int32), stops[np.roll(heads, -1) - 1].astype(np.int32)
    # Each interval adds the bases after its own start, or after the stop before it.
    starts -= 1
    np.maximum(starts[1:], stops[:-1], out=starts[1:])
    stops -= starts
    return *span, np.add.reduceat(stops, heads)
