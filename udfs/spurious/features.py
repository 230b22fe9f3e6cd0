"""The numbers by which a locus is judged: the paper's 14 for each edge, and ours for each locus."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..experiment import Floats, Mask
from .alleles import ALLELE_FEATURES
from .loci import Longs
from .position_map import PositionMap
from .redistribution import likelihood_gains, rescued_abundances
from .rescue import FLAWED, GAP, JUNCTION, RESCUED, TIED, Claims

Columns = dict[str, Floats]

MISMATCH_FEATURES = ("cm_assistant", "cm_target", "cm_difference")
PAPER_FEATURES = (
    *("single_exon_assistant", "single_exon_target", "nr_assistant", "nr_target", "nr_ratio"),
    *("mf_assistant", "mf_target", "mf_difference", "mr_assistant", "mr_target", "mr_difference"),
    *MISMATCH_FEATURES,
)
LOCUS_FEATURES = (
    *("fragments", "retained", "strength_ratio", "unexplained_share", "outside_fragments", "own_fragments"),
    *("own_share", "own_ratio", "assistant_only", "tied_share", "mean_gap", "flawed_share", "flawed_excess"),
    *("junction_share", "spliced_share", "likelihood_gain", "won_share"),
    *("own_to_background", "gain_to_background", "outside_to_background", "strength_to_background"),
)
# A share of the library depends on the size of the genome, which the training data does not have.
_PORTABLE = [name for name in PAPER_FEATURES if name not in ("nr_assistant", "nr_target", *MISMATCH_FEATURES)]
# The features that each kind of evidence allows, from the least to the most.
EVIDENCE = {
    "placements": (*_PORTABLE, *LOCUS_FEATURES),
    "mismatches": (*_PORTABLE, *LOCUS_FEATURES, *MISMATCH_FEATURES),
    "alleles": (*_PORTABLE, *LOCUS_FEATURES, *MISMATCH_FEATURES, *ALLELE_FEATURES),
}


@dataclass(frozen=True)
class Graph:
    """The sharing graph of the pooled samples. An edge's source is the locus that is judged."""

    links: PositionMap
    claims: Claims
    aligned: int  # fragments, in a locus or not
    # For each locus:
    exons: Longs
    lengths: Longs  # covered bases if it has an edge, else all
    background: Floats  # the fragments that its DNA alone would give
    # For each edge:
    shared: Longs
    rescued: Longs
    mapped_bases: Longs  # of the source, covered and in the map

    @cached_property
    def is_linked(self) -> Mask:
        return np.diff(self.links.first_edge) > 0

    @cached_property
    def fragments(self) -> Floats:
        return self._total(~self.claims.has(RESCUED))

    @cached_property
    def mapped_lengths(self) -> Longs:
        """Each locus's longest map."""
        links, longest = self.links, np.zeros_like(self.lengths)
        of_edges = np.bincount(links.run_edges(), links.stops - links.starts, len(links.sources))
        np.maximum.at(longest, links.sources, of_edges.astype(np.int64))
        return longest

    @cached_property
    def reaches(self) -> Longs:
        """The bases on which each locus has claims. By its covered ones alone, a bare copy would outbid its parent."""
        return np.maximum(self.lengths, self.mapped_lengths)

    @cached_property
    def strengths(self) -> Floats:
        """Each locus's fragments after rescue and EM."""
        return rescued_abundances(self.claims, self.reaches)

    @cached_property
    def ranks(self) -> Longs:
        """By strength, from the weakest. Loci without an edge have none."""
        ranks = np.argsort(np.lexsort((self.fragments, self.strengths.round(1))))
        return np.where(self.is_linked, ranks, -1)

    @cached_property
    def decisive(self) -> Longs:
        """For each linked locus, the edge to the neighbour that best accounts for its fragments."""
        links = self.links
        weights = (self.shared + self.rescued + 0.01) * np.sqrt(self.strengths[links.targets] + 0.01)
        order = np.lexsort((weights, self.ranks[links.targets] > self.ranks[links.sources], links.sources))
        return order[links.first_edge[1:][self.is_linked] - 1]

    @cached_property
    def is_rival(self) -> Mask:
        """For each edge, whether it leads to a stronger locus or is decisive."""
        is_rival: Mask = self.ranks[self.links.targets] > self.ranks[self.links.sources]
        is_rival[self.decisive] = True
        return is_rival

    @cached_property
    def components(self) -> Longs:
        """For each locus, the first of those that edges connect it to."""
        roots = np.arange(len(self.exons))
        while True:
            lowest = roots.copy()
            np.minimum.at(lowest, roots[self.links.sources], roots[self.links.targets])
            if np.array_equal(lowest := lowest[lowest], roots):
                return roots
            roots = lowest

    def edge_features(self, mismatches: Floats | None) -> Columns:
        """The paper's. `mismatches` has the consistent ones in the mapped part of each edge's source."""
        sources, back = self.links.sources, self.links.reverse()
        fragments = np.maximum(self.fragments[sources], 1)
        quantities = {
            "single_exon": (self.exons[sources] == 1) * 1.0,
            "nr": fragments / max(self.aligned, 1),
            "mf": (self.shared + self.rescued) / fragments,
            "mr": self.mapped_bases / np.maximum(self.lengths[sources], 1),
            "cm": np.full(len(sources), np.nan) if mismatches is None else mismatches,
        }
        columns = {"nr_ratio": fragments[back] / fragments}
        for name, own in quantities.items():
            columns |= {f"{name}_target": own, f"{name}_assistant": own[back], f"{name}_difference": own - own[back]}
        return {name: columns[name] for name in PAPER_FEATURES}

    def locus_features(self) -> Columns:
        """For each linked locus. A fragment is explained if a stronger locus has a claim to it too."""
        claims, linked = self.claims, np.flatnonzero(self.is_linked)
        classes, ranks = claims.classes, self.ranks[claims.loci]

        def stronger_claim(chosen: Mask) -> Mask:
            highest = np.full(len(claims.fragments), -1)
            np.maximum.at(highest, classes[chosen], ranks[chosen])
            return np.asarray(highest[classes] > ranks)

        def total(values: np.typing.NDArray[np.generic]) -> Floats:
            return self._total(values * is_aligned)[linked]

        is_aligned, is_flawed = ~claims.has(RESCUED), claims.has(FLAWED)
        is_best = ~claims.has(TIED | GAP)
        is_outside = is_best & ~stronger_claim(np.ones(len(ranks), np.bool_))
        at_junction = stronger_claim(claims.has(JUNCTION)) & ~claims.has(JUNCTION)
        fragments, best = np.maximum(self.fragments[linked], 1), total(is_best)
        own, flawed = total(is_best & ~is_flawed & ~at_junction), total(is_best & is_flawed)
        assistant_only = self.rescued[self.links.reverse()[self.decisive]]
        usual = flawed.sum() / max(best.sum(), 1)
        gains = likelihood_gains(claims, self.reaches, self.strengths)[linked]
        amounts = own, gains, total(is_outside), self.strengths[linked]
        columns = (
            fragments,
            self.strengths[linked] / fragments,
            (self.strengths[linked] + 0.5) / (self.strengths[self.links.targets[self.decisive]] + 0.5),
            total(is_outside) / fragments,
            total(is_outside),
            own,
            own / fragments,
            (own + 0.5) / (assistant_only + 0.5),
            assistant_only.astype(np.float64),
            total(~is_best) / fragments,
            total(claims.words & GAP) / fragments,
            (flawed + 0.5) / (best + 1),
            (flawed - usual * best) / np.sqrt(best + 1),
            total(is_best & at_junction) / np.maximum(best, 1),
            total(is_best & claims.has(JUNCTION)) / np.maximum(best, 1),
            gains,
            (self.strengths[linked] + 0.1) / (self._total(np.ones(len(ranks)))[linked] + 0.1),
            *((amount + 0.5) / (self.background[linked] + 0.5) for amount in amounts),
        )
        return dict(zip(LOCUS_FEATURES, columns, strict=True))

    def _total(self, values: np.typing.NDArray[np.generic]) -> Floats:
        """The sum over each locus's fragments of a number for each claim."""
        weights = self.claims.fragments[self.claims.classes] * values.astype(np.float64)
        return np.bincount(self.claims.loci, weights, len(self.exons)).astype(np.float64)


def spare_one(is_flagged: Mask, scores: Floats, components: Longs) -> Mask:
    """The fragments came from somewhere, so a component that is flagged whole keeps its lowest score."""
    order = np.lexsort((scores, is_flagged, components))
    is_flagged = is_flagged.copy()
    is_flagged[order[np.diff(components[order], prepend=-1) != 0]] = False
    return is_flagged
