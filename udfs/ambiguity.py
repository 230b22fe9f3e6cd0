"""What ambiguous fragments do to genes: how much less their counts say, and which genes are better taken together."""

import heapq
from collections import Counter, defaultdict

import numpy as np

from .errors import InputError
from .experiment import Floats

# The precision of a prior on a gene's log count. It is faint, and only keeps identical genes from dividing by zero.
_PRIOR_PRECISION = 0.01
_LARGEST_BLOCK = 1500


def log_variances(counted: Floats, totals: Floats, genes: Floats, others: Floats, shared: Floats) -> Floats:
    """The variance of each gene's log count, by its number, from the inverse of the Fisher information.

    The information is the sum over fragments of r r', where r has the fragment's share for each gene. `shared` is its
    entry for each gene and other, both ways round. A row of it adds up to the total of that `counted` gene.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    counts = np.bincount(counted.astype(np.int64), totals)
    gene, other = genes.astype(np.int64), others.astype(np.int64)
    links = sparse.csr_array((shared, (gene, other)), shape=(len(counts),) * 2)
    own = (counts - links.sum(axis=1)).clip(0) + _PRIOR_PRECISION
    strength = shared / np.sqrt(own[gene] * own[other])
    # Repeats join thousands of genes by links too weak to matter. Between blocks, the other gene is taken as known.
    for weakest in 0.001 * 2.0 ** np.arange(11):
        strong = strength > weakest
        blocks = connected_components(sparse.coo_array((shared[strong], (gene[strong], other[strong])), links.shape))[1]
        sizes = np.bincount(blocks)
        if sizes.max() <= _LARGEST_BLOCK:
            break
    variances = 1 / own
    order, starts = np.argsort(blocks, kind="stable"), np.cumsum(sizes) - sizes
    place = np.empty(len(counts), np.int64)
    place[order] = np.arange(len(counts)) - starts[blocks[order]]
    for size in np.unique(sizes[sizes > 1]):
        alike = np.flatnonzero(sizes == size)
        members = order[starts[alike, None] + np.arange(size)]
        inside = (blocks[gene] == blocks[other]) & (sizes[blocks[gene]] == size)
        information = own[members][:, :, None] * np.eye(size)
        information[np.searchsorted(alike, blocks[gene[inside]]), place[gene[inside]], place[other[inside]]] = shared[
            inside
        ]
        variances[members] = np.diagonal(np.linalg.inv(information), axis1=1, axis2=2)
    return np.asarray(variances)


def wald_pvalues(statistics: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(2 * ndtr(-np.abs(statistics)))


def remainder_pvalues(tests: Floats) -> Floats:
    """Each row has a two-sided p-value, its change, the part of that to take off, and a further standard error.

    The test's own standard error is taken to be the one that gives its p-value, since not every method has one.
    """
    from scipy.special import ndtri

    pvalues, changes, explained, errors = np.abs(tests).T[:, :, None]
    own_errors = changes.clip(1e-12) / (-ndtri(pvalues.clip(1e-320) / 2)).clip(1e-12)
    return wald_pvalues((changes - explained).clip(0) / np.hypot(own_errors, errors))


def merge_genes(sets: Floats, genes: Floats, fragments: Floats, *, min_share: float, min_fragments: float) -> Floats:
    """The first gene of each gene's group, by their numbers. The arguments have a value for each gene of each set.

    The two groups that share the largest part of the smaller one's fragments are merged, while it is above `min_share`.
    """
    if not (0 <= min_share <= 1 and min_fragments >= 0):
        raise InputError("min_share := takes a number from 0 to 1, and min_fragments := one from 0.")
    members: defaultdict[int, set[int]] = defaultdict(set)
    sets_of: defaultdict[int, set[int]] = defaultdict(set)
    weights = dict(zip(sets.astype(int).tolist(), fragments.tolist(), strict=True))
    for own, gene in zip(sets.astype(int).tolist(), genes.astype(int).tolist(), strict=True):
        members[own].add(gene)
        sets_of[gene].add(own)
    totals = dict(enumerate(np.bincount(genes.astype(int), fragments).tolist()))
    groups, merges = np.arange(len(totals), dtype=np.float64), dict.fromkeys(totals, 0)
    waiting: list[tuple[float, float, int, int, int]] = []

    def offer(gene: int) -> None:
        shared: Counter[int] = Counter()
        for own in sets_of[gene]:
            shared.update(dict.fromkeys(members[own] - {gene}, weights[own]))
        for other, both in shared.items():
            share = both / min(totals[gene], totals[other])
            if both >= min_fragments and share > min_share:
                heapq.heappush(
                    waiting, (-share, -both, min(gene, other), max(gene, other), merges[gene] + merges[other])
                )

    for gene in {gene for genes in members.values() if len(genes) > 1 for gene in genes}:
        offer(gene)
    while waiting:
        _, minus_both, kept, gone, merges_then = heapq.heappop(waiting)
        if merges[kept] + merges[gone] != merges_then:
            continue
        for own in sets_of[gone]:
            members[own].remove(gone)
            members[own].add(kept)
        sets_of[kept] |= sets_of.pop(gone)
        totals[kept] += totals[gone] + minus_both
        groups[gone] = kept
        merges[kept] += 1
        merges[gone] += 1
        offer(kept)
    for gene, group in enumerate(groups.astype(int).tolist()):
        groups[gene] = groups[group]
    return groups
