"""Builds a sample's part: reads its files, applies the rules to their classes, and tallies what the rules assign."""

import contextlib
import functools
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from rnaduck.catalog import script
from rnaduck.database import Connection, rows_of
from rnaduck.gene_maps import GeneMaps
from rnaduck.library import TRANSCRIPTOME, Classified, Reading, classify
from rnaduck.parts import Part, stamp_of
from rnaduck.reads.assigned import AssignedPages
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.coverage import CoverageTally, rounds
from rnaduck.reads.integrity import IntegrityTally
from rnaduck.reads.junctions import tally_junctions
from rnaduck.reads.pages import PageSpool
from rnaduck.reads.regions import tally_regions
from rnaduck.reads.rows import ABSENT, Longs, Scratch
from rnaduck.rules import rules_for
from rnaduck.sheets import Library
from rnaduck.surveying import survey
from rnaduck.udfs.columns import table_from_numpy, to_numpy

_RULES = """
CREATE OR REPLACE TABLE assigned AS FROM _rna.assignments();
CREATE OR REPLACE TABLE multiread_hits AS FROM _rna.multiread_hits('assigned');
CREATE OR REPLACE TABLE hits AS FROM _rna.hit_classes('assigned', 'multiread_hits');
"""
_COUNTS = "SELECT gene_key, sum(placements)::BIGINT AS count FROM assigned WHERE status = 'assigned' GROUP BY gene_key"
_RESULTS = {
    "trapezoids": ("_rna.fuzzy_counts('hits')", "gene_key"),
    "statuses": ("_rna.status_totals('assigned', 'multiread_hits')", "status"),
}


def build_part(libraries: Sequence[Library], reading: Reading, keep_alignments: bool, keep: list[str]) -> Part:
    part = Part(libraries[0].sample_id)
    for library in libraries:
        spool, stamp = PageSpool(reading.space, keep), stamp_of(library.path)
        part.spools.append(spool)
        # A pipe, SAM or CRAM cannot keep two cores busy.
        with reading.cores.spooling if stamp and library.path.suffix == ".bam" else contextlib.nullcontext():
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
    counts = np.zeros(reading.index.gene_count, np.int64)
    assigned = [_apply_rules(*library, reading, counts) for library in zip(part.libraries, part.spools, strict=True)]
    genes = np.flatnonzero(counts)
    part.tables["counts"] = table_from_numpy(gene_key=genes, count=counts[genes])
    with ThreadPoolExecutor(1) as beside:
        places = beside.map(functools.partial(_tally_places, reading.maps, reading), part.libraries, assigned)
        if all(library.facts["reference"] != TRANSCRIPTOME for library in part.libraries):
            _tally_coverage(part, assigned, genes, reading.maps, reading)
        for library, tables in zip(part.libraries, places, strict=True):
            library.tables |= tables


def _tally_places(maps: GeneMaps, reading: Reading, library: Classified, pages: AssignedPages) -> dict[str, Any]:
    exons, space = library.segments, reading.space
    with reading.cores.one():
        if library.facts["reference"] == TRANSCRIPTOME:
            return {"fragment_lengths": tally_regions(pages, exons, exons, space)["fragment_lengths"]}
        zones = maps.zones.for_contigs(library.tables["contigs"]["chrom"].to_pylist())
        return tally_regions(pages, exons, zones, space) | {"junction_counts": tally_junctions(pages, space)}


def _tally_coverage(part: Part, assigned: list[AssignedPages], genes: Longs, maps: GeneMaps, reading: Reading) -> None:
    bin_counts, scratch = np.zeros(len(maps.bins.starts), np.int64), Scratch()
    integrity, runs = IntegrityTally(maps.transcripts, maps.bins), BatchFile(reading.space)
    for some_genes in rounds(genes, maps.bins):
        with reading.cores.one():
            tally = CoverageTally(some_genes, maps.bins, bin_counts, scratch)
            for page, classes in itertools.chain(*assigned):
                tally.add(page, classes)
            for batch in tally.batches():
                runs.write(batch)
            integrity.add(tally)
    part.tables |= integrity.tables() | ({"coverage_runs": runs} if runs else {})
    part.tables["bin_counts"] = table_from_numpy(bin_key=np.flatnonzero(bin_counts), count=bin_counts[bin_counts > 0])


def _apply_rules(library: Classified, spool: PageSpool, reading: Reading, counts: Longs) -> AssignedPages:
    """Adds the library's results to its tables, and its assigned fragments to `counts`."""
    pages = AssignedPages(spool, library.segments.contig_edges, reading.space)
    hits = library.tables["hits"] = BatchFile(reading.space)
    with rules_for(library, reading.cores) as rules:
        survey(rules, library, library.facts["declared_strand"], reading.index)
        scratch = rules.scratch
        for classes in rules.sections():
            scratch.execute(_RULES)
            hits.write(scratch.sql("SELECT * EXCLUDE (library_key) FROM hits").to_arrow_table())
            pages.add_section(classes, scratch.sql(script("steps/tallied_classes")).to_arrow_table())
            rules.add_up("hit_evidence", script("steps/hit_evidence"))
            rules.add_up("counts", _COUNTS, "gene_key")
            for name, (rows, key) in _RESULTS.items():
                rules.add_up(name, f"SELECT * EXCLUDE (library_key) FROM {rows}", key)
        for name, (_, key) in _RESULTS.items():
            library.tables[name] = scratch.sql(f"FROM {name} ORDER BY {key}").to_arrow_table()
        _judge_reported_hits(scratch, library)
        # Isoforms make nearly every read multi-mapped, so on a transcriptome those count that fit one gene alone.
        on_transcripts = library.facts["reference"] == TRANSCRIPTOME
        query = "SELECT gene_key, a AS count FROM trapezoids" if on_transcripts else "FROM counts"
        counted = scratch.sql(query).to_arrow_table()
    counts[to_numpy(counted["gene_key"])] += to_numpy(counted["count"])
    return pages


def _judge_reported_hits(scratch: Connection, library: Classified) -> None:
    [found] = rows_of(scratch, script("steps/reported_hits"))
    library.facts["reported_hits"] = found["reported_hits"]
    if found["warning"] and library.facts["reference"]:
        library.warnings.append(f"{library.facts['path']} {found['warning']}")
