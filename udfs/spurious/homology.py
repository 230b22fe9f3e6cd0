"""Links by sequence, for copies that the aligner never reported side by side: shared words, extended without gaps."""

import numpy as np

from ..jit import helper, kernel
from ..memory import Bytes, load_u8, mix
from .loci import Loci, Longs, first_above, merge_ranges
from .position_map import FROM, LENGTH, ORIENTATION, TO, doubled, pairs_of

# A base is its place in ACGT, so 3 - base is its complement.
UNKNOWN = 4

_WORD = 18
_SAMPLED = 8  # one word in so many is a seed
_POSITION_BITS = 30
MOST_BASES = 1 << _POSITION_BITS
# A word in more loci is a repeat. In fewer, each is compared with those that hold most fragments.
_MOST_COPIES, _PARTNERS = 100, 3
_MISMATCH, _DROP, _LEAST_SCORE = 4, 30, 30
_LEAST_IDENTITY = 0.88
_LEAST_BASES, _LEAST_SHARE = 100, 0.3


def similar_runs(loci: Loci, bases: Bytes, fragments: Longs, linked: Longs) -> Longs:
    """Runs of nearly the same sequence on the spliced axis, along which `bases` lies.

    They are kept for the pairs in `linked` (lower locus << 32 | higher), and where they make up much of a locus.
    """
    seeds = _seeds(bases, loci.edges)
    seeds.sort()
    pairs = _seed_pairs(seeds, loci.edges, fragments)
    diagonals = pairs[:, TO] - pairs[:, ORIENTATION] * pairs[:, FROM]
    order = np.argsort((2 * diagonals + (pairs[:, ORIENTATION] > 0) << _POSITION_BITS) + pairs[:, FROM])
    runs = _extend(bases, loci.edges, pairs.take(order, axis=0))
    runs = runs[_lie_apart(loci, runs)]
    keys, pair_of = np.unique(pairs_of(loci, runs), return_inverse=True)
    stride = len(bases) + 1
    starts, stops = merge_ranges(pair_of * stride + runs[:, FROM], pair_of * stride + runs[:, FROM] + runs[:, LENGTH])
    matched, lengths = np.bincount(starts // stride, stops - starts, len(keys)), np.diff(loci.edges)
    needed = np.maximum(_LEAST_BASES, _LEAST_SHARE * np.minimum(lengths[keys >> 32], lengths[keys & 0xFFFFFFFF]))
    return np.asarray(runs[((matched >= needed) | np.isin(keys, linked))[pair_of]])


def _lie_apart(loci: Loci, runs: Longs) -> np.typing.NDArray[np.bool_]:
    """Genes that overlap have the same sequence there, and are no copies."""
    middles = runs[:, FROM] + runs[:, LENGTH] // 2, runs[:, TO] + runs[:, LENGTH] // 2 * runs[:, ORIENTATION]
    exons = np.searchsorted(loci.spliced_starts, middles, "right") - 1
    own, their = loci.starts[exons] + middles - loci.spliced_starts[exons]
    return np.asarray(own != their)


@kernel
def _seeds(bases: Bytes, edges: Longs) -> Longs:
    """Each is a word's hash, its position, and whether the hash is of its reverse complement."""
    seeds, count = np.empty((len(bases) // (2 * _SAMPLED) + 1, 1), np.int64), 0
    for locus in range(len(edges) - 1):
        forward = backward = known = 0
        for at in range(edges[locus], edges[locus + 1]):
            base = load_u8(bases, at)
            known = known + 1 if base < UNKNOWN else 0
            forward = (forward << 2 | base & 3) & (4**_WORD - 1)
            backward = backward >> 2 | (3 - base & 3) << 2 * (_WORD - 1)
            digest = mix(min(forward, backward), 1)
            if known >= _WORD and digest & (_SAMPLED - 1) == 0:
                if count == len(seeds):
                    seeds = doubled(seeds)
                seeds[count, 0] = (digest >> _POSITION_BITS + 1 << _POSITION_BITS | at - _WORD + 1) << 1 | (
                    backward < forward
                )
                count += 1
    return seeds.reshape(-1)[:count]


@kernel
def _seed_pairs(seeds: Longs, edges: Longs, fragments: Longs) -> Longs:
    pairs, count, first = np.empty((64, 4), np.int64), 0, 0
    owners = np.empty(_MOST_COPIES, np.int64)
    for last in range(1, len(seeds) + 1):
        if last < len(seeds) and seeds[last] >> _POSITION_BITS + 1 == seeds[first] >> _POSITION_BITS + 1:
            continue
        size = last - first if 1 < last - first <= _MOST_COPIES else 0
        for copy in range(size):
            owners[copy] = first_above(edges, 0, len(edges), seeds[first + copy] >> 1 & MOST_BASES - 1) - 1
        for _ in range(min(_PARTNERS, size - 1)):
            top = -1
            for copy in range(size):
                if owners[copy] >= 0 and (top < 0 or fragments[owners[copy]] > fragments[owners[top]]):
                    top = copy
            partner, owners[top] = owners[top], -1
            for copy in range(size):
                if owners[copy] < 0 or owners[copy] == partner:
                    continue
                if count == len(pairs):
                    pairs = doubled(pairs)
                own, their = seeds[first + min(top, copy)], seeds[first + max(top, copy)]
                inverted = (own ^ their) & 1
                pairs[count, FROM] = own >> 1 & MOST_BASES - 1
                pairs[count, TO] = (their >> 1 & MOST_BASES - 1) + inverted * (_WORD - 1)
                pairs[count, LENGTH], pairs[count, ORIENTATION] = _WORD, 1 - 2 * inverted
                count += 1
        first = last
    return pairs[:count]


@helper
def _reach(bases: Bytes, start: int, image: int, step: int, turn: int, room: int) -> tuple[int, int]:
    """How far the best extension goes in one direction, and its score."""
    score = best = reach = 0
    for distance in range(room):
        own, their = np.int64(bases[start + distance * step]), np.int64(bases[image + distance * step * turn])
        score += 1 if own < UNKNOWN and own == (their if turn > 0 else 3 - their) else -_MISMATCH
        if score > best:
            best, reach = score, distance + 1
        elif score < best - _DROP:
            break
    return reach, best


@kernel
def _extend(bases: Bytes, edges: Longs, pairs: Longs) -> Longs:
    """The pairs come by diagonal and position, so that those within the last extension can be skipped."""
    runs, count = np.empty_like(pairs), 0
    last_diagonal = last_turn = reached = 0
    for pair in range(len(pairs)):
        start, image, turn = pairs[pair, FROM], pairs[pair, TO], pairs[pair, ORIENTATION]
        if turn == last_turn and image - turn * start == last_diagonal and start < reached:
            continue
        own, their = first_above(edges, 0, len(edges), start), first_above(edges, 0, len(edges), image)
        below, above = image - edges[their - 1], edges[their] - 1 - image
        ahead, behind = (above, below) if turn > 0 else (below, above)
        right, gained = _reach(bases, start, image, 1, turn, min(edges[own] - start, ahead + 1))
        left, score = _reach(bases, start - 1, image - turn, -1, turn, min(start - edges[own - 1], behind))
        last_diagonal, last_turn, reached = image - turn * start, turn, start + right
        if score + gained >= max(_LEAST_SCORE, (left + right) * (1 - (1 - _LEAST_IDENTITY) * (1 + _MISMATCH))):
            runs[count, FROM], runs[count, TO] = start - left, image - left * turn
            runs[count, LENGTH], runs[count, ORIENTATION] = left + right, turn
            count += 1
    return runs[:count]
