"""Gene families: the 3' end of a parent's transcript, copied with substitutions over other loci of the genome."""

import bisect
import dataclasses
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rnaduck.simulator.chains import Chains
from rnaduck.simulator.expression import Expression
from rnaduck.simulator.genome import Floats, Genome, Integers, Mask
from rnaduck.simulator.layout import Layout
from rnaduck.simulator.settings import Settings

_ROLES = {"paralog": 0.35, "pseudogene": 0.45, "unannotated": 0.2}
_MOST_COPIES = 9
# Only some fragments of a family fit two members, so families must hold more than the multi-mapped share.
_HEADROOM = 2.0
_MARGIN = 300


class Member(NamedTuple):
    family: int
    role: str
    gene: int
    """-1 for an unannotated copy."""
    chain: int
    identity: float


@dataclass(frozen=True)
class Families:
    members: list[Member]
    """Family by family, each led by its parent."""
    chains: Chains
    """The transcripts, then the unannotated copies."""
    free_gaps: Mask


class _Pool:
    """Loci that no family has taken yet, by length."""

    def __init__(self, eligible: Mask, lengths: Integers) -> None:
        self.free = sorted(zip(lengths[eligible].tolist(), np.flatnonzero(eligible).tolist(), strict=True))

    def take(self, length: int) -> int:
        """The shortest that holds `length` bases, or else the longest."""
        return self.free.pop(min(bisect.bisect_left(self.free, (length, 0)), len(self.free) - 1))[1]

    def discard(self, length: int, locus: int) -> bool:
        index = bisect.bisect_left(self.free, (length, locus))
        found = self.free[index : index + 1] == [(length, locus)]
        if found:
            del self.free[index]
        return found


def choose_families(layout: Layout, shares: Floats, multimapped: float, settings: Settings) -> Families:
    """Add as many families as were asked for, or else until they hold enough of the expression."""
    random = settings.random("families")
    lengths = layout.transcripts.lengths[layout.longest]
    room = layout.gap_ends - layout.gap_starts - 2 * _MARGIN
    functional = layout.alone & ~layout.pseudogene & (lengths >= settings.read_length)
    pools = {
        "paralog": _Pool(functional & (layout.coding | (shares > 0)), lengths),
        "pseudogene": _Pool(layout.alone & layout.pseudogene, lengths),
        "unannotated": _Pool((layout.gap_genes < 0) & (room >= settings.read_length), room),
    }
    members: list[Member] = []
    gaps: list[int] = []
    gap_lengths: list[int] = []
    held, family = 0.0, 0
    # Highly expressed genes are the likeliest to have been copied.
    parents = np.flatnonzero(functional & (shares > 0))
    for parent in parents[np.argsort(random.exponential(size=len(parents)) / np.sqrt(shares[parents]))].tolist():
        if family >= settings.families if settings.families else held >= min(_HEADROOM * multimapped, 0.8):
            break
        if not pools["paralog"].discard(lengths[parent], parent):
            continue
        copies = []
        roles = random.choice(list(_ROLES), min(random.geometric(0.5), _MOST_COPIES), p=list(_ROLES.values())).tolist()
        for role in ["paralog", *roles[1:]] if settings.families else roles:
            if not pools[role].free:
                continue
            identity = random.uniform(*settings.identity)
            if settings.families:
                # Spread evenly, hardly any copy would be close enough to confuse an aligner.
                lowest, highest = settings.identity
                identity = highest - (highest - identity) ** 3 / ((highest - lowest) ** 2 or 1)
            if role == "unannotated":
                copies.append(Member(family, str(role), -1, len(layout.transcript_genes) + len(gaps), identity))
                gaps.append(pools[role].take(lengths[parent] * random.integers(1, 4)))
                gap_lengths.append(min(lengths[parent], room[gaps[-1]]))
            else:
                gene = pools[role].take(lengths[parent])
                copies.append(Member(family, str(role), gene, int(layout.longest[gene]), identity))
                held += shares[gene]
        if copies:
            members += [Member(family, "parent", parent, int(layout.longest[parent]), 1.0), *copies]
            held, family = held + shares[parent], family + 1
    starts = layout.gap_starts[gaps] + _MARGIN
    ends = starts + np.array(gap_lengths, np.int64)
    chains = layout.transcripts.extended(starts, ends, random.random(len(gaps)) < 0.5)
    return Families(members, chains, ~np.isin(np.arange(len(room)), gaps))


def change_one_member(expression: Expression, members: list[Member], settings: Settings) -> Expression:
    """In each family one expressed gene changes, and the others do not."""
    random, changes = settings.random("changed members"), expression.log2_fold_changes.copy()
    for _, family in itertools.groupby(members, lambda member: member.family):
        genes = np.array([member.gene for member in family if member.gene >= 0])
        changes[genes] = 0
        chosen = random.choice(genes[expression.shares[genes] > 0])
        changes[chosen] = random.uniform(*settings.log2_fold_change) * random.choice([-1, 1])
    return dataclasses.replace(expression, log2_fold_changes=changes)


def write_copies(genome: Genome, families: Families, settings: Settings) -> None:
    random, chains = settings.random("copies"), families.chains
    for member in families.members:
        places = chains.positions(member.chain) & genome.mask
        complement = np.uint8(3 if chains.reverse[member.chain] else 0)
        if member.role == "parent":
            original = genome.bases[places] ^ complement
            continue
        copy = original[: len(places)] ^ complement
        substituted = random.random(len(copy)) >= member.identity
        copy[substituted] ^= random.integers(1, 4, substituted.sum(), np.uint8)
        genome.bases[places[: len(copy)]] = copy
