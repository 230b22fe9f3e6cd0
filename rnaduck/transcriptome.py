"""Reads that were aligned to transcripts, or to the sequences of genes: each contig is all one gene's."""

import functools
import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from rnaduck.annotation import Annotation
from rnaduck.reads.exon_index import Segments, index_exons
from rnaduck.tables.transcript_ids import TranscriptIds
from rnaduck.udfs.columns import from_numpy, from_texts, table_from_numpy


class Targets:
    """The transcripts and genes that a contig may be. Nothing is built until a file needs it."""

    def __init__(self, annotation: Annotation) -> None:
        self._genes, self._transcripts = annotation.genes, annotation.transcripts

    def find(self, contigs: Sequence[str]) -> list[tuple[int, int] | None]:
        """For each contig, its gene's key and its length in the annotation, or 0 if it has none there."""
        transcripts, ids, genes = self._known
        return [genes.get(name) if (found := ids.find(name)) is None else transcripts[found] for name in contigs]

    @functools.cached_property
    def _known(self) -> tuple[dict[str, tuple[int, int]], TranscriptIds, dict[str, tuple[int, int]]]:
        gene_ids, gene_lengths = (self._genes[name].to_pylist() for name in ("gene_id", "length"))
        rows = zip(
            *(self._transcripts[name].to_pylist() for name in ("transcript_id", "gene_key", "length")), strict=True
        )
        transcripts = {name: (gene, length or 0) for name, gene, length in rows if name}
        ids = TranscriptIds({name: gene_ids[gene] for name, (gene, _) in transcripts.items()})
        return transcripts, ids, {name: (gene, gene_lengths[gene] or 0) for gene, name in enumerate(gene_ids)}


def index_contigs(names: Sequence[str], lengths: Sequence[int], genes: Mapping[int, int], gene_count: int) -> Segments:
    """An index in which each contig of `genes` is one exon of that gene."""
    contigs = np.array(list(genes), np.int64)
    exons = table_from_numpy(
        gene_key=np.array(list(genes.values()), np.int64),
        start=np.ones(len(contigs), np.int64),
        stop=np.array(lengths, np.int64)[contigs].clip(1),
    )
    exons = exons.append_column("chrom", from_texts([names[contig] for contig in genes]))
    return index_exons(exons.append_column("strand", from_texts(["+"] * len(genes))), gene_count).for_contigs(names)


def annotation_without_exons(transcript_genes: Mapping[str, str]) -> Annotation:
    keys = {gene: place for place, gene in enumerate(dict.fromkeys(transcript_genes.values()))}

    def table(rows: int, **columns: pa.Array) -> pa.Table:
        return pa.Table.from_arrays([*columns.values(), pa.nulls(rows, pa.int64())], [*columns, "length"])

    genes = table(len(keys), gene_key=from_numpy(np.arange(len(keys))), gene_id=from_texts(list(keys)))
    transcripts = table(
        len(transcript_genes),
        transcript_key=from_numpy(np.arange(len(transcript_genes))),
        gene_key=from_numpy(np.array([keys[gene] for gene in transcript_genes.values()], np.int64)),
        transcript_id=from_texts(list(transcript_genes)),
    )
    exons = table_from_numpy(**dict.fromkeys(("gene_key", "transcript_key", "start", "stop"), np.empty(0, np.int32)))
    exons = exons.append_column("chrom", from_texts([])).append_column("strand", from_texts([]))
    digest = zlib.crc32(repr(dict(transcript_genes)).encode())
    return Annotation(genes, transcripts, exons, f"map:crc32:{digest:08x}:{len(transcript_genes)}")
