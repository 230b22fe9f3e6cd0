"""What must be known of a whole library before its reads are assigned: its totals, its strand, and cause for doubt."""

import numpy as np

from rnaduck.chromosomes import examples
from rnaduck.database import Connection, rows_of
from rnaduck.library import GENOME, TRANSCRIPTOME, Classified
from rnaduck.reads.exon_index import ExonIndex
from rnaduck.rules import Rules
from rnaduck.udfs.columns import to_numpy

_STRAND_WORDS = {"none": "unstranded", "forward": "forward-stranded", "reverse": "reverse-stranded"}
# A declared strand is doubted on less evidence than it takes to infer one, since doubting it changes no count.
_FEWEST_TO_DOUBT = 10
# Every genome has a few scaffolds without genes. A larger share of the reads than this points to a mistake.
_UNMATCHED_SHARE_TO_WARN = 0.01
# A gene may run on over the origin of a circular genome.
_LONGEST_WRAP = 50_000
# An annotation of a few genes may well get a tiny share of the reads, so there only none at all is suspect.
_FEW_ON_EXONS, _WHOLE_GENOME = 0.01, 1000
_ON_EXONS = """
SELECT sum(placements) AS placed, sum(placements) FILTER (class_id IN (SELECT class_id FROM _rna.touches)) AS on_exons
FROM _rna.placement_facts
WHERE mapped_mates > 0
"""
_TOTALS = ("records", "mapped_records", "secondary_records", "supplementary_records", "unmatched_records")


def survey(rules: Rules, library: Classified, declared_strand: str, index: ExonIndex) -> None:
    """Adds to the library's facts and warnings, and tells the rules its strand."""
    for _ in rules.sections():
        rules.add_up("by_contig", "FROM _rna.record_totals", "library_key", "contig_name")
        rules.add_up("on_exons", _ON_EXONS)
        rules.add_up("by_strand", "FROM _rna.strand_evidence", "library_key")
    scratch = rules.scratch
    _add_totals(scratch, library, has_annotation=bool(index.gene_count))
    if library.facts["reference"] == GENOME:
        _doubt_the_annotation(scratch, library, index)
    _settle_strand(scratch, library, declared_strand, has_annotation=bool(index.gene_count))
    scratch.execute("UPDATE _rna.libraries SET strand = ?", [library.facts["strand"]])


def _add_totals(scratch: Connection, library: Classified, has_annotation: bool) -> None:
    contigs = rows_of(scratch, "FROM by_contig ORDER BY unmatched_records DESC, contig_name")
    facts = library.facts
    facts |= {total: sum(contig[total] for contig in contigs) for total in _TOTALS}
    facts["paired"] = any(contig["paired_records"] for contig in contigs)
    if not facts["mapped_records"]:
        library.warnings.append(f"{facts['path']} has no mapped reads, so all its counts are 0.")
    elif has_annotation and facts["unmatched_records"] > _UNMATCHED_SHARE_TO_WARN * facts["mapped_records"]:
        names = examples([contig["contig_name"] for contig in contigs if contig["unmatched_records"]])
        where = (
            f"transcripts that the annotation lacks ({names}). Give the one that they were made from."
            if facts["reference"] == TRANSCRIPTOME
            else f"chromosomes that have no genes in the annotation ({names}). If they are only named otherwise there, "
            "give a file of aliases."
        )
        records = f"{facts['unmatched_records']:,} of {facts['mapped_records']:,} mapped records"
        library.warnings.append(f"{facts['path']}: {records} lie on {where}")


def _doubt_the_annotation(scratch: Connection, library: Classified, index: ExonIndex) -> None:
    """Another assembly of the same genome has the same chromosomes, so only the positions can tell."""
    path, advice = library.facts["path"], "Check that the annotation is of the assembly that the reads were aligned to."
    edges, lengths = library.segments.contig_edges, to_numpy(library.tables["contigs"]["length"])
    if len(beyond := np.flatnonzero(edges[1::2] - edges[::2] > lengths + _LONGEST_WRAP)):
        name = library.tables["contigs"]["name"][beyond[0]]
        library.warnings.append(f"{path}: the annotation has exons far beyond the end of {name}. {advice}")
    [found] = rows_of(scratch, "FROM on_exons")
    placed, on_exons = found["placed"], found["on_exons"] or 0
    suspect_share = _FEW_ON_EXONS if index.gene_count >= _WHOLE_GENOME else 0
    if placed and on_exons <= suspect_share * placed:
        library.warnings.append(f"{path}: only {on_exons:,} of {placed:,} placements touch an exon. {advice}")


def _settle_strand(scratch: Connection, library: Classified, declared: str, has_annotation: bool) -> None:
    [evidence] = rows_of(scratch, "FROM _rna.strand_verdict('by_strand')")
    forward, reverse, inferred = evidence["forward_fragments"], evidence["reverse_fragments"], evidence["inferred"]
    strand = (inferred or "none") if declared == "auto" else declared
    library.facts |= {
        "strand": strand,
        "declared_strand": declared,
        "forward_fragments": forward,
        "reverse_fragments": reverse,
    }
    path = library.facts["path"]
    tally = f"of the fragments that can tell, {forward:,} are forward and {reverse:,} reverse"
    seems = inferred or (evidence["leaning"] if forward + reverse >= _FEWEST_TO_DOUBT else None)
    if declared == "auto":
        if not inferred and has_annotation and library.facts["mapped_records"]:
            library.warnings.append(
                f"{path}: the strand is unclear ({tally}), so it is counted as unstranded. If you know the strand, "
                "give it with --strand or in the sheet's strandedness column."
            )
    elif seems and seems != declared and (inferred or declared != "none"):
        library.warnings.append(
            f"{path} is counted as {_STRAND_WORDS[declared]}, as asked, but looks {_STRAND_WORDS[seems]}: {tally}."
        )
