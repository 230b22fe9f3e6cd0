"""Reading GTF, GFF3 and SAF into tables of genes, transcripts and exons."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from rnaduck.annotation.features import choose_features
from rnaduck.annotation.hierarchy import Hierarchy
from rnaduck.annotation.isoforms import warn_if_genes_are_transcripts
from rnaduck.annotation.rows import Request, read_rows
from rnaduck.annotation.tables import make_tables

__all__ = ["Annotation", "read_annotation"]


@dataclass(frozen=True)
class Annotation:
    """Positions are 1-based and inclusive. A key is a row number of its table, from 0.

    genes: gene_key, gene_id, gene_name, biotype, chrom, start, stop, strand, length, attributes; by first mention.
    transcripts: transcript_key, gene_key, transcript_id, transcript_name, biotype, chrom, start, stop, strand,
        length, attributes.
    exons: gene_key, transcript_key, chrom, start, stop, strand, exon_id, attributes, and a column for each extra
        attribute; the counted features, in file order.
    checksum: the CRC-32 and the size of the file's bytes.

    `attributes` holds what no other column does, as `key=value` pairs that each end in a tab; for an exon, without
    those of its transcript. The macro `_rna.attribute_map` makes a MAP of it.
    """

    genes: pa.Table
    transcripts: pa.Table
    exons: pa.Table
    checksum: str


def read_annotation(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    feature_type: str | None = None,
    gene_attribute: str | None = None,
    extra_attributes: Sequence[str] = (),
    details: bool = True,
    threads: int = 2,
) -> Annotation:
    """Read an annotation, plain or gzipped.

    `format`, `feature_type`, `gene_attribute` and `extra_attributes` are featureCounts' -F, -t, -g and
    --extraAttributes. Left out, the format is detected, genes are counted on their exons or on what stands in for
    them, and a feature's gene is found from `gene_id` or its `Parent` links.

    Without `details` only what counting needs is made: genes(gene_key, gene_id, length), no transcripts, and
    exons(gene_key, chrom, start, stop, strand) with the extra attributes. A second thread decompresses.
    """
    types = tuple(name.strip() for name in feature_type.split(",")) if feature_type else None
    extras = tuple(dict.fromkeys(filter(None, extra_attributes)))
    request = Request(format, types, gene_attribute or None, extras, details)
    rows = read_rows(Path(path), request, threads)
    hierarchy = Hierarchy(rows)
    features = choose_features(hierarchy, request)
    if gene_attribute in (None, "gene_id") and not rows.is_saf:
        warn_if_genes_are_transcripts(rows, features)
    return Annotation(*make_tables(hierarchy, features, request), rows.checksum)
