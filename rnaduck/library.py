"""One alignment file, from its bytes to its classes in a scratch database, where the rules can be asked about it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rnaduck.chromosomes import check_any_match, examples, match_contigs
from rnaduck.database import Connection, insert, insert_row, open_scratch, rows_of
from rnaduck.errors import RnaduckError
from rnaduck.gene_maps import GeneMaps
from rnaduck.reads.bgzf import BlockReader
from rnaduck.reads.classes import Geometry
from rnaduck.reads.exon_index import ExonIndex, Segments
from rnaduck.reads.header import read_header
from rnaduck.reads.pages import PageSpool
from rnaduck.reads.scan import Scan, ScanSettings
from rnaduck.reads.source import open_alignments
from rnaduck.reads.stages import Cores
from rnaduck.transcriptome import index_contigs
from rnaduck.udfs.columns import from_numpy, from_texts, to_numpy

GENOME, TRANSCRIPTOME = "genome", "transcriptome"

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


@dataclass(frozen=True)
class Reading:
    """How all files of one command are read."""

    index: ExonIndex
    cores: Cores
    settings: ScanSettings = field(default_factory=ScanSettings)
    aliases: Mapping[str, str] = field(default_factory=dict)
    fasta: Path | None = None
    needs_bases: bool = False
    on_progress: Callable[[int], object] = lambda _: None
    maps: GeneMaps | None = None  # for all that counting alone does not need


@dataclass
class Classified:
    """A library after the pass."""

    facts: dict[str, Any]  # its row of `_rna.libraries`, as far as it is known
    tables: dict[str, pa.Table]  # by their names in `_rna`, without `library_key`
    segments: Segments
    warnings: list[str] = field(default_factory=list)


def classify(path: Path, reading: Reading, spool: PageSpool | None, *, checksum: bool) -> Classified:
    needs_lengths = reading.settings.geometry.longest_fragment != Geometry().longest_fragment
    with open_alignments(
        path,
        reading.on_progress,
        checksum=checksum,
        fasta=reading.fasta,
        needs_bases=reading.needs_bases,
        needs_lengths=needs_lengths,
    ) as (source, read_into):
        reader = BlockReader(read_into)
        header, first_bytes = read_header(reader)
        facts = {"path": str(path), "aligner": header.aligner, "aligner_command": header.aligner_command}
        contigs, segments = match_to_annotation(facts, header.contigs, header.contig_lengths, reading)
        scan = Scan(segments, reading.settings, reading.cores, spool)
        scan.run(reader, first_bytes)
    if checksum:
        facts["checksum"] = f"crc32:{source.crc32:08x}:{source.size}"
    return Classified(facts, {"contigs": contigs, **scan.tables()}, segments)


def match_to_annotation(
    facts: dict[str, Any], names: Sequence[str], lengths: Sequence[int], reading: Reading
) -> tuple[pa.Table, Segments]:
    """The table `contigs`, and the exon index as these contigs see it. Adds to `facts` what they are."""
    chroms = match_contigs(names, reading.index.chroms, reading.aliases)
    # Spike-ins are both chromosomes and transcripts, so one match proves nothing.
    is_genome = 2 * sum(length for length, chrom in zip(lengths, chroms, strict=True) if chrom) > sum(lengths)
    targets = reading.maps.targets.find(names) if reading.maps and not is_genome else []
    genes = {contig: target[0] for contig, target in enumerate(targets) if target}
    if len(genes) > sum(map(bool, chroms)):
        if facts["aligner"] == "blast":
            lengths = [max(length, target[1] if target else 0) for length, target in zip(lengths, targets, strict=True)]
        chroms = [name if contig in genes else None for contig, name in enumerate(names)]
        facts["reference"], segments = TRANSCRIPTOME, index_contigs(names, lengths, genes, reading.index.gene_count)
    else:
        _require_genome(facts, names, chroms, reading)
        facts["reference"], segments = GENOME if any(chroms) else None, reading.index.for_contigs(chroms)
    columns = {
        "contig": from_numpy(np.arange(len(names))),
        "name": from_texts(names),
        "length": from_numpy(np.array(lengths, np.int64)),
        "chrom": from_texts(chroms),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns)), segments


def _require_genome(facts: dict[str, Any], names: Sequence[str], chroms: list[str | None], reading: Reading) -> None:
    if reading.index.gene_count and (facts["aligner"] == "blast" or not reading.index.chroms):
        why = (
            "BLAST's hits must be on transcripts" if reading.index.chroms else "A map has no exons to count a genome on"
        )
        raise RnaduckError(
            f"{facts['path']} has no transcript or gene in common with the annotation: it has "
            f"{examples(names) or 'none'}. {why}."
        )
    check_any_match(facts["path"], names, chroms, reading.index.chroms)


@contextlib.contextmanager
def rules_for(library: Classified, declared_strand: str, reading: Reading) -> Iterator[Connection]:
    """A scratch database with this library alone, its totals and its strand settled."""
    with reading.cores.one(), open_scratch() as scratch:
        for name, table in library.tables.items():
            insert(scratch, f"_rna.{name}", table, library_key=0)
        insert_row(scratch, "_rna.libraries", library_key=0, **library.facts)
        _add_totals(scratch, library, has_annotation=bool(reading.index.gene_count))
        if library.facts["reference"] == GENOME:
            _doubt_the_annotation(scratch, library, reading.index)
        _settle_strand(scratch, library, declared_strand, has_annotation=bool(reading.index.gene_count))
        scratch.execute("UPDATE _rna.libraries SET strand = ?", [library.facts["strand"]])
        yield scratch


def _add_totals(scratch: Connection, library: Classified, has_annotation: bool) -> None:
    contigs = rows_of(scratch, "FROM _rna.record_totals ORDER BY unmatched_records DESC, contig_name")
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
    [found] = rows_of(scratch, _ON_EXONS)
    placed, on_exons = found["placed"], found["on_exons"] or 0
    suspect_share = _FEW_ON_EXONS if index.gene_count >= _WHOLE_GENOME else 0
    if placed and on_exons <= suspect_share * placed:
        library.warnings.append(f"{path}: only {on_exons:,} of {placed:,} placements touch an exon. {advice}")


def _settle_strand(scratch: Connection, library: Classified, declared: str, has_annotation: bool) -> None:
    [evidence] = rows_of(scratch, "FROM _rna.strand_evidence")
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
