"""Which base of one locus is which base of another: shared fragments vote, and the majority wins."""

from typing import NamedTuple

import numpy as np

from ..columns import ragged_indices
from ..jit import helper, kernel
from .loci import FIRST_BLOCK, OFFSET, START, STEP, STOP, Fragments, Hits, Loci, Longs, are_apart, first_above

MOST_PLACEMENTS = 20

# The columns of a run: base FROM + i is base TO + i x ORIENTATION, for i below LENGTH.
FROM, TO, LENGTH, ORIENTATION = range(4)


class PositionMap(NamedTuple):
    """The edges of the sharing graph, each in both directions and in order, with their runs on the genome's axis."""

    first_edge: Longs  # of each locus
    sources: Longs
    targets: Longs
    first_run: Longs  # of each edge
    starts: Longs
    stops: Longs
    images: Longs  # of each run's first base
    orientations: Longs
    spliced_starts: Longs

    def reverse(self) -> Longs:
        """For each edge, the one that goes the other way."""
        return np.lexsort((self.sources, self.targets))

    def run_edges(self) -> Longs:
        return np.repeat(np.arange(len(self.sources)), np.diff(self.first_run))


class Ballot:
    """Gathers the votes of the first `most` fragments that each pair of loci shares. More would change little."""

    def __init__(self, loci: Loci, most: int) -> None:
        self._loci, self._most = loci, most
        self._pairs, self._voters = np.empty(0, np.int64), np.empty(0, np.int64)
        self.votes = [np.empty((0, 4), np.int64)]

    def add(self, fragments: Fragments, hits: Hits) -> None:
        sharing = _sharing(fragments, hits)
        keys = hits.loci[sharing[:, 0]] << 32 | hits.loci[sharing[:, 1]]
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        pairs = np.union1d(self._pairs, keys)
        before, edges = np.zeros(len(pairs), np.int64), np.r_[np.searchsorted(keys, pairs), len(keys)]
        before[np.searchsorted(pairs, self._pairs)] = self._voters
        admitted = np.minimum(np.diff(edges), self._most - before)
        self._pairs, self._voters = pairs, before + admitted
        voters = sharing[order[ragged_indices(edges[:-1], admitted)]]
        self.votes.append(_votes(fragments, hits, self._loci, voters))


def loci_of(loci: Loci, runs: Longs, column: int) -> Longs:
    """The locus that this end of each run on the spliced axis lies in."""
    return _owners(loci.edges, runs, column)


def pairs_of(loci: Loci, runs: Longs) -> Longs:
    """One number for each run's two loci."""
    return loci_of(loci, runs, FROM) << 32 | loci_of(loci, runs, TO)


def majority(loci: Loci, votes: Longs) -> Longs:
    """Runs from runs, on the spliced axis: by source, target and position, and in both directions.

    Each vote must lead from the lower locus to the higher.
    """
    keys = pairs_of(loci, votes)
    order = np.argsort(keys)
    edges = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-2))
    runs = np.concatenate([_majority(votes, order, edges, backwards) for backwards in (False, True)])
    return runs[np.argsort(pairs_of(loci, runs), kind="stable")]


def fill_holes(loci: Loci, runs: Longs) -> Longs:
    """Joins neighbours on one diagonal. What lies between them differs too much for a fragment to be shared."""
    diagonals = runs[:, TO] - runs[:, ORIENTATION] * runs[:, FROM]
    lines = np.stack([pairs_of(loci, runs), runs[:, ORIENTATION], diagonals])
    apart = np.ones(len(runs) + 1, np.bool_)
    apart[1:-1] = np.diff(lines).any(axis=0)
    joined, last = runs[apart[:-1]], runs[apart[1:]]
    joined[:, LENGTH] = last[:, FROM] + last[:, LENGTH] - joined[:, FROM]
    return joined


def on_genome(loci: Loci, runs: Longs) -> PositionMap:
    """Cuts the runs of `majority` wherever either side has an intron."""
    owners, spliced, starts, images, lengths = _cut(loci, runs).T.copy()
    keys = pairs_of(loci, runs)[owners]
    keys, first_run = np.unique(keys, return_index=True)
    first_edge = np.searchsorted(keys >> 32, np.arange(len(loci.strands) + 1))
    edges = first_edge, keys >> 32, keys & 0xFFFFFFFF, np.r_[first_run, len(owners)]
    return PositionMap(*edges, starts, starts + lengths, images, runs[owners, ORIENTATION], spliced)


