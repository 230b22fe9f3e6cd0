"""Builds a sample's part: reads its files, applies the rules to their classes, and tallies what the rules assign."""

from collections.abc import Sequence

import numpy as np

from rnaduck.catalog import script
from rnaduck.database import Connection, rows_of
from rnaduck.gene_maps import GeneMaps
from rnaduck.library import TRANSCRIPTOME, Classified, Reading, classify, rules_for
from rnaduck.parts import Part, stamp_of
from rnaduck.reads.coverage import NONE, Assigned, CoverageTally, rounds
from rnaduck.reads.integrity import IntegrityTally
from rnaduck.reads.junctions import tally_junctions
from rnaduck.reads.pages import PageSpool
from rnaduck.reads.regions import tally_regions
from rnaduck.reads.rows import ABSENT, Longs, Scratch
from rnaduck.reads.stages import Cores
from rnaduck.sheets import Library
from rnaduck.udfs.columns import table_from_numpy, to_numpy

_RULES = """
CREATE TABLE assigned AS FROM _rna.assignments();
CREATE TABLE multiread_hits AS FROM _rna.multiread_hits('assigned');
CREATE TABLE hits AS FROM _rna.hit_classes('assigned', 'multiread_hits');
"""
_RESULTS = {
    "hits": "hits",
    "trapezoids": "_rna.fuzzy_counts('hits') ORDER BY gene_key",
    "statuses": "_rna.status_totals('assigned', 'multiread_hits') ORDER BY status",
}


def build_part(libraries: Sequence[Library], reading: Reading, keep_alignments: bool, keep: list[str]) -> Part:
    part = Part(libraries[0].sample_id)
    for library in libraries:
        spool, stamp = PageSpool(keep), stamp_of(library.path)
        part.spools.append(spool)
        classified = classify(library.path, reading, spool, checksum=True)
        classified.facts |= {
            "kind": "alignments",
            "stamp": stamp,
            "declared_strand": library.strand,
            "has_alignments": keep_alignments,
            "kept": keep,
            "highest_score": None if spool.highest_score == ABSENT else spool.highest_score,
        }
        part.libraries.append(classified)
    settle_part(part, reading)
    return part


def settle_part(part: Part, reading: Reading) -> None:
    assert reading.maps is not None
    assigned = [_apply_rules(library, reading) for library in part.libraries]
    counts = np.zeros(reading.index.gene_count + 1, np.int64)  # The last stands for no gene.
    for library, spool, classes in zip(part.libraries, part.spools, assigned, strict=True):
        tables = library.tables
        with reading.cores.one():
            if library.facts["reference"] == TRANSCRIPTOME:
                # Isoforms make nearly every read multi-mapped, so those count that fit one gene alone.
                counts[to_numpy(tables["trapezoids"]["gene_key"])] += to_numpy(tables["trapezoids"]["a"])
                surveyed = tally_regions(spool, classes, library.segments, library.segments)
                tables["fragment_lengths"] = surveyed["fragment_lengths"]
            else:
                np.add.at(counts, classes.genes, to_numpy(tables["placement_classes"]["placements"]))
                zones = reading.maps.zones.for_contigs(tables["contigs"]["chrom"].to_pylist())
                tables |= tally_regions(spool, classes, library.segments, zones)
                tables["junction_counts"] = tally_junctions(spool, classes.contigs)
    genes = np.flatnonzero(counts[:NONE])
    part.tables["counts"] = table_from_numpy(gene_key=genes, count=counts[genes])
    if all(library.facts["reference"] != TRANSCRIPTOME for library in part.libraries):
        _tally_coverage(part, assigned, genes, reading.maps, reading.cores)


def _tally_coverage(part: Part, assigned: list[Assigned], genes: Longs, maps: GeneMaps, cores: Cores) -> None:
    bin_counts, scratch = np.zeros(len(maps.bins.starts), np.int64), Scratch()
    integrity = IntegrityTally(maps.transcripts, maps.bins)
    for some_genes in rounds(genes, maps.bins):
        with cores.one():
            tally = CoverageTally(some_genes, maps.bins, bin_counts, scratch)
            for spool, classes in zip(part.spools, assigned, strict=True):
                for page in spool.pages():
                    tally.add(page, classes)
            for batch in tally.batches():
                part.coverage.write(batch)
            integrity.add(tally)
    part.tables |= integrity.tables()
    part.tables["bin_counts"] = table_from_numpy(bin_key=np.flatnonzero(bin_counts), count=bin_counts[bin_counts > 0])


def _apply_rules(library: Classified, reading: Reading) -> Assigned:
    with rules_for(library, library.facts["declared_strand"], reading) as scratch:
        scratch.execute(_RULES)
        for name, rows in _RESULTS.items():
            library.tables[name] = scratch.sql(f"SELECT * EXCLUDE (library_key) FROM {rows}").to_arrow_table()
        _judge_reported_hits(scratch, library)
        tallied = scratch.sql(script("steps/tallied_classes")).to_arrow_table()
    classes = library.tables["placement_classes"]
    genes, contigs = np.full(len(classes), NONE, np.int32), np.full((len(classes), 2), NONE, np.int32)
    for values, name in ((genes, "gene_key"), (contigs[:, 0], "contig1"), (contigs[:, 1], "contig2")):
        values[to_numpy(tallied["class_id"])] = to_numpy(tallied[name], missing=NONE)
    flags = np.stack([to_numpy(classes[name]) for name in ("flag1", "flag2")], axis=1).astype(np.int32)
    return Assigned(genes, contigs, flags, library.segments.contig_edges)


def _judge_reported_hits(scratch: Connection, library: Classified) -> None:
    [found] = rows_of(scratch, script("steps/reported_hits"))
    library.facts["reported_hits"] = found["reported_hits"]
    if found["warning"] and library.facts["reference"]:
        library.warnings.append(f"{library.facts['path']} {found['warning']}")
