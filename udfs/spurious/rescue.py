"""Projects each fragment through the position maps to the loci where the aligner did not place it.

A fragment then becomes a list of claims, one for each locus that it may have come from.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..columns import ragged_indices
from ..jit import helper, kernel
from ..memory import Bytes, mix
from .loci import (
    BASES,
    FIRST_BLOCK,
    OFFSET,
    PENALTY,
    SECOND_MATE,
    SPLICED,
    START,
    STEP,
    STOP,
    Fragments,
    Hits,
    Loci,
    Longs,
    are_apart,
    first_above,
)
from .position_map import PositionMap

LEAST_MAPPED = 0.95

# A claim is a locus and these bits. A rescued one has the GAP and FLAWED of the placement that it was made from.
GAP = 3  # mismatches behind the fragment's best placement, up to this many
TIED = 4  # a placement elsewhere is as good or better
FLAWED = 8  # it has mismatches or clipped bases
JUNCTION = 16  # it crosses an intron; if rescued, one that its origin does not
RESCUED = 32
LOCUS_SHIFT = 6
MOST_LOCI = 1 << 31 - LOCUS_SHIFT

_LONGEST_DELETION = 30
_NOT_INSIDE = -1


class Tallies(NamedTuple):
    """What the pass adds up beside the claims."""

    shared: Longs  # for each edge
    rescued: Longs  # for each edge: from its source to its target
    penalties: Longs  # for each locus, over its best placements
    bases: Longs  # of the same
    covered: Bytes  # for each base of the spliced axis, in loci that have an edge


@dataclass(frozen=True)
class Claims:
    """Classes of fragments that have the same claims."""

    fragments: Longs
    first: Longs  # of each class, and then the number of claims
    words: NDArray[np.int32]

    @property
    def classes(self) -> Longs:
        return np.repeat(np.arange(len(self.fragments)), np.diff(self.first))

    @property
    def loci(self) -> Longs:
        return (self.words >> LOCUS_SHIFT).astype(np.int64)

    def has(self, bit: int) -> NDArray[np.bool_]:
        return np.asarray(self.words & bit != 0)


def pool(parts: list[Claims]) -> Claims:
    """One class for those of all parts that have the same claims."""
    if len(parts) == 1:
        return parts[0]
    hashes = np.concatenate([_hashes(part.first, part.words) for part in parts])
    _, first, classes = np.unique(hashes, return_index=True, return_inverse=True)
    sizes = np.concatenate([np.diff(part.first) for part in parts])
    words = np.concatenate([part.words for part in parts])[
        ragged_indices((np.cumsum(sizes) - sizes)[first], sizes[first])
    ]
    fragments = np.bincount(classes, np.concatenate([part.fragments for part in parts])).astype(np.int64)
    return Claims(fragments, np.r_[0, np.cumsum(sizes[first])], words)


@helper
def _hash(words: NDArray[np.int32], first: int, stop: int) -> int:
    """A sum, so that the claims' order does not matter."""
    total = 0
    for at in range(first, stop):
        total += mix(mix(1, int(np.int64(words[at]))), 1 << 40)
    return total


@kernel
def _hashes(first: Longs, words: NDArray[np.int32]) -> Longs:
    hashes = np.empty(len(first) - 1, np.int64)
    for row in range(len(hashes)):
        hashes[row] = _hash(words, first[row], first[row + 1])
    return hashes


@kernel
def covered_bases(covered: Bytes, starts: Longs, lengths: Longs) -> Longs:
    totals = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        totals[row] = covered[starts[row] : starts[row] + lengths[row]].sum()
    return totals


