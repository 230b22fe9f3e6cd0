"""Samples the depth along each transcript, as RSeQC does: for its integrity number, and for the gene-body curve."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.reads.coverage import CoverageTally
from rnaduck.reads.exon_bins import ExonBins
from rnaduck.reads.exon_index import LINE_BITS, ExonIndex, unite
from rnaduck.reads.rows import Ints, Longs
from rnaduck.udfs.columns import dictionary_codes, from_numpy, table_from_numpy, to_numpy
from rnaduck.udfs.jit import helper, kernel_in_place

PERCENTILES = 100
_TIN_POSITIONS = 100
_MOST_STARTS_TO_IGNORE = 10
# Most depths are small, and looking up c ln c is several times quicker than computing it.
_DEPTH_LOG_DEPTH = np.arange(4096) * np.log(np.arange(4096).clip(1))

Floats = NDArray[np.float64]


class Transcripts(NamedTuple):
    """In the order of their genes. The exons of a gene that name no transcript stand for one."""

    first_transcript: Longs  # of each gene, and the number of all
    keys: Longs  # -1 for such a stand-in
    first_exon: Longs
    last_exon: Longs
    offsets: Longs  # of each exon, from the left of its gene's united exons
    lengths: Longs


def lay_out_transcripts(exons: pa.Table, index: ExonIndex, bins: ExonBins) -> Transcripts:
    gene, key = to_numpy(exons["gene_key"]).astype(np.int64), to_numpy(exons["transcript_key"], missing=-1)
    named = int(key.max(initial=-1)) + 1
    model = np.where(key < 0, named + gene, key)
    gene_of = np.zeros(named + index.gene_count, np.int64)
    gene_of[model] = gene
    origin = model << LINE_BITS | index.chrom_edges[dictionary_codes(exons["chrom"])[0]]
    model, start, stop = unite(origin + to_numpy(exons["start"]) - 1, origin + to_numpy(exons["stop"]))
    gene = gene_of[model]
    bin_genes = np.repeat(np.arange(index.gene_count), np.diff(bins.first_bin))
    first_bins = np.searchsorted(bin_genes << LINE_BITS | bins.starts, gene << LINE_BITS | start)
    offsets = bins.bases_before[first_bins] - bins.bases_before[bins.first_bin[gene]]
    edges = np.flatnonzero(np.diff(model, prepend=-1, append=-1))
    order = np.argsort(gene[edges[:-1]], kind="stable")
    first, last = edges[:-1][order], edges[1:][order] - 1
    first_transcript = np.searchsorted(gene[first], np.arange(index.gene_count + 1))
    return Transcripts(
        first_transcript, np.where(model[first] < named, model[first], -1), first, last, offsets, stop - start
    )


class IntegrityTally:
    def __init__(self, transcripts: Transcripts, bins: ExonBins) -> None:
        self._transcripts, self._is_reversed = transcripts, bins.is_reversed
        self._tins, self._body = np.full(len(transcripts.keys), np.nan), np.zeros(PERCENTILES, np.int64)

    def add(self, coverage: CoverageTally) -> None:
        steps, edges = coverage.steps
        depths = np.empty(np.diff(edges).max(initial=0), np.int32)
        _measure(steps, edges, coverage.genes, self._is_reversed, self._transcripts, depths, self._tins, self._body)

    def tables(self) -> dict[str, pa.Table]:
        """The tables `integrity` and `body_depths`."""
        measured = np.flatnonzero(~np.isnan(self._tins))
        genes = np.searchsorted(self._transcripts.first_transcript, measured, side="right") - 1
        keys = self._transcripts.keys[measured]
        integrity = table_from_numpy(gene_key=genes, tin=self._tins[measured])
        return {
            "integrity": integrity.append_column("transcript_key", from_numpy(keys, keys >= 0)),
            "body_depths": table_from_numpy(percentile=np.arange(1, PERCENTILES + 1), depth=self._body),
        }


@helper
def _has_enough_starts(steps: Ints, first: int, stop: int) -> bool:
    """A rise in depth stands for the start of a read."""
    starts = 0
    while first < stop and starts <= _MOST_STARTS_TO_IGNORE:
        starts += steps[first] > 0
        first += 1
    return starts > _MOST_STARTS_TO_IGNORE


@helper
def _integrity(depths: Ints, transcripts: Transcripts, transcript: int, length: int) -> float:
    """Wang et al. (2016): exp of the entropy of the depths at evenly spaced bases and exon ends, over their number."""
    stride = max(length // _TIN_POSITIONS, 1)
    # RSeQC counts both ends of a short transcript twice.
    positions, total, weighted, ahead = 2 * (length <= _TIN_POSITIONS), 0, 0.0, 0
    for exon in range(transcripts.first_exon[transcript], transcripts.last_exon[transcript] + 1):
        base, last = 0, transcripts.lengths[exon] - 1
        while base <= last:
            depth = depths[transcripts.offsets[exon] + base]
            weighted += _DEPTH_LOG_DEPTH[depth] if depth < len(_DEPTH_LOG_DEPTH) else depth * np.log(float(depth))
            total, positions = total + depth, positions + 1
            ahead += stride * (ahead == base)
            base = max(min(ahead, last), base + 1)
        ahead -= last + 1
    return float(100 * total * np.exp(-weighted / total) / positions) if total else 0.0


@helper
def _add_to_curve(
    depths: Ints, transcripts: Transcripts, transcript: int, length: int, reverse: bool, body: Longs
) -> None:
    exon, passed = transcripts.first_exon[transcript], 0
    for percentile in range(PERCENTILES):
        base = ((length - 1) * (percentile + 1) + PERCENTILES // 2) // PERCENTILES
        while base >= passed + transcripts.lengths[exon]:
            passed += transcripts.lengths[exon]
            exon += 1
        body[PERCENTILES - 1 - percentile if reverse else percentile] += depths[
            transcripts.offsets[exon] + base - passed
        ]


@kernel_in_place
def _measure(
    steps: Ints,
    edges: Longs,
    genes: Longs,
    is_reversed: NDArray[np.bool_],
    transcripts: Transcripts,
    depths: Ints,
    tins: Floats,
    body: Longs,
) -> None:
    for place in range(len(genes)):
        gene, own, depth = genes[place], steps[edges[place] : edges[place + 1]], 0
        for base in range(len(own)):
            depth += own[base]
            depths[base] = depth
        for transcript in range(transcripts.first_transcript[gene], transcripts.first_transcript[gene + 1]):
            first, last, length = transcripts.first_exon[transcript], transcripts.last_exon[transcript], 0
            for exon in range(first, last + 1):
                length += transcripts.lengths[exon]
            if _has_enough_starts(
                own, transcripts.offsets[first], transcripts.offsets[last] + transcripts.lengths[last]
            ):
                tins[transcript] = _integrity(depths, transcripts, transcript, length)
            if length >= PERCENTILES:
                _add_to_curve(depths, transcripts, transcript, length, is_reversed[gene], body)
