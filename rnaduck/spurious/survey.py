"""Three passes over the stored placements, which find the loci, the maps between them, and each fragment's claims."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from rnaduck.errors import RnaduckError
from rnaduck.reads.interner import Descriptions, Interner
from rnaduck.reads.rows import Scratch
from rnaduck.spurious.inputs import Axis, Library, Source, read_bases, read_genes
from rnaduck.spurious.placements import read_fragments
from rnaduck.udfs.columns import to_numpy
from rnaduck.udfs.experiment import Floats
from rnaduck.udfs.spurious import homology, position_map, rescue
from rnaduck.udfs.spurious import loci as k
from rnaduck.udfs.spurious.features import Graph
from rnaduck.udfs.spurious.loci import Clusters, Loci, Longs
from rnaduck.udfs.spurious.position_map import FROM, TO, PositionMap, loci_of
from rnaduck.udfs.spurious.rescue import Claims, Tallies
from rnaduck.udfs.threads import cancelled, parallel_map

Result = TypeVar("Result")

# Libraries in memory at once.
_WAVE = 6
# Shared fragments that vote on an edge's map: in all, and at least in each library.
_VOTERS, _VOTERS_EACH = 400, 10
# A longer cluster is an intron, and its sequence is not searched.
_LONGEST_COPY = 10_000
# Fragments for each base. More outside the loci tell of genes that the annotation lacks, and not of DNA.
_MOST_BACKGROUND = 0.005


@dataclass(frozen=True)
class Survey:
    axis: Axis
    genes: pa.Table
    loci: Loci
    graph: Graph
    claims: dict[str, list[Claims]]  # of each sample's libraries
    penalties: Floats  # for each locus: mismatches for each base of its best placements

    @cached_property
    def ids(self) -> list[str]:
        """A cluster is named after its place."""
        own = slice(self.loci.first_exon[self.loci.genes], None)
        (chroms, starts), lengths = self.axis.locate(self.loci.starts[own]), (self.loci.stops - self.loci.starts)[own]
        places = zip(chroms, starts.tolist(), (starts + lengths - 1).tolist(), strict=True)
        return [*self.genes["gene_id"].to_pylist(), *(f"{chrom}:{start}-{stop}" for chrom, start, stop in places)]


def survey(source: Source, fasta: Path | None, *, unannotated: bool) -> Survey:
    with contextlib.closing(source.cursor()) as cursor:
        axis, genes, loci = read_genes(cursor, source.libraries)
    passes, fragments = _Passes(source, axis), np.zeros(loci.genes, np.int64)
    if unannotated or fasta:
        fragments, clusters = passes.count(loci)
        chosen = (clusters.fragments >= k.CLUSTER_FRAGMENTS) & unannotated
        loci = k.with_clusters(loci, clusters.starts[chosen], clusters.stops[chosen], axis.length)
        fragments = np.r_[fragments, clusters.fragments[chosen]]
    votes = passes.vote(loci)
    if fasta:
        votes = np.concatenate([votes, _votes_by_sequence(fasta, axis, loci, fragments, votes)])
    loci, votes = _without_lone_clusters(loci, votes, axis)
    links = position_map.on_genome(loci, position_map.fill_holes(loci, position_map.majority(loci, votes)))
    del votes
    tallies, aligned, claims = passes.claim(loci, links)
    exons = np.r_[to_numpy(genes["exons"]), np.ones(len(loci.strands) - loci.genes, np.int64)]
    pooled = rescue.pool([library for sample in claims.values() for library in sample])
    covered = rescue.covered_bases(
        tallies.covered, loci.edges[:-1], np.diff(loci.edges) * (np.diff(links.first_edge) > 0)
    )
    in_runs = rescue.covered_bases(tallies.covered, links.spliced_starts, links.stops - links.starts)
    mapped = np.bincount(links.run_edges(), in_runs, len(links.sources)).astype(np.int64)
    lengths = np.where(covered > 0, covered, np.diff(loci.edges))
    background = min((aligned - pooled.fragments.sum()) / axis.length, _MOST_BACKGROUND) * np.diff(loci.edges)
    graph = Graph(links, pooled, aligned, exons, lengths, background, tallies.shared, tallies.rescued, mapped)
    return Survey(axis, genes, loci, graph, claims, tallies.penalties / 2 / np.maximum(tallies.bases, 1))


class _Passes:
    def __init__(self, source: Source, axis: Axis) -> None:
        self._source, self._axis, self._stop = source, axis, cancelled.get()

    def count(self, loci: Loci) -> tuple[Longs, Clusters]:
        """The fragments of each gene, and the clusters of what is left."""

        def count_one(library: Library) -> tuple[Longs, Clusters]:
            fragments, parts = np.zeros(loci.genes, np.int64), [_NO_CLUSTERS]
            for batch, hits in self._located(library, loci):
                fragments += np.bincount(hits.loci, minlength=loci.genes)
                parts.append(k.merge_clusters([k.leftovers(batch, hits)]))
            return fragments, k.merge_clusters(parts)

        total, pooled = np.zeros(loci.genes, np.int64), _NO_CLUSTERS
        for fragments, clusters in self._each(count_one):
            total, pooled = total + fragments, k.merge_clusters([pooled, clusters])
        return total, pooled

    def vote(self, loci: Loci) -> Longs:
        def vote_one(library: Library) -> Longs:
            ballot = position_map.Ballot(loci, max(_VOTERS // len(self._source.libraries), _VOTERS_EACH))
            for batch, hits in self._located(library, loci, fewest_placements=2):
                ballot.add(batch, hits)
            return np.concatenate(ballot.votes)

        return np.concatenate(list(self._each(vote_one)))

    def claim(self, loci: Loci, links: PositionMap) -> tuple[Tallies, int, dict[str, list[Claims]]]:
        size, edges = len(loci.strands), len(links.sources)
        if size >= rescue.MOST_LOCI:
            raise RnaduckError(f"There are {size:,} loci, and the limit is {rescue.MOST_LOCI:,}.")
        covered = np.zeros(loci.edges[-1], np.uint8)  # threads only ever write 1 to it

        def no_tallies() -> Tallies:
            return Tallies._make([*(np.zeros(length, np.int64) for length in (edges, edges, size, size)), covered])

        def claim_one(library: Library) -> tuple[Tallies, int, Claims]:
            tallies, aligned, classes, scratch = no_tallies(), 0, Interner(), Scratch()
            for batch, hits in self._located(library, loci):
                done, reads = 0, len(batch.read_ids)
                words, hashes = scratch.ints("claims", 8 * reads + 2 * size + 2), scratch.longs("hashes", reads)
                while done < reads:
                    done, rows, filled = rescue.claim(batch, hits, loci, links, tallies, done, words, hashes)
                    classes.intern(Descriptions(words[:filled].view(np.uint8), hashes[:rows]), scratch, "classes")
                aligned += reads
            first = classes.edges - np.arange(classes.distinct + 1)
            return tallies, aligned, Claims(classes.counts.copy(), first, np.delete(classes.words, classes.edges[:-1]))

        total, everywhere = no_tallies(), 0
        claims: dict[str, list[Claims]] = {}
        for library, (tallies, aligned, own) in zip(self._source.libraries, self._each(claim_one), strict=True):
            for summed, added in zip(total[:-1], tallies[:-1], strict=True):
                np.add(summed, added, out=summed)
            everywhere += aligned
            claims.setdefault(library.sample_id, []).append(own)
        return total, everywhere, claims

    def _located(
        self, library: Library, loci: Loci, fewest_placements: int = 1
    ) -> Iterator[tuple[k.Fragments, k.Hits]]:
        for batch in read_fragments(self._source, library, self._axis, self._stop, fewest_placements=fewest_placements):
            yield batch, k.locate(batch, loci)

    def _each(self, function: Callable[[Library], Result]) -> Iterator[Result]:
        for first in range(0, len(self._source.libraries), _WAVE):
            yield from parallel_map(function, self._source.libraries[first : first + _WAVE])


_NO_CLUSTERS = Clusters(*np.empty((3, 0), np.int64))


def _votes_by_sequence(fasta: Path, axis: Axis, loci: Loci, fragments: Longs, votes: Longs) -> Longs:
    if loci.edges[-1] >= homology.MOST_BASES:
        raise RnaduckError(
            f"The loci have {loci.edges[-1]:,} bases, and links by sequence take {homology.MOST_BASES:,}. "
            "Say unannotated := false."
        )
    is_searched = (fragments > 0) & ((np.arange(len(fragments)) < loci.genes) | (np.diff(loci.edges) <= _LONGEST_COPY))
    exons, bases = is_searched[loci.owners], np.full(loci.edges[-1], homology.UNKNOWN, np.uint8)
    read_bases(fasta, axis, loci.starts[exons], loci.stops[exons], loci.spliced_starts[:-1][exons], bases)
    linked = np.unique(position_map.pairs_of(loci, votes))
    return homology.similar_runs(loci, bases, fragments, linked)


def _without_lone_clusters(loci: Loci, votes: Longs, axis: Axis) -> tuple[Loci, Longs]:
    """Most clusters are introns, of which there is nothing to say."""
    owners = {end: loci_of(loci, votes, end) for end in (FROM, TO)}
    is_kept = np.arange(len(loci.strands)) < loci.genes
    is_kept[owners[FROM]] = is_kept[owners[TO]] = True
    dropped = np.cumsum(np.diff(loci.edges) * ~is_kept)
    for end, own in owners.items():
        votes[:, end] -= dropped[own]
    clusters = loci.first_exon[loci.genes : -1][is_kept[loci.genes :]]
    return k.with_clusters(loci, loci.starts[clusters], loci.stops[clusters], axis.length), votes