@kernel
def doubled(rows: Longs) -> Longs:
    larger = np.empty((2 * len(rows), rows.shape[1]), np.int64)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            larger[row, column] = rows[row, column]
    return larger


@kernel
def _owners(edges: Longs, runs: Longs, column: int) -> Longs:
    owners, owner = np.empty(len(runs), np.int64), 0
    for run in range(len(runs)):
        # Most follow one of the same locus.
        if not edges[owner] <= runs[run, column] < edges[owner + 1]:
            owner = first_above(edges, 0, len(edges), runs[run, column]) - 1
        owners[run] = owner
    return owners


@kernel
def _sharing(fragments: Fragments, hits: Hits) -> Longs:
    """Each pair of a fragment's hits that are different placements, the lower locus first."""
    sizes = 0
    for fragment in range(len(fragments.read_ids)):
        if fragments.first_placement[fragment + 1] - fragments.first_placement[fragment] <= MOST_PLACEMENTS:
            sizes += (hits.first[fragment + 1] - hits.first[fragment]) ** 2 // 2
    pairs, count = np.empty((sizes, 2), np.int64), 0
    for fragment in range(len(fragments.read_ids)):
        if fragments.first_placement[fragment + 1] - fragments.first_placement[fragment] > MOST_PLACEMENTS:
            continue
        for one in range(hits.first[fragment], hits.first[fragment + 1]):
            for other in range(hits.first[fragment], hits.first[fragment + 1]):
                is_lower = hits.loci[one] < hits.loci[other]
                if is_lower and are_apart(fragments, hits.placements[one], hits.placements[other]):
                    pairs[count, 0], pairs[count, 1] = one, other
                    count += 1
    return pairs[:count]


@kernel
def _pieces(fragments: Fragments, loci: Loci, placement: int, locus: int, pieces: Longs) -> int:
    """A placement's blocks within a locus, on the spliced axis. Returns their number, even if they lack room."""
    blocks, count, last = fragments.blocks, 0, loci.first_exon[locus + 1]
    for block in range(fragments.placements[placement, FIRST_BLOCK], fragments.placements[placement + 1, FIRST_BLOCK]):
        start, stop = blocks[block, START], blocks[block, STOP]
        exon = first_above(loci.stops, loci.first_exon[locus], last, start)
        while exon < last and loci.starts[exon] < stop:
            low, shift = max(start, loci.starts[exon]), loci.spliced_starts[exon] - loci.starts[exon]
            if count < len(pieces):
                pieces[count, START], pieces[count, STOP] = low + shift, min(stop, loci.stops[exon]) + shift
                pieces[count, OFFSET] = blocks[block, OFFSET] + (low - start) * blocks[block, STEP]
                pieces[count, STEP] = blocks[block, STEP]
            count += 1
            exon += 1
    return count


@helper
def _read_range(pieces: Longs, piece: int) -> tuple[int, int]:
    first = pieces[piece, OFFSET]
    last = first + (pieces[piece, STOP] - pieces[piece, START] - 1) * pieces[piece, STEP]
    return min(first, last), max(first, last)


@helper
def _position(pieces: Longs, piece: int, offset: int) -> int:
    position: int = pieces[piece, START] + (offset - pieces[piece, OFFSET]) * pieces[piece, STEP]
    return position


