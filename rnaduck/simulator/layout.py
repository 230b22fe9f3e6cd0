"""An annotation on the genome's axis: its transcripts as chains, and the gaps that no exon covers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rnaduck.annotation import Annotation
from rnaduck.errors import RnaduckError, warn
from rnaduck.simulator.chains import Chains, link_blocks, merge_blocks
from rnaduck.simulator.genome import UNKNOWN, Genome, Integers, Mask

_CONTIG_TAIL = 5000
_INTRON_ENDS = np.array([[2, 3, 0, 2], [1, 3, 0, 1]], np.uint8)  # GT...AG, and the same on the reverse strand


@dataclass(frozen=True)
class Layout:
    transcripts: Chains
    transcript_keys: Integers
    transcript_genes: Integers
    # One value for each gene of the annotation:
    longest: Integers
    """Its longest transcript, or -1 if it has none on the genome."""
    coding: Mask
    pseudogene: Mask
    alone: Mask
    """It shares no exonic base with another gene."""
    # One value for each gap:
    gap_starts: Integers
    gap_ends: Integers
    gap_genes: Integers
    """The gene that it is an intron of, or -1."""


def contig_lengths(annotation: Annotation) -> dict[str, int]:
    """Contigs that are long enough for the genes, in the annotation's order."""
    reach = annotation.exons.group_by("chrom", use_threads=False).aggregate([("stop", "max")]).to_pydict()
    return {chrom: stop + _CONTIG_TAIL for chrom, stop in zip(reach["chrom"], reach["stop_max"], strict=True)}


def lay_out(annotation: Annotation, genome: Genome) -> Layout:
    exons = annotation.exons
    contigs = _integers(pc.index_in(exons["chrom"], pa.array(genome.names)).fill_null(-1))
    _check_contigs(exons, contigs, genome)
    exons, contigs = exons.filter(contigs >= 0), contigs[contigs >= 0]
    starts = genome.edges[contigs] + _integers(exons["start"]) - 1
    ends = genome.edges[contigs] + _integers(exons["stop"])
    genes = _integers(exons["gene_key"])

    # A transcript with exons on two contigs, as in the pseudoautosomal regions, makes a chain on each.
    identities = _integers(exons["transcript_key"]) * len(genome.names) + contigs
    identities, first_exon, owners = np.unique(identities, return_index=True, return_inverse=True)
    transcripts = link_blocks(owners, starts, ends, _matches(exons["strand"].take(first_exon), "-"))
    transcript_genes = genes[first_exon]

    longest = np.full(len(annotation.genes), -1)
    by_length = np.lexsort((-transcripts.lengths, transcript_genes))
    present, first = np.unique(transcript_genes[by_length], return_index=True)
    longest[present] = by_length[first]

    exonic_starts, exonic_ends = merge_blocks(starts, ends)
    islands = np.searchsorted(exonic_starts, starts, "right") - 1
    some_gene = np.empty(len(exonic_starts), np.int64)
    some_gene[islands] = genes
    alone = longest >= 0
    alone[genes[np.isin(islands, islands[some_gene[islands] != genes])]] = False

    gap_starts, gap_ends = _gaps(exonic_starts, exonic_ends, genome)
    hosts = _spanning(transcripts, gap_starts)
    return Layout(
        transcripts=transcripts,
        transcript_keys=identities // len(genome.names),
        transcript_genes=transcript_genes,
        longest=longest,
        coding=_matches(annotation.genes["biotype"].cast(pa.string()).fill_null("protein_coding"), "protein_coding"),
        pseudogene=_matches(annotation.genes["biotype"], "pseudogene"),
        alone=alone,
        gap_starts=gap_starts,
        gap_ends=gap_ends,
        gap_genes=np.where(hosts >= 0, transcript_genes[hosts], -1),
    )


def write_splice_sites(genome: Genome, transcripts: Chains) -> None:
    """Give each intron the ends that a spliced aligner looks for."""
    owners = transcripts.owners()
    before = np.flatnonzero(owners[1:] == owners[:-1])
    start, end = transcripts.ends[before], transcripts.starts[before + 1]
    sites = np.stack([start, start + 1, end - 2, end - 1], axis=1)
    genome.bases[sites & genome.mask] = _INTRON_ENDS[transcripts.reverse[owners[before]].astype(int)]


def _integers(column: Any) -> Integers:
    return np.asarray(column.to_numpy(), np.int64)


def _matches(column: Any, text: str) -> Mask:
    return np.asarray(pc.match_substring(column.cast(pa.string()), text).fill_null(False).to_numpy(), np.bool_)


def _check_contigs(exons: pa.Table, contigs: Integers, genome: Genome) -> None:
    absent = pc.unique(exons["chrom"].filter(contigs < 0)).to_pylist()
    if (contigs < 0).all():
        raise RnaduckError(
            f"The annotation and the FASTA file share no contig: one has {absent[0]}, the other {genome.names[0]}."
        )
    if absent:
        warn(f"The FASTA file lacks {len(absent)} of the annotation's contigs, such as {absent[0]}: they get no reads.")
    beyond = (contigs >= 0) & (_integers(exons["stop"]) > np.diff(genome.edges)[contigs])
    if beyond.any():
        exon = exons.filter(beyond).slice(0, 1).to_pylist()[0]
        raise RnaduckError(
            f"An exon ends at {exon['chrom']}:{exon['stop']}, past the end of that contig in the FASTA file. "
            "Are the two of the same assembly?"
        )


def _gaps(exonic_starts: Integers, exonic_ends: Integers, genome: Genome) -> tuple[Integers, Integers]:
    """What lies between exons, cut at the contigs' ends, and without the gaps that hold unknown bases."""
    starts = np.sort(np.r_[genome.edges[:-1], exonic_ends])
    ends = np.sort(np.r_[exonic_starts, genome.edges[1:]])
    starts, ends = starts[starts < ends], ends[starts < ends]
    if genome.repeats:
        return starts, ends
    known = np.array([genome.bases[start:end].max() < UNKNOWN for start, end in zip(starts, ends, strict=True)], bool)
    return starts[known], ends[known]


def _spanning(transcripts: Chains, positions: Integers) -> Integers:
    """For each position, a transcript that starts before it and ends after it, or -1."""
    starts, ends = transcripts.starts[transcripts.first_block[:-1]], transcripts.ends[transcripts.first_block[1:] - 1]
    order = np.argsort(starts, kind="stable")
    reach = np.maximum.accumulate(ends[order])
    first_past = order[np.searchsorted(reach, positions, "right").clip(max=len(order) - 1)]
    return np.where((starts[first_past] <= positions) & (positions < ends[first_past]), first_past, -1)
