"""What the reads' bases add to a survey: consistent mismatches, error rates, and each locus's own alleles."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rnaduck.spurious.inputs import Library, Source, read_bases
from rnaduck.spurious.pileup import offer_of, pile_up
from rnaduck.spurious.survey import Survey
from rnaduck.udfs.columns import ragged_indices
from rnaduck.udfs.experiment import Floats, Mask
from rnaduck.udfs.spurious.alleles import allele_features
from rnaduck.udfs.spurious.features import EVIDENCE, Columns
from rnaduck.udfs.spurious.loci import Longs, merge_ranges
from rnaduck.udfs.spurious.mismatches import Pileup, Thresholds

# A locus is piled up whole if its best placements have so many more mismatches for each base than the median locus.
_EXCESS_MISMATCHES, _FEWEST_FRAGMENTS = 0.003, 50


@dataclass(frozen=True)
class Evidence:
    kind: str  # a key of EVIDENCE
    lack: str | None  # why it is not the most
    is_divergent: Mask  # for each locus
    positions: Longs = field(default_factory=lambda: np.empty(0, np.int64))  # of the consistent mismatches, in order
    details: Columns = field(default_factory=dict)  # of each
    alleles: Columns = field(default_factory=dict)  # for each locus
    error_rates: dict[Library, Floats] = field(default_factory=dict)

    def within(self, starts: Longs, stops: Longs, owners: Longs, size: int) -> Floats | None:
        """The consistent mismatches in each owner's ranges."""
        found = np.searchsorted(self.positions, stops) - np.searchsorted(self.positions, starts)
        return None if self.kind == "placements" else np.bincount(owners, found, size).astype(np.float64)


def gather(source: Source, survey: Survey, fasta: Path | None, thresholds: Thresholds) -> Evidence:
    """Every library must offer a kind of evidence, or a locus that only the others express would seem silent."""
    offers = [offer_of(library, fasta) for library in source.libraries]
    least = min(offers, key=lambda offer: list(EVIDENCE).index(offer.evidence))
    graph = survey.graph
    is_deep = graph.fragments >= _FEWEST_FRAGMENTS
    usual = np.median(survey.penalties[is_deep]) if is_deep.any() else 0
    is_divergent = is_deep & (survey.penalties > usual + _EXCESS_MISMATCHES)
    if least.evidence == "placements":
        return Evidence(least.evidence, least.lack, is_divergent)
    links, loci = graph.links, survey.loci
    last_images = links.images + (links.stops - links.starts - 1) * links.orientations
    exons = ragged_indices(loci.first_exon[:-1][is_divergent], np.diff(loci.first_exon)[is_divergent])
    starts = np.r_[links.starts, np.minimum(links.images, last_images), loci.starts[exons]]
    stops = np.r_[links.stops, np.maximum(links.images, last_images) + 1, loci.stops[exons]]
    pileup = Pileup.empty(*merge_ranges(starts, stops))
    regions, rates = pileup.regions, {}
    if len(starts):
        if fasta:
            read_bases(fasta, survey.axis, *regions)
        for library, offer in zip(source.libraries, offers, strict=True):
            rates[library] = pileup.add(*pile_up(source, library, offer, survey.axis, regions, fasta))
    places, pvalues = pileup.consistent(thresholds)
    others = pileup.others[:, places]
    details = {
        "reference": regions.reference[places] * 1.0,
        "allele": np.where(others.any(axis=0), others.argmax(axis=0), np.nan),
        "depth": pileup.depth[places] * 1.0,
        "mismatches": pileup.mismatches[places] * 1.0,
        "expected": pileup.moments[0, places].astype(np.float64),
        "pvalue": pvalues,
    }
    alleles = (
        allele_features(pileup, links, graph.is_rival, graph.mapped_lengths) if least.evidence == "alleles" else {}
    )
    return Evidence(least.evidence, least.lack, is_divergent, regions.positions(places), details, alleles, rates)