@kernel
def _votes(fragments: Fragments, hits: Hits, loci: Loci, voters: Longs) -> Longs:
    """The two placements' blocks, intersected in the read's own coordinates."""
    votes, own, their = (
        np.empty((4 * len(voters) + 1, 4), np.int64),
        np.empty((8, 4), np.int64),
        np.empty((8, 4), np.int64),
    )
    count = voter = 0
    while voter < len(voters):
        one, other = voters[voter, 0], voters[voter, 1]
        own_count = _pieces(fragments, loci, hits.placements[one], hits.loci[one], own)
        their_count = _pieces(fragments, loci, hits.placements[other], hits.loci[other], their)
        if max(own_count, their_count) > len(own) or count + own_count + their_count > len(votes):
            if max(own_count, their_count) > len(own):
                own, their = doubled(own), doubled(their)
            else:
                votes = doubled(votes)
            continue
        for piece in range(own_count):
            own_low, own_high = _read_range(own, piece)
            for match in range(their_count):
                their_low, their_high = _read_range(their, match)
                low, high = max(own_low, their_low), min(own_high, their_high)
                if low <= high:
                    leftmost = low if own[piece, STEP] > 0 else high
                    votes[count, FROM] = _position(own, piece, leftmost)
                    votes[count, TO] = _position(their, match, leftmost)
                    votes[count, LENGTH] = high - low + 1
                    votes[count, ORIENTATION] = own[piece, STEP] * their[match, STEP]
                    count += 1
        voter += 1
    return votes[:count].copy()


@kernel
def _majority(votes: Longs, by_pair: Longs, edges: Longs, backwards: bool) -> Longs:
    runs, count = np.empty((64, 4), np.int64), 0
    for edge in range(len(edges) - 1):
        own = np.empty((edges[edge + 1] - edges[edge], 4), np.int64)
        for vote in range(len(own)):
            start, image, length, turn = votes[by_pair[edges[edge] + vote]]
            if backwards:
                start, image = (image, start) if turn > 0 else (image - length + 1, start + length - 1)
            own[vote, FROM], own[vote, TO], own[vote, LENGTH], own[vote, ORIENTATION] = start, image, length, turn
        lines, low, high = np.empty(len(own), np.int64), own[0, FROM], 0
        for vote in range(len(own)):
            lines[vote] = 2 * (own[vote, TO] - own[vote, ORIENTATION] * own[vote, FROM]) + (own[vote, ORIENTATION] > 0)
            low, high = min(low, own[vote, FROM]), max(high, own[vote, FROM] + own[vote, LENGTH])
        changes, most, images, turns = np.zeros((4, high - low + 1), np.int64)
        order, first, last = np.argsort(lines), high - low, 0
        for rank in range(len(own)):
            vote = order[rank]
            start, stop = own[vote, FROM] - low, own[vote, FROM] + own[vote, LENGTH] - low
            changes[start] += 1
            changes[stop] -= 1
            first, last = min(first, start), max(last, stop)
            if rank + 1 < len(own) and lines[order[rank + 1]] == lines[vote]:
                continue
            depth, turn = 0, own[vote, ORIENTATION]
            for at in range(first, last + 1):
                depth, changes[at], image = depth + changes[at], 0, own[vote, TO] + (at - start) * turn
                if depth > most[at] or (depth == most[at] > 0 and image < images[at]):
                    most[at], images[at], turns[at] = depth, image, turn
            first, last = high - low, 0
        for at in range(high - low):
            if not most[at]:
                continue
            if at and turns[at - 1] == turns[at] and images[at] == images[at - 1] + turns[at]:
                runs[count - 1, LENGTH] += 1
                continue
            if count == len(runs):
                runs = doubled(runs)
            runs[count, FROM], runs[count, TO] = low + at, images[at]
            runs[count, LENGTH], runs[count, ORIENTATION] = 1, turns[at]
            count += 1
    return runs[:count]


@kernel
def _cut(loci: Loci, runs: Longs) -> Longs:
    """For each piece: its run, its start on both axes, its image on the genome's, and its length."""
    pieces, count, edges = np.empty((len(runs) + 1, 5), np.int64), 0, loci.spliced_starts
    for run in range(len(runs)):
        start, image, left, turn = runs[run, FROM], runs[run, TO], runs[run, LENGTH], runs[run, ORIENTATION]
        while left:
            own, their = first_above(edges, 0, len(edges), start) - 1, first_above(edges, 0, len(edges), image) - 1
            length = min(
                left, edges[own + 1] - start, edges[their + 1] - image if turn > 0 else image - edges[their] + 1
            )
            if count == len(pieces):
                pieces = doubled(pieces)
            pieces[count, 0], pieces[count, 1], pieces[count, 2] = run, start, loci.starts[own] + start - edges[own]
            pieces[count, 3], pieces[count, 4] = loci.starts[their] + image - edges[their], length
            start, image, left, count = start + length, image + length * turn, left - length, count + 1
    return pieces[:count]
