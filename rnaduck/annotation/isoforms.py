"""Noticing an annotation whose "genes" are transcripts, as the UCSC Table Browser writes."""

import re

import numpy as np

from rnaduck.annotation.arrays import number_groups
from rnaduck.annotation.features import Features
from rnaduck.annotation.rows import Rows
from rnaduck.errors import warn

# Transcript accessions of RefSeq, Ensembl, UCSC and FlyBase.
_ACCESSION = re.compile(r"(rna-|transcript:)?([NX][MR]_\d|ENS[A-Z]*T\d{11}|uc\d{3}[a-z]{3}|FBtr\d)")
_SAMPLE_SIZE = 200
# In whole annotations, true genes share an exon only now and then; isoforms nearly always do.
_SHARING_GENES = 0.2


def warn_if_genes_are_transcripts(rows: Rows, features: Features) -> None:
    first = number_groups(features.gene_id)[1]
    ids = features.gene_id[first]
    sample = [rows.strings[code] for code in ids[:: len(ids) // _SAMPLE_SIZE + 1]]
    accessions = sum(bool(_ACCESSION.match(name)) for name in sample) > len(sample) / 2
    # Equal ids alone prove nothing: yeast names each gene's one transcript after it.
    one_transcript = np.mean(ids == rows.value(features.row[first], "transcript_id", "Parent")) > 0.5
    if accessions or (one_transcript and _genes_sharing_an_exon(features) > _SHARING_GENES * len(ids)):
        warn(
            f'{rows.name}: its "genes", such as {sample[0]}, are transcripts. Reads on exons that isoforms share are '
            "ambiguous and will not be counted. Use an annotation whose gene_id names the gene, or name another "
            "attribute with -g."
        )


def _genes_sharing_an_exon(features: Features) -> int:
    spans = number_groups(features.start, features.stop)[0]
    exon = number_groups(3 * features.chrom.astype(np.int64) + features.strand, spans)[0]
    once = number_groups(exon, features.gene_id)[1]
    shared = np.bincount(exon[once])[exon] > 1
    return int(np.count_nonzero(np.bincount(features.gene_id[shared])))