@helper
def project(fragments: Fragments, placement: int, links: PositionMap, edge: int) -> int:
    """JUNCTION or 0 if nearly all of a placement maps, each mate in order and one way round. Else negative."""
    placements, blocks, last_run = fragments.placements, fragments.blocks, links.first_run[edge + 1]
    mapped = turn = last_start = last_image = found = mate = 0
    low, high, low_image, high_image = 1 << 62, 0, 1 << 62, 0
    for block in range(placements[placement, FIRST_BLOCK], placements[placement + 1, FIRST_BLOCK]):
        if blocks[block, OFFSET] // SECOND_MATE != mate:
            mate, turn = blocks[block, OFFSET] // SECOND_MATE, 0
        run = first_above(links.stops, links.first_run[edge], last_run, blocks[block, START])
        while run < last_run and links.starts[run] < blocks[block, STOP]:
            start, stop = max(blocks[block, START], links.starts[run]), min(blocks[block, STOP], links.stops[run])
            image = links.images[run] + (start - links.starts[run]) * links.orientations[run]
            if turn:
                jump = (image - last_image) * turn
                if turn != links.orientations[run] or jump <= 0:
                    return _NOT_INSIDE
                if jump > _LONGEST_DELETION >= start - last_start:
                    found = JUNCTION
            turn = links.orientations[run]
            last_start, last_image = stop - 1, image + (stop - 1 - start) * turn
            low, high = min(low, start), max(high, last_start)
            low_image, high_image = min(low_image, image, last_image), max(high_image, image, last_image)
            mapped += stop - start
            run += 1
    if mapped <= LEAST_MAPPED * placements[placement, BASES]:
        return _NOT_INSIDE
    # The intron may also lie between the mates.
    is_longer = high_image - low_image > high - low + _LONGEST_DELETION and not placements[placement, SPLICED]
    return JUNCTION if is_longer else found


@helper
def _cover(fragments: Fragments, placement: int, loci: Loci, locus: int, covered: Bytes) -> None:
    blocks, last = fragments.blocks, loci.first_exon[locus + 1]
    for block in range(fragments.placements[placement, FIRST_BLOCK], fragments.placements[placement + 1, FIRST_BLOCK]):
        exon = first_above(loci.stops, loci.first_exon[locus], last, blocks[block, START])
        while exon < last and loci.starts[exon] < blocks[block, STOP]:
            low, high = max(blocks[block, START], loci.starts[exon]), min(blocks[block, STOP], loci.stops[exon])
            # Unsigned indices spare the test for negative ones, so that this becomes one fill.
            first = np.uint64(low + loci.spliced_starts[exon] - loci.starts[exon])
            for step in range(high - low):
                covered[first + np.uint64(step)] = 1
            exon += 1


@helper
def _preference(word: int) -> int:
    """Of two rescues to one locus, the lower is kept: from the better placement, or with the better excuse."""
    return 4 * (word & GAP) - (word & JUNCTION != 0) * 2 - (word & FLAWED != 0)


