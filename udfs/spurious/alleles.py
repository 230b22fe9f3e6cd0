"""Direct evidence of expression: reads that carry a locus's own base where its stronger neighbours have another."""

from collections.abc import Callable

import numpy as np
from scipy import special

from ..experiment import Floats, Mask
from ..jit import kernel
from ..memory import Bytes
from .homology import UNKNOWN
from .loci import Longs
from .mismatches import Counts, Pileup
from .position_map import PositionMap, doubled

ALLELE_FEATURES = (
    "private_sites",
    "covered_sites",
    "supported_sites",
    "supported_share",
    "median_own_share",
    "own_allele_excess",
    "own_depth_share",
    "foreign_share",
    "site_depth",
    "minor_sites",
    "minor_excess",
    "refuting_sites",
    "own_share_bound",
    "own_allele_odds",
    "own_allele_reads",
)

_SUPPORTED_BELOW = 0.01
# So many of a locus's best sites are set aside, since a variant in the parent can mimic each.
_MIMICS, _MINOR_SHARE = 2, 0.35
# With so many reads placed there, a site should show the locus's own base.
_REFUTING_DEPTH = 5
# Of the 474 such genes in the default model's training, 464 were spurious.
_REFUTED = 0.98
# The shares of its family's reads that an expressed locus may have, all as likely.
_SHARES = np.geomspace(3e-4, 1, 12)
# A site's count is negative binomial, of this size, unless a variant makes it anything.
_SIZE, _VARIANT = 8, 0.05
_READ_LENGTH = 100
_LOCUS, _OWN, _PRIMARY, _FAMILY, _DEPTH = range(5)


def allele_features(pileup: Pileup, links: PositionMap, is_rival: Mask, mapped_lengths: Longs) -> dict[str, Floats]:
    """One value for each locus. `is_rival` says, for each edge, whether its target may be the source's true origin."""
    regions, size = pileup.regions, len(links.first_edge) - 1
    places = regions.places(links.starts), regions.places(links.images)
    counts = pileup.depth, pileup.primary_depth, pileup.others
    sites = _private_sites(links, is_rival, *places, regions.reference, *counts)
    sites = sites[np.lexsort((sites[:, _OWN] / np.maximum(sites[:, _FAMILY], 1), sites[:, _LOCUS]))]
    loci, own, primary, family, depth = sites.T
    # A read of the family turns into this base by one error in three, and the aligner then brings it here.
    expected = family * pileup.error_rate / 3
    number = np.bincount(loci, minlength=size)
    last = np.cumsum(number)
    is_kept = np.arange(len(loci)) < (last - np.minimum(_MIMICS, number // 2))[loci]

    def total(values: np.typing.ArrayLike) -> Floats:
        return np.bincount(loci, np.asarray(values, np.float64), size).astype(np.float64)

    is_supported = (own > 0) & (special.gammainc(np.maximum(own, 1), expected) < _SUPPORTED_BELOW)
    # A variant of the parent is in half of the family's reads, or in all.
    supported, is_minor = total(is_supported), own < _MINOR_SHARE * family
    median = np.r_[own / np.maximum(family, 1), 0][np.where(number > 0, last - 1 - number // 2, -1)]
    # The sites under one read are not independent.
    sites_per_read = np.maximum(1, number * _READ_LENGTH / np.maximum(mapped_lengths, _READ_LENGTH))
    likelihood = _site_likelihood(own, family, expected)
    log_ratios = np.array([total(likelihood(share)) for share in _SHARES]) - total(likelihood(0))
    columns = (
        number.astype(np.float64),
        total(primary > 0),
        supported,
        supported / np.maximum(total(primary > 0), 1),
        median,
        (total(own * is_kept) + 0.5) / (total(expected * is_kept) + 0.5),
        (total(own * is_kept) + 0.5) / (total(depth * is_kept) + 1),
        (total(primary - own) + 0.5) / (total(primary) + 1),
        total(family * is_kept),
        total(is_supported & is_minor),
        (total(own * is_minor) + 0.1) / (total(expected * is_minor) + 0.1),
        total(~is_supported & (depth >= _REFUTING_DEPTH)),
        (total(own * is_kept) + 1) / (total(family * is_kept) + 1),
        special.logsumexp(log_ratios / sites_per_read, axis=0, b=1 / len(_SHARES)),
        total(np.maximum(own - expected, 0)) / sites_per_read,
    )
    return dict(zip(ALLELE_FEATURES, columns, strict=True))


def _site_likelihood(own: Longs, family: Longs, errors: Floats) -> Callable[[float], Floats]:
    """The log chance of each site's count of own bases, given the locus's share of its family's reads."""
    ways = special.gammaln(own + _SIZE) - special.gammaln(_SIZE) - special.gammaln(own + 1) + np.log1p(-_VARIANT)
    by_variant = np.log(_VARIANT / (family + 1))

    def given(share: float) -> Floats:
        odds = (share * family + errors) / _SIZE + 1e-10
        return np.asarray(np.logaddexp(ways + own * np.log(odds) - (own + _SIZE) * np.log1p(odds), by_variant))

    return given


def with_refutations(scores: Floats, features: dict[str, Floats]) -> Floats:
    """Raises the score of a locus whose reads lack its own base at many well-covered sites, and all fit elsewhere.

    A classifier hesitates there if a variant gives the locus thousands of reads, since few simulations are as deep.
    """
    is_refuted = (features["refuting_sites"] >= 5) & (features["median_own_share"] < 0.001)
    return np.where(is_refuted & (features["unexplained_share"] < 0.05), np.maximum(scores, _REFUTED), scores)


@kernel
def _private_sites(
    links: PositionMap,
    is_rival: Mask,
    places: Longs,
    images: Longs,
    reference: Bytes,
    depth: Counts,
    primary_depth: Counts,
    others: Counts,
) -> Longs:
    """The places where a locus differs from every rival that is known there, and which the family's reads reach."""
    sites, count = np.empty((64, 5), np.int64), 0
    # At each place: the locus that last looked, and the rivals' depth, or -1 once one has the same base.
    visitor, rivals = np.full(len(reference), -1, np.int32), np.empty(len(reference), np.int32)
    for locus in range(len(links.first_edge) - 1):
        for is_reading in (False, True):
            for edge in range(links.first_edge[locus], links.first_edge[locus + 1]):
                for run in range(links.first_run[edge], links.first_run[edge + is_rival[edge]]):
                    turn = links.orientations[run]
                    for step in range(links.stops[run] - links.starts[run]):
                        place, image = places[run] + step, images[run] + step * turn
                        if reference[place] == UNKNOWN or reference[image] == UNKNOWN:
                            continue
                        if not is_reading:
                            if visitor[place] != locus:
                                visitor[place], rivals[place] = locus, 0
                            if reference[place] == (reference[image] if turn > 0 else 3 - reference[image]):
                                rivals[place] = -1
                            elif rivals[place] >= 0:
                                rivals[place] += primary_depth[image]
                        elif rivals[place] >= 0 and rivals[place] + primary_depth[place] > 0:
                            if count == len(sites):
                                sites = doubled(sites)
                            own = primary_depth[place]
                            for base in range(UNKNOWN):
                                own -= others[base, place]
                            sites[count, _LOCUS], sites[count, _OWN], sites[count, _DEPTH] = locus, own, depth[place]
                            sites[count, _PRIMARY] = primary_depth[place]
                            sites[count, _FAMILY] = primary_depth[place] + rivals[place]
                            count, rivals[place] = count + 1, -1
    return sites[:count]
