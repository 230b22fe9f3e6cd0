"""The annotation as disjoint segments, each with the features that cover it.

A feature is a gene's exons on one strand. The chromosomes lie end to end on one line, each up to its last exon.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.errors import RnaduckError
from rnaduck.reads.rows import Ints, Longs
from rnaduck.udfs.columns import dictionary_codes, ragged_indices, to_numpy
from rnaduck.udfs.jit import helper

STRANDS = "+-."
STRAND_BITS = 2  # a feature is its gene's key, followed by the place of its strand in STRANDS

LINE_BITS = 38
LINE = (1 << LINE_BITS) - 1
_MOST_GENES = 1 << (63 - LINE_BITS - STRAND_BITS)
_BIN_COUNT_BITS = 21


class Segments(NamedTuple):
    """What kernels see of the index, for the contigs of one file."""

    contig_edges: Longs  # for each contig, where it starts and stops on the line; both 0 if it has no exons
    bin_bits: int
    bins: Ints  # the segment in which each bin starts
    edges: Longs  # where each segment starts on the line, and where the last one ends
    first_feature: Ints  # where each segment's entries start in `features`
    features: Ints


@dataclass(frozen=True)
class ExonIndex:
    chroms: list[str]
    chrom_edges: Longs
    gene_count: int
    segments: Segments

    def for_contigs(self, chroms: Sequence[str | None]) -> Segments:
        """The index for a file whose contigs are these chromosomes of the annotation."""
        edges = self.chrom_edges.tolist()
        spans: dict[str | None, list[int]] = {chrom: edges[at : at + 2] for at, chrom in enumerate(self.chroms)}
        contig_edges = np.array([spans.get(chrom, [0, 0]) for chrom in chroms], np.int64).ravel()
        return self.segments._replace(contig_edges=contig_edges)


def index_exons(exons: pa.Table, gene_count: int) -> ExonIndex:
    """`exons` has gene_key, chrom, start, stop and strand; its positions are 1-based and inclusive."""
    chrom, chroms = dictionary_codes(exons["chrom"])
    strand_code, strand_names = dictionary_codes(exons["strand"])
    strand = np.array([STRANDS.index(name) for name in strand_names], np.int64)[strand_code]
    stop = to_numpy(exons["stop"])
    extents = np.zeros(len(chroms), stop.dtype)
    np.maximum.at(extents, chrom, stop)
    chrom_edges = running_total(extents)
    line_end = int(chrom_edges[-1])
    if line_end >= LINE or gene_count > _MOST_GENES:
        raise RnaduckError(f"The annotation is past the limit of {_MOST_GENES:,} genes or {LINE:,} bases.")

    origin = (to_numpy(exons["gene_key"]).astype(np.int64) << STRAND_BITS | strand) << LINE_BITS | chrom_edges[chrom]
    feature, start, stop = unite(origin + to_numpy(exons["start"]) - 1, origin + stop)

    edges = np.sort(np.concatenate([[0, line_end + 1], start, stop]))
    edges = edges[np.diff(edges, prepend=-1) > 0]
    first = np.searchsorted(edges, start)
    spanned = np.searchsorted(edges, stop) - first
    entries = np.sort(ragged_indices(first, spanned) << 32 | np.repeat(np.arange(len(first)), spanned))
    interval = entries & 0xFFFFFFFF
    bin_bits = max(line_end.bit_length() - _BIN_COUNT_BITS, 6)
    bins_passed = np.bincount(-(-edges[1:-1] >> bin_bits), minlength=(line_end >> bin_bits) + 2)
    segments = Segments(
        contig_edges=np.zeros(0, np.int64),
        bin_bits=bin_bits,
        bins=np.cumsum(bins_passed, dtype=np.int32),
        edges=edges,
        first_feature=running_total(np.bincount(entries >> 32, minlength=len(edges))).astype(np.int32),
        features=feature[interval].astype(np.int32),
    )
    return ExonIndex(chroms, chrom_edges, gene_count, segments)


def running_total(lengths: np.typing.NDArray[np.integer]) -> Longs:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def unite(starts: Longs, stops: Longs) -> tuple[Longs, Longs, Longs]:
    """Each feature's exons, merged. With starts and stops sorted apart, a gap is a start past the stop before it."""
    starts.sort()
    stops.sort()
    after_gap = np.ones(len(starts), np.bool_)
    after_gap[1:] = starts[1:] > stops[:-1]
    starts, stops = starts[after_gap], stops[np.roll(after_gap, -1)]
    return starts >> LINE_BITS, starts & LINE, stops & LINE


@helper
def on_line(contig_edges: Longs, contig: int, start: int, stop: int) -> tuple[int, int]:
    """A stretch of a contig on the line. It is empty if it lies beyond the exons."""
    origin, end = contig_edges[2 * contig], contig_edges[2 * contig + 1]
    return origin + max(start, 0), min(origin + stop, end)


@helper
def segment_at(segments: Segments, position: int) -> int:
    low: int = segments.bins[position >> segments.bin_bits]
    high: int = segments.bins[(position >> segments.bin_bits) + 1]
    while low < high:
        middle = (low + high + 1) >> 1
        if segments.edges[middle] <= position:
            low = middle
        else:
            high = middle - 1
    return low
