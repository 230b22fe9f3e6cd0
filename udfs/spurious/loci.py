"""The loci that attract fragments, and which of them each fragment is placed in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..columns import ragged_indices
from ..experiment import Mask
from ..jit import helper, kernel

Longs = NDArray[np.int64]

# The columns of a placement. SENSE is the RNA's strand, or 0. PENALTY is in half mismatches, and about 0 when perfect.
FIRST_BLOCK, SENSE, PENALTY, BASES, SPLICED = range(5)
# The columns of an aligned block. OFFSET is its leftmost base's in the read as sequenced, and goes on by STEP.
START, STOP, OFFSET, STEP = range(4)
SECOND_MATE = 1 << 32  # is added to the offsets of read 2

LEAST_INSIDE = 0.9
CLUSTER_GAP, CLUSTER_FRAGMENTS = 50, 5
_LONGEST_INSERT = 500
_BIN_SHIFT = 11


class Fragments(NamedTuple):
    read_ids: Longs
    first_placement: Longs  # of each fragment, and then their number
    placements: Longs  # with a last row that only ends the blocks
    blocks: Longs


class Loci(NamedTuple):
    """Each is a union of exons. Genes come first, then the clusters of reads that lie in no gene."""

    genes: int
    strands: Longs
    first_exon: Longs
    starts: Longs
    stops: Longs
    owners: Longs
    spliced_starts: Longs  # of each exon, and then the length of the spliced axis
    first_in_bin: Longs
    binned: Longs  # the exons that touch each bin of the genome

    @property
    def edges(self) -> Longs:
        """Where each locus starts on the spliced axis, and where the last one ends."""
        return self.spliced_starts[self.first_exon]


class Hits(NamedTuple):
    """A fragment's best placement in each locus that holds it."""

    first: Longs  # of each fragment, and then their number
    loci: Longs
    placements: Longs
    is_held: Mask  # for each placement: whether it lies in any locus


class Clusters(NamedTuple):
    starts: Longs
    stops: Longs
    fragments: Longs


def merge_ranges(starts: Longs, stops: Longs, gap: int = 0) -> tuple[Longs, Longs]:
    """The union, in order. Ranges that are at most `gap` apart become one."""
    starts, stops = np.sort(starts), np.sort(stops)
    apart = np.ones(len(starts) + 1, np.bool_)
    apart[1:-1] = starts[1:] > stops[:-1] + gap
    return starts[apart[:-1]], stops[apart[1:]]


def make_loci(owners: Longs, starts: Longs, stops: Longs, strands: Longs, genes: int, genome_length: int) -> Loci:
    """From exons in any order, which may overlap. `strands` has one value for each locus."""
    stride = genome_length + 1
    starts, stops = merge_ranges(owners * stride + starts, owners * stride + stops)
    owners, starts, stops = starts // stride, starts % stride, stops % stride
    spans = ((stops - 1) >> _BIN_SHIFT) - (starts >> _BIN_SHIFT) + 1
    bins = ragged_indices(starts >> _BIN_SHIFT, spans)
    return Loci(
        genes=genes,
        strands=strands,
        first_exon=np.searchsorted(owners, np.arange(len(strands) + 1)),
        starts=starts,
        stops=stops,
        owners=owners,
        spliced_starts=np.r_[0, np.cumsum(stops - starts)],
        first_in_bin=np.r_[0, np.cumsum(np.bincount(bins, minlength=(genome_length >> _BIN_SHIFT) + 1))],
        binned=np.repeat(np.arange(len(starts)), spans)[np.argsort(bins, kind="stable")],
    )


def with_clusters(loci: Loci, starts: Longs, stops: Longs, genome_length: int) -> Loci:
    """The genes of `loci`, and these clusters as loci of one exon and no strand."""
    own = slice(loci.first_exon[loci.genes])
    return make_loci(
        np.r_[loci.owners[own], loci.genes + np.arange(len(starts))],
        np.r_[loci.starts[own], starts],
        np.r_[loci.stops[own], stops],
        np.r_[loci.strands[: loci.genes], np.zeros(len(starts), np.int64)],
        loci.genes,
        genome_length,
    )


def locate(fragments: Fragments, loci: Loci) -> Hits:
    room = 2 * len(fragments.placements)
    while True:
        hits = Hits(
            np.empty(len(fragments.first_placement), np.int64),
            np.empty(room, np.int64),
            np.empty(room, np.int64),
            np.empty(len(fragments.placements) - 1, np.bool_),
        )
        if (count := _locate(fragments, loci, hits)) >= 0:
            return hits._replace(loci=hits.loci[:count], placements=hits.placements[:count])
        room *= 4


def leftovers(fragments: Fragments, hits: Hits) -> Clusters:
    """The placements that no locus holds: a short pair with its insert, anything else block by block."""
    return Clusters(*_leftovers(fragments, hits.is_held))