@kernel
def claim(
    fragments: Fragments,
    hits: Hits,
    loci: Loci,
    links: PositionMap,
    tallies: Tallies,
    first: int,
    words: NDArray[np.int32],
    hashes: Longs,
) -> tuple[int, int, int]:
    """Writes a row for each fragment that a locus holds: its size in bytes, then its claims.

    Starts at fragment `first` and stops when `words` may be full. Returns the next fragment, the rows and their words.
    """
    placements, size = fragments.placements, len(loci.strands)
    place = np.full(size, -1)  # of each locus's latest claim in `words`
    rows = filled = 0
    for fragment in range(first, len(fragments.read_ids)):
        low, high = hits.first[fragment], hits.first[fragment + 1]
        if low == high:
            continue
        if filled + size + 1 > len(words):
            return fragment, rows, filled
        rivals = range(fragments.first_placement[fragment], fragments.first_placement[fragment + 1])
        best, head = placements[hits.placements[low], PENALTY], filled
        for rival in rivals:
            best = min(best, placements[rival, PENALTY])
        for hit in range(low, high):
            locus, placement = hits.loci[hit], hits.placements[hit]
            penalty = placements[placement, PENALTY]
            word = locus << LOCUS_SHIFT | min((penalty - best) // 2, GAP)
            if word & GAP == 0:
                tallies.penalties[locus] += max(penalty, 0)
                tallies.bases[locus] += placements[placement, BASES]
            if links.first_edge[locus] < links.first_edge[locus + 1]:
                _cover(fragments, placement, loci, locus, tallies.covered)
                word |= FLAWED * (penalty > 1) | JUNCTION * placements[placement, SPLICED]
                for rival in rivals:
                    is_close = rival != placement and placements[rival, PENALTY] <= penalty + 1
                    if is_close and are_apart(fragments, placement, rival):
                        word |= TIED
                        break
            filled += 1
            words[filled], place[locus] = word, filled
        aligned = filled
        for hit in range(low, high):
            locus, placement = hits.loci[hit], hits.placements[hit]
            for edge in range(links.first_edge[locus], links.first_edge[locus + 1]):
                target = links.targets[edge]
                if head < place[target] <= aligned:
                    tallies.shared[edge] += hits.placements[low + place[target] - head - 1] != placement
                    continue
                junction = project(fragments, placement, links, edge)
                if junction >= 0:
                    tallies.rescued[edge] += 1
                    word = target << LOCUS_SHIFT | RESCUED | junction | words[place[locus]] & (GAP | FLAWED)
                    if place[target] <= head:
                        filled += 1
                        words[filled], place[target] = word, filled
                    elif _preference(word) < _preference(words[place[target]]):
                        words[place[target]] = word
        hashes[rows], words[head] = _hash(words, head + 1, filled + 1), 4 * (filled + 1 - head)
        rows, filled = rows + 1, filled + 1
    return len(fragments.read_ids), rows, filled


@kernel
def rescued_hits(fragments: Fragments, hits: Hits, links: PositionMap, locus: int) -> Longs:
    """The fragment, placement and edge of each rescue from or to one locus."""
    most = 0
    for hit in range(len(hits.loci)):
        most += links.first_edge[locus + 1] - links.first_edge[locus] if hits.loci[hit] == locus else 1
    found, count = np.empty((most, 3), np.int64), 0
    for fragment in range(len(fragments.read_ids)):
        for hit in range(hits.first[fragment], hits.first[fragment + 1]):
            source = hits.loci[hit]
            for edge in range(links.first_edge[source], links.first_edge[source + 1]):
                is_wanted = source == locus or links.targets[edge] == locus
                for other in range(hits.first[fragment], hits.first[fragment + 1]):
                    is_wanted &= hits.loci[other] != links.targets[edge]
                if is_wanted and project(fragments, hits.placements[hit], links, edge) >= 0:
                    found[count, 0], found[count, 1], found[count, 2] = fragment, hits.placements[hit], edge
                    count += 1
    return found[:count]


def rescued_blocks(fragments: Fragments, links: PositionMap, rescues: Longs) -> Longs:
    """The blocks at their destinations, as rows: read id, edge, offset, start, length, step, origin and turn."""
    first = fragments.placements[:, FIRST_BLOCK]
    sizes = first[rescues[:, 1] + 1] - first[rescues[:, 1]]
    blocks, rescues = fragments.blocks[ragged_indices(first[rescues[:, 1]], sizes)], np.repeat(rescues, sizes, axis=0)
    stride = max(links.stops.max(initial=0), blocks[:, STOP].max(initial=0)) + 1
    shifts, own = links.run_edges() * stride, rescues[:, 2] * stride
    low = np.searchsorted(shifts + links.stops, own + blocks[:, START], "right")
    sizes = np.searchsorted(shifts + links.starts, own + blocks[:, STOP]) - low
    runs, blocks, rescues = (
        ragged_indices(low, sizes),
        np.repeat(blocks, sizes, axis=0),
        np.repeat(rescues, sizes, axis=0),
    )
    starts, stops = np.maximum(blocks[:, START], links.starts[runs]), np.minimum(blocks[:, STOP], links.stops[runs])
    turns = links.orientations[runs]
    leftmost = np.where(turns > 0, starts, stops - 1)
    offsets = blocks[:, OFFSET] + (leftmost - blocks[:, START]) * blocks[:, STEP]
    images = links.images[runs] + (leftmost - links.starts[runs]) * turns
    return np.stack(
        [
            fragments.read_ids[rescues[:, 0]],
            rescues[:, 2],
            offsets,
            images,
            stops - starts,
            blocks[:, STEP] * turns,
            starts,
            turns,
        ]
    )
