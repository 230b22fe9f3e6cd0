"""Making the tables of genes, transcripts and exons from the counted rows."""

import numpy as np
import pyarrow as pa

from rnaduck.annotation import vocabulary
from rnaduck.annotation.arrays import coalesce, indices, number_groups
from rnaduck.annotation.extents import measure
from rnaduck.annotation.features import STRANDS, Features
from rnaduck.annotation.hierarchy import Hierarchy
from rnaduck.annotation.rows import Request
from rnaduck.annotation.strings import Codes, StringPool
from rnaduck.errors import RnaduckError
from rnaduck.udfs.columns import from_numpy


def make_tables(hierarchy: Hierarchy, features: Features, request: Request) -> tuple[pa.Table, pa.Table, pa.Table]:
    rows, strings = hierarchy.rows, hierarchy.rows.strings
    gene_key, first = number_groups(features.gene_id)
    chrom_key, first_on_chrom = number_groups(features.chrom)
    place = 3 * chrom_key + features.strand

    genes = {"gene_key": from_numpy(gene_key[first]), "gene_id": strings.array(features.gene_id[first])}
    transcripts: dict[str, pa.Array] = {}
    exons = {"gene_key": from_numpy(gene_key)}
    if request.details:
        genes |= _describe_genes(hierarchy, features, gene_key, first, place)
        transcript_key, transcripts = _transcripts(hierarchy, features, gene_key, place)
        exons["transcript_key"] = from_numpy(transcript_key)
    else:
        genes["length"] = from_numpy(measure(features, gene_key, place).length)
    exons |= {
        "chrom": pa.DictionaryArray.from_arrays(from_numpy(chrom_key), strings.array(features.chrom[first_on_chrom])),
        "start": from_numpy(features.start),
        "stop": from_numpy(features.stop),
        "strand": pa.DictionaryArray.from_arrays(from_numpy(features.strand), strings.array(_strand_codes(strings))),
    }
    if request.details:
        exons["exon_id"] = strings.array(rows.value(features.row, "exon_id", "ID"))
        exons["attributes"] = strings.dictionary(rows.other_attributes[features.row])
    for key in request.extra_attributes:
        if key in exons and key != "exon_id":
            raise RnaduckError(f"The extra attribute {key!r} has the name of a column of exons. Rename it in the file.")
        exons[key] = strings.array(hierarchy.inherited(features.row, key))
    return pa.table(genes), pa.table(transcripts), pa.table(exons)


def _describe_genes(
    hierarchy: Hierarchy, features: Features, gene_key: Codes, first: Codes, place: Codes
) -> dict[str, pa.Array]:
    rows, strings = hierarchy.rows, hierarchy.rows.strings
    samples = features.row[first]
    tops = hierarchy.climb(samples)[1]
    # The top row describes the gene if it is typed as one, or gave it its name, as a CDS without a parent does.
    own = np.where(hierarchy.is_gene[tops] | (rows.value(tops, "ID") == features.gene_id[first]), tops, -1)

    def described(*keys: str, own_key: str) -> Codes:
        values = coalesce(rows.value(own, keys[0], own_key), hierarchy.inherited(samples, *keys))
        if not values.all():
            # StringTie names the gene only on the transcripts that it found in the reference.
            found = rows.value(features.row, *keys)
            telling = indices((found != 0) & (values == 0)[gene_key])
            genes, earliest = np.unique(gene_key[telling], return_index=True)
            values[genes] = found[telling[earliest]]
        return values

    return {
        "gene_name": strings.array(described(*vocabulary.GENE_NAMES, own_key=vocabulary.OWN_NAME)),
        "biotype": strings.array(described(*vocabulary.GENE_BIOTYPES, own_key=vocabulary.OWN_BIOTYPE)),
        **_extents(strings, features, gene_key, place),
        "attributes": strings.array(np.where(own >= 0, rows.other_attributes[own], 0)),
    }


def _transcripts(
    hierarchy: Hierarchy, features: Features, gene_key: Codes, place: Codes
) -> tuple[Codes, dict[str, pa.Array]]:
    rows, strings = hierarchy.rows, hierarchy.rows.strings
    links = rows.value(features.row, "Parent", "transcript_id")
    is_span = hierarchy.is_holder[features.row]
    links[is_span] = rows.value(features.row[is_span], "ID", "transcript_id")
    key, first = number_groups(gene_key, links)
    samples = features.row[first]
    parents = hierarchy.parents(samples)
    own = np.where(is_span[first], samples, parents)
    own[hierarchy.is_gene[own]] = -1

    def described(*keys: str, own_key: str) -> Codes:
        return coalesce(rows.value(own, *keys, own_key), rows.value(samples, *keys))

    # Features that name no transcript make one, named after their gene.
    direct = np.where((parents >= 0) & hierarchy.is_gene[parents] & (own < 0), 0, links[first])
    ids = coalesce(described("transcript_id", own_key="transcript_id"), direct, features.gene_id[first])
    return key, {
        "transcript_key": from_numpy(key[first]),
        "gene_key": from_numpy(gene_key[first]),
        "transcript_id": strings.array(ids),
        "transcript_name": strings.array(described(*vocabulary.TRANSCRIPT_NAMES, own_key=vocabulary.OWN_NAME)),
        "biotype": strings.array(described(*vocabulary.TRANSCRIPT_BIOTYPES, own_key=vocabulary.OWN_BIOTYPE)),
        **_extents(strings, features, key, place),
        "attributes": strings.array(np.where(own >= 0, rows.other_attributes[own], 0)),
    }


def _extents(strings: StringPool, features: Features, group: Codes, place: Codes) -> dict[str, pa.Array]:
    extents = measure(features, group, place)
    return {
        "chrom": strings.array(extents.chrom),
        "start": from_numpy(extents.start),
        "stop": from_numpy(extents.stop),
        "strand": strings.array(_strand_codes(strings)[extents.strand]),
        "length": from_numpy(extents.length),
    }


def _strand_codes(strings: StringPool) -> Codes:
    return np.array(strings.add(STRANDS), np.int32)
