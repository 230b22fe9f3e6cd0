"""The annotation in the forms that a load needs, made once for all its files."""

from dataclasses import dataclass

import pyarrow as pa

from rnaduck import database as db
from rnaduck.annotation import Annotation
from rnaduck.catalog import script
from rnaduck.reads.exon_bins import ExonBins, bin_exons, bin_table
from rnaduck.reads.exon_index import ExonIndex, index_exons
from rnaduck.reads.integrity import Transcripts, lay_out_transcripts
from rnaduck.reads.regions import zone_table
from rnaduck.transcriptome import Targets, annotation_without_exons


@dataclass(frozen=True)
class GeneMaps:
    exons: ExonIndex
    zones: ExonIndex
    bins: ExonBins
    transcripts: Transcripts
    targets: Targets

    def tables(self) -> dict[str, pa.Table]:
        """What the study keeps of them."""
        return {"exon_bins": bin_table(self.bins, self.exons), "zones": zone_table(self.zones.segments)}


def make_gene_maps(connection: db.Connection, annotation: Annotation | None) -> GeneMaps:
    annotation = annotation or annotation_without_exons({})
    exons, gene_count = annotation.exons, annotation.genes.num_rows
    index = index_exons(exons, gene_count)
    bins = bin_exons(exons, index)
    with db.registered(connection, exons.select(["gene_key", "chrom", "start", "stop", "strand"])):
        regions = connection.sql(script("steps/gene_regions")).to_arrow_table()
    zones = index_exons(regions, 2 * gene_count)
    return GeneMaps(index, zones, bins, lay_out_transcripts(exons, index, bins), Targets(annotation))


def stored_annotation(connection: db.Connection) -> Annotation:
    """The study's annotation, with the columns that `make_gene_maps` reads."""
    genes, transcripts, exons = (
        connection.sql(query).to_arrow_table()
        for query in (
            "SELECT gene_id, length FROM _rna.genes ORDER BY gene_key",
            "SELECT transcript_id, gene_key, length FROM _rna.transcripts",
            "SELECT gene_key, transcript_key, chrom, start, stop, strand FROM _rna.exons",
        )
    )
    return Annotation(genes, transcripts, exons, db.get_setting(connection, "annotation") or "")