def merge_clusters(parts: list[Clusters]) -> Clusters:
    starts, stops, fragments = (np.concatenate(column) for column in zip(*parts, strict=True))
    first, last = merge_ranges(starts, stops, CLUSTER_GAP)
    # Most count once, and those are found much faster in order.
    counts = np.diff(np.r_[np.searchsorted(np.sort(starts[fragments == 1]), first), np.count_nonzero(fragments == 1)])
    np.add.at(counts, np.searchsorted(first, starts[fragments > 1], "right") - 1, fragments[fragments > 1])
    return Clusters(first, last, counts)


@helper
def first_above(values: Longs, low: int, high: int, position: int) -> int:
    """The first index from `low` whose value is above `position`, or `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] > position:
            high = middle
        else:
            low = middle + 1
    return low


@helper
def are_apart(fragments: Fragments, one: int, other: int) -> bool:
    """Whether two placements have no base of the genome in common, and so are not two splicings of one."""
    placements, blocks = fragments.placements, fragments.blocks
    for own in range(placements[one, FIRST_BLOCK], placements[one + 1, FIRST_BLOCK]):
        for their in range(placements[other, FIRST_BLOCK], placements[other + 1, FIRST_BLOCK]):
            if blocks[own, START] < blocks[their, STOP] and blocks[their, START] < blocks[own, STOP]:
                return False
    return True


@kernel
def _locate(fragments: Fragments, loci: Loci, hits: Hits) -> int:
    """Returns the number of hits, or -1 if there is no room for them."""
    placements, blocks, size = fragments.placements, fragments.blocks, len(loci.strands)
    inside, touched, last_hit = np.zeros(size, np.int64), np.empty(size, np.int64), np.full(size, -1)
    count = 0
    for fragment in range(len(fragments.read_ids)):
        hits.first[fragment] = count
        for placement in range(fragments.first_placement[fragment], fragments.first_placement[fragment + 1]):
            found = 0
            for block in range(placements[placement, FIRST_BLOCK], placements[placement + 1, FIRST_BLOCK]):
                start, stop = blocks[block, START], blocks[block, STOP]
                for bin_ in range(start >> _BIN_SHIFT, ((stop - 1) >> _BIN_SHIFT) + 1):
                    for entry in range(loci.first_in_bin[bin_], loci.first_in_bin[bin_ + 1]):
                        exon = loci.binned[entry]
                        low, high = max(start, loci.starts[exon]), min(stop, loci.stops[exon])
                        if low < high and low >> _BIN_SHIFT == bin_:
                            locus = loci.owners[exon]
                            if inside[locus] == 0:
                                touched[found] = locus
                                found += 1
                            inside[locus] += high - low
            holders, in_gene = 0, False
            for index in range(found):
                locus = touched[index]
                enough = inside[locus] >= LEAST_INSIDE * placements[placement, BASES]
                inside[locus] = 0
                if enough and loci.strands[locus] * placements[placement, SENSE] >= 0:
                    touched[holders] = locus
                    holders += 1
                    in_gene |= locus < loci.genes
            hits.is_held[placement] = holders > 0
            if count + holders > len(hits.loci):
                return -1
            for index in range(holders):
                locus = touched[index]
                if in_gene and locus >= loci.genes:
                    continue
                if last_hit[locus] < hits.first[fragment]:
                    hits.loci[count], hits.placements[count], last_hit[locus] = locus, placement, count
                    count += 1
                elif placements[placement, PENALTY] < placements[hits.placements[last_hit[locus]], PENALTY]:
                    hits.placements[last_hit[locus]] = placement
    hits.first[len(fragments.read_ids)] = count
    return count


@kernel
def _leftovers(fragments: Fragments, is_held: Mask) -> tuple[Longs, Longs, Longs]:
    placements, blocks = fragments.placements, fragments.blocks
    found, count = np.empty((3, len(blocks)), np.int64), 0
    for placement in range(len(is_held)):
        if is_held[placement]:
            continue
        first, last = placements[placement, FIRST_BLOCK], placements[placement + 1, FIRST_BLOCK]
        low, high = blocks[first, START], blocks[first, STOP]
        for block in range(first, last):
            low, high = min(low, blocks[block, START]), max(high, blocks[block, STOP])
        is_whole = high - low <= placements[placement, BASES] + _LONGEST_INSERT and not placements[placement, SPLICED]
        for block in range(first, first + 1 if is_whole else last):
            found[0, count] = low if is_whole else blocks[block, START]
            found[1, count] = high if is_whole else blocks[block, STOP]
            found[2, count] = block == first
            count += 1
    return found[0, :count].copy(), found[1, :count].copy(), found[2, :count].copy()
