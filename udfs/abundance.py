"""Shares ambiguous fragments among transcripts or genes, at the maximum of the likelihood (Li and Dewey 2011).

Targets that no fragment links are fitted apart, and EM is accelerated by SQUAREM (Varadhan and Roland 2008).
"""

import numpy as np
from numpy.typing import NDArray

from .columns import ragged_indices
from .errors import InputError
from .experiment import Floats
from .jit import helper, kernel

Indices = NDArray[np.int64]

_MOST_CYCLES = 3000
# A fit ends when no gene's count moves by this share of the linked fragments, nor by more than the second number.
_TOLERANCE, _LARGEST_TOLERANCE = 1e-8, 0.005


def em_counts(classes: Floats, fragments: Floats, targets: Floats, genes: Floats, weights: Floats) -> Floats:
    """The count of each target, by its number. The arguments have one value for each hit of a class on a target.

    Only the sums for genes are fitted closely: where all linked targets belong to one gene, they are not fitted at all.
    """
    if not (np.isfinite(classes + fragments + weights).all() and fragments.min() >= 0 and weights.min() > 0):
        raise InputError("Every hit needs a class_id, a distance, and fragments that are not negative.")
    target = targets.astype(np.int64)
    gene_of = np.zeros(target.max() + 1, np.int64)
    gene_of[target] = genes
    # Sums of fractions depend on their order, and DuckDB's order of rows is arbitrary.
    order = np.argsort((classes - classes.min()).astype(np.int64) * len(gene_of) + target)
    edges = np.flatnonzero(np.diff(classes[order], prepend=-np.inf, append=np.inf))
    return _fit_all(edges, fragments[order[edges[:-1]]], target[order], weights[order], gene_of)


@helper
def _root(parents: Indices, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@helper
def _step(edges: Indices, fragments: Floats, targets: Indices, weights: Floats, old: Floats, new: Floats) -> float:
    """One round of EM. Returns the log likelihood of `old`."""
    for target in range(len(new)):
        new[target] = 0
    likelihood = 0.0
    for own in range(len(fragments)):
        total = 1e-300
        for hit in range(edges[own], edges[own + 1]):
            total += weights[hit] * old[targets[hit]]
        share = fragments[own] / total
        for hit in range(edges[own], edges[own + 1]):
            new[targets[hit]] += weights[hit] * old[targets[hit]] * share
        likelihood += fragments[own] * np.log(total)
    return likelihood


@kernel
def _fit(edges: Indices, fragments: Floats, targets: Indices, weights: Floats, genes: Indices) -> Floats:
    """One set of linked targets, numbered from 0 in the order of their genes."""
    size, total = len(genes), fragments.sum()
    counts, first, second, leap = np.full(size, total / size), np.empty(size), np.empty(size), np.empty(size)
    longest = 1.0
    for _ in range(0 if genes[0] == genes[-1] else _MOST_CYCLES):
        _step(edges, fragments, targets, weights, counts, first)
        plain = _step(edges, fragments, targets, weights, first, second)
        speed = bend = 1e-300
        for at in range(size):
            speed += (first[at] - counts[at]) ** 2
            bend += (second[at] - 2 * first[at] + counts[at]) ** 2
        stride, leapt = min(max(np.sqrt(speed / bend), 1.0), longest), 0.0
        for at in range(size):
            ahead = counts[at] + 2 * stride * (first[at] - counts[at])
            # EM cannot bring a count back from zero, so a leap may only shrink it.
            leap[at] = max(ahead + stride**2 * (second[at] - 2 * first[at] + counts[at]), second[at] / 100)
            leapt += leap[at]
        is_better = _step(edges, fragments, targets, weights, leap, first) - total * np.log(leapt / total) >= plain
        longest = max(longest * (4 if stride == longest else 1) if is_better else longest / 4, 1.0)
        largest = moved = 0.0
        for at in range(size):
            new = first[at] if is_better else second[at]
            moved += new - counts[at]
            # Numbers close to the smallest are very slow to compute with.
            counts[at] = max(new, 1e-30)
            if at == size - 1 or genes[at + 1] != genes[at]:
                largest, moved = max(largest, abs(moved)), 0.0
        if largest <= min(_TOLERANCE * total, _LARGEST_TOLERANCE):
            break
    return counts


@kernel
def _link(edges: Indices, targets: Indices, size: int) -> Indices:
    """For each target, the first of those that fragments link it to."""
    parents = np.arange(size)
    for own in range(len(edges) - 1):
        for hit in range(edges[own] + 1, edges[own + 1]):
            one, other = _root(parents, targets[hit - 1]), _root(parents, targets[hit])
            parents[max(one, other)] = min(one, other)
    for target in range(size):
        parents[target] = parents[parents[target]]
    return parents


def _fit_all(edges: Indices, fragments: Floats, targets: Indices, weights: Floats, gene_of: Indices) -> Floats:
    sets = _link(edges, targets, len(gene_of))
    class_sets = sets[targets[edges[:-1]]]
    class_order, target_order = np.argsort(class_sets, kind="stable"), np.argsort(sets, kind="stable")
    sizes = np.diff(edges)[class_order]
    hits = ragged_indices(edges[class_order], sizes)
    numbers = np.arange(len(sets) + 1)
    first_class, first_target = (
        np.searchsorted(class_sets[class_order], numbers),
        np.searchsorted(sets[target_order], numbers),
    )
    within_set = np.empty(len(sets), np.int64)
    within_set[target_order] = numbers[:-1] - first_target[sets[target_order]]
    counts = np.empty(len(sets))
    counts[target_order] = _fit_sets(
        first_class,
        first_target,
        np.concatenate([[0], np.cumsum(sizes)]),
        fragments[class_order],
        within_set[targets[hits]],
        weights[hits],
        gene_of[target_order],
    )
    return counts


@kernel
def _fit_sets(
    first_class: Indices,
    first_target: Indices,
    edges: Indices,
    fragments: Floats,
    targets: Indices,
    weights: Floats,
    genes: Indices,
) -> Floats:
    counts = np.zeros(len(genes))
    for own in range(len(genes)):
        low, high, first = first_class[own], first_class[own + 1], first_target[own]
        if high > low:
            fitted = _fit(
                edges[low : high + 1], fragments[low:high], targets, weights, genes[first : first_target[own + 1]]
            )
            for at in range(len(fitted)):
                counts[first + at] = fitted[at]
    return counts
