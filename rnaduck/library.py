"""One alignment file, from its bytes to its classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rnaduck.chromosomes import check_any_match, examples, match_contigs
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
from rnaduck.reads.temp_space import TempSpace
from rnaduck.transcriptome import index_contigs
from rnaduck.udfs.columns import from_numpy, from_texts

GENOME, TRANSCRIPTOME = "genome", "transcriptome"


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
    space: TempSpace = field(default_factory=TempSpace)


@dataclass
class Classified:
    """A library after the pass."""

    facts: dict[str, Any]  # its row of `_rna.libraries`, as far as it is known
    tables: dict[str, Any]  # Arrow tables or batch files, by their names in `_rna`, without `library_key`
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
        classes = Scan(segments, reading.settings, reading.cores, reading.space, spool).run(reader, first_bytes)
    if checksum:
        facts["checksum"] = f"crc32:{source.crc32:08x}:{source.size}"
    return Classified(facts, {"contigs": contigs, **classes}, segments)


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
