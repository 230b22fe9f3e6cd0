"""Reads that were aligned to transcripts, or to the sequences of genes: each contig is all one gene's."""

import functools
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rnaduck.annotation import Annotation
from rnaduck.errors import RnaduckError
from rnaduck.reads.exon_index import Segments, index_exons
from rnaduck.tables.grid import read_grid
from rnaduck.tables.names import key
from rnaduck.tables.transcript_ids import TranscriptIds
from rnaduck.udfs.columns import from_numpy, from_texts, table_from_numpy

_LARGEST_MAP = 256 << 20
_TRANSCRIPT_HEADINGS = (
    *("transcriptid", "transcript", "txid", "txname", "tx", "targetid", "isoformid", "isoform"),
    *("transcriptstableid", "transcriptstableidversion", "ensembltranscriptid", "ensembltranscriptidversion"),
)
_GENE_HEADINGS = ("geneid", "gene", "genestableid", "genestableidversion", "ensemblgeneid", "ensemblgeneidversion")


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


def read_transcript_map(source: Any) -> Annotation:
    """From a table of transcripts and their genes. Without a heading, the column with fewer values has the genes."""
    grid = read_grid(source, "transcript map", None, _LARGEST_MAP)
    rows = [*zip(*map(grid.texts, range(len(grid.columns))), strict=True)]
    columns, first = _find_columns([tuple(grid.headings), *rows[:20]], rows, grid.name)
    genes: dict[str, str] = {}
    for row in range(first, len(rows)):
        transcript, gene = (rows[row][column] for column in columns)
        if not (transcript and gene):
            raise RnaduckError(f"{grid.where(row)}: expected a transcript and its gene, but one is missing.")
        if genes.setdefault(transcript, gene) != gene:
            raise RnaduckError(
                f"{grid.where(row)}: {transcript} already belongs to {genes[transcript]}, not to {gene}."
            )
    if not genes:
        raise RnaduckError(f"{grid.name} has no rows of data.")
    return annotation_without_exons(genes, f"map:crc32:{zlib.crc32(repr(genes).encode()):08x}:{len(genes)}")


def _find_columns(head: list[tuple[str, ...]], rows: list[tuple[str, ...]], name: str) -> tuple[tuple[int, int], int]:
    """The columns of the transcripts and the genes, and the first row of data."""
    for at, row in enumerate(head):
        keys = [key(cell) for cell in row]
        transcript, gene = (
            next((keys.index(heading) for heading in headings if heading in keys), None)
            for headings in (_TRANSCRIPT_HEADINGS, _GENE_HEADINGS)
        )
        if transcript is not None and gene is not None:
            return (transcript, gene), at
    if len(rows[0]) < 2:
        raise RnaduckError(f"{name} needs two columns: a transcript, and its gene.")
    first = next((at for at, row in enumerate(rows) if row[0] and row[1]), 0)
    distinct = [len({row[column] for row in rows[first:]}) for column in (0, 1)]
    return ((0, 1) if distinct[0] >= distinct[1] else (1, 0)), first


def annotation_without_exons(transcript_genes: Mapping[str, str], checksum: str) -> Annotation:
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
    return Annotation(genes, transcripts, exons, checksum)
