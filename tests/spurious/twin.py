"""The sharing graph, its maps, rescue and pileups, one base at a time from the records of a BAM file."""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

import pysam


class Placement(NamedTuple):
    bases: dict  # (mate, offset in the read as sequenced): (chrom, position from 1)
    reverse: dict  # of each mate
    edits: int


def read_placements(path):
    """Each read's, which are told apart by HI."""
    reads = defaultdict(dict)
    with pysam.AlignmentFile(path) as file:
        for record in file:
            mate, key = 1 + record.is_read2, record.get_tag("HI")
            old = reads[record.query_name].get(key, Placement({}, {}, 0))
            hard = record.cigartuples[0][1] * (record.cigartuples[0][0] == pysam.CHARD_CLIP)
            for index, position in record.get_aligned_pairs(matches_only=True):
                offset = record.infer_read_length() - 1 - index - hard if record.is_reverse else index + hard
                old.bases[mate, offset] = record.reference_name, position + 1
            old.reverse[mate] = record.is_reverse
            reads[record.query_name][key] = old._replace(edits=old.edits + record.get_tag("NM"))
    return {name: list(placements.values()) for name, placements in reads.items()}


def attract(reads, genes):
    """For each read, its best placement in each gene. A gene is a set of positions."""

    def holds(positions, placement):
        return sum(place in positions for place in placement.bases.values()) >= 0.9 * len(placement.bases)

    held = {}
    for name, placements in reads.items():
        inside = {gene: [one for one in placements if holds(positions, one)] for gene, positions in genes.items()}
        held[name] = {gene: min(own, key=lambda one: one.edits) for gene, own in inside.items() if own}
    return held


def position_maps(held, genes):
    """For each edge and direction, each position's image and orientation."""
    votes = defaultdict(lambda: defaultdict(Counter))
    for hits in held.values():
        for (a, one), (b, other) in itertools.permutations(hits.items(), 2):
            if set(one.bases.values()) & set(other.bases.values()):
                continue
            for base in one.bases.keys() & other.bases.keys():
                if one.bases[base] in genes[a] and other.bases[base] in genes[b]:
                    turn = 1 if one.reverse[base[0]] == other.reverse[base[0]] else -1
                    votes[a, b][one.bases[base]][other.bases[base], turn] += 1
    return {
        (a, b): _filled(
            {i: min(cast, key=lambda vote: (-cast[vote], vote)) for i, cast in own.items()}, genes[a], genes[b]
        )
        for (a, b), own in votes.items()
    }


def _filled(images, source, target):
    source, target = sorted(source), sorted(target)
    for left, right in itertools.pairwise(sorted(images)):
        (first, turn), (last, other_turn) = images[left], images[right]
        between = source[source.index(left) : source.index(right)]
        if turn == other_turn and (target.index(last) - target.index(first)) * turn == len(between):
            images |= {place: (target[target.index(first) + step * turn], turn) for step, place in enumerate(between)}
    return images


def rescue(placement, images):
    """The placement's bases at the other locus, or None."""
    moved = {base: images[place] for base, place in placement.bases.items() if place in images}
    for mate in placement.reverse:
        own = [moved[base] for base in sorted(moved, key=placement.bases.get) if base[0] == mate]
        for (left, turn), (right, other_turn) in itertools.pairwise(own):
            if turn != other_turn or (right[1] - left[1]) * turn <= 0:
                return None
    return {base: image for base, (image, _) in moved.items()} if len(moved) > 0.95 * len(placement.bases) else None


def pile_up(path):
    """The depth and the mismatches at each position. Where proper mates overlap, the right one counts."""
    depth, wrong = Counter(), Counter()
    with pysam.AlignmentFile(path) as file:
        for record in file:
            if record.is_unmapped:
                continue
            pairs = record.get_aligned_pairs(matches_only=True, with_seq=True)
            if sum(reference.islower() and record.query_sequence[index] != "N" for index, _, reference in pairs) > 10:
                continue
            own, mate = (record.reference_start, record.is_read2), (record.next_reference_start, record.is_read1)
            for index, position, reference in pairs:
                if record.query_sequence[index] != "N" and not (
                    record.is_proper_pair and own < mate and position >= mate[0]
                ):
                    depth[record.reference_name, position + 1] += 1
                    wrong[record.reference_name, position + 1] += reference.islower()
    return depth, wrong


def pvalue(rates, mismatches):
    """With one rate for each base."""
    none = math.prod(1 - rate for rate in rates)
    if mismatches < 3:
        return [1, 1 - none, 1 - none - none * sum(rate / (1 - rate) for rate in rates)][mismatches]
    mean = sum(rates)
    return sum(math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(mismatches, mismatches + 200))
