"""A part is everything that one sample adds to a study. It is built apart, and merged in one transaction."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from rnaduck.catalog import script
from rnaduck.database import Connection, insert, insert_row, value_of
from rnaduck.keeping import make_room
from rnaduck.library import Classified, Reading, classify, rules_for
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.coverage import NONE, Assigned, CoverageTally, rounds
from rnaduck.reads.junctions import tally_junctions
from rnaduck.reads.pages import PageSpool
from rnaduck.reads.rows import ABSENT
from rnaduck.sheets import Library
from rnaduck.udfs.columns import table_from_numpy, to_numpy

_BY_LIBRARY = (
    *("pages", "placements", "shapes", "contigs", "placement_classes", "touches", "read_classes"),
    *("trapezoids", "statuses", "junction_counts", "libraries"),
)
_BY_SAMPLE = ("counts", "bin_counts", "coverage_runs")


@dataclass
class Part:
    sample_id: str
    libraries: list[Classified] = field(default_factory=list)
    spools: list[PageSpool] = field(default_factory=list)
    tables: dict[str, pa.Table] = field(default_factory=dict)  # those of all its libraries together
    coverage: BatchFile = field(default_factory=BatchFile)

    def close(self) -> None:
        for spool in self.spools:
            spool.close()
        self.coverage.close()

    def __del__(self) -> None:
        self.close()


def stamp_of(path: Path) -> str | None:
    """What tells that a file has not changed. A pipe has nothing of the kind."""
    return f"{path.stat().st_size}:{path.stat().st_mtime_ns}" if path.is_file() else None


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
    """Apply the rules to each library's classes, and then tally what they assign."""
    assert reading.bins is not None
    assigned = [_apply_rules(library, reading) for library in part.libraries]
    counts, bin_counts = np.zeros(reading.index.gene_count + 1, np.int64), np.zeros(len(reading.bins.starts), np.int64)
    for library, classes in zip(part.libraries, assigned, strict=True):
        np.add.at(counts, classes.genes, to_numpy(library.tables["placement_classes"]["placements"]))
    genes = np.flatnonzero(counts[:NONE])
    for some_genes in rounds(genes, reading.bins):
        tally = CoverageTally(some_genes, reading.bins, bin_counts)
        for spool, classes in zip(part.spools, assigned, strict=True):
            for page in spool.pages():
                with reading.cores.one():
                    tally.add(page, classes)
        with reading.cores.one():
            for batch in tally.batches():
                part.coverage.write(batch)
    for library, spool, classes in zip(part.libraries, part.spools, assigned, strict=True):
        with reading.cores.one():
            library.tables["junction_counts"] = tally_junctions(spool, classes.contigs)
    part.tables = {
        "counts": table_from_numpy(gene_key=genes, count=counts[genes]),
        "bin_counts": table_from_numpy(bin_key=np.flatnonzero(bin_counts), count=bin_counts[bin_counts > 0]),
    }


def _apply_rules(library: Classified, reading: Reading) -> Assigned:
    with rules_for(library, library.facts["declared_strand"], reading) as scratch:
        scratch.execute("CREATE TABLE assigned AS FROM _rna.assignments()")
        for name, rule in (("trapezoids", "fuzzy_counts"), ("statuses", "status_totals")):
            query = f"SELECT * EXCLUDE (library_key) FROM _rna.{rule}('assigned') ORDER BY 1"
            library.tables[name] = scratch.sql(query).to_arrow_table()
        tallied = scratch.sql(script("steps/tallied_classes")).to_arrow_table()
    class_count = len(library.tables["placement_classes"])
    genes, contigs = np.full(class_count, NONE, np.int32), np.full((class_count, 2), NONE, np.int32)
    for values, name in ((genes, "gene_key"), (contigs[:, 0], "contig1"), (contigs[:, 1], "contig2")):
        values[to_numpy(tallied["class_id"])] = to_numpy(tallied[name], missing=NONE)
    return Assigned(genes, contigs, library.segments.contig_edges)


def merge_part(connection: Connection, part: Part) -> None:
    """To be called in a transaction."""
    for library, spool in zip(part.libraries, part.spools, strict=True):
        key = value_of(connection, "SELECT coalesce(max(library_key) + 1, 0) FROM _rna.libraries")
        insert_row(connection, "_rna.libraries", library_key=key, sample_id=part.sample_id, **library.facts)
        tables = library.tables | (spool.tables() if library.facts["has_alignments"] else {})
        if kept := make_room(connection, spool.kept.types):
            names = [kept.get(name, name) for name in tables["shapes"].schema.names]
            schema = pa.schema(map(pa.Field.with_name, tables["shapes"].schema, names))
            batches = map(operator.methodcaller("rename_columns", names), tables["shapes"])
            tables["shapes"] = pa.RecordBatchReader.from_batches(schema, batches)
        for name, rows in tables.items():
            insert(connection, f"_rna.{name}", rows, library_key=key)
    for name, rows in part.tables.items():
        insert(connection, f"_rna.{name}", rows, sample_id=part.sample_id)
    if part.coverage:
        insert(connection, "_rna.coverage_runs", part.coverage.read(), sample_id=part.sample_id)


def remove_reads(connection: Connection, sample_id: str) -> None:
    """Delete all that `merge_part` added."""
    for (key,) in connection.execute(
        "SELECT library_key FROM _rna.read_libraries WHERE sample_id = ?", [sample_id]
    ).fetchall():
        for name in _BY_LIBRARY:
            connection.execute(f"DELETE FROM _rna.{name} WHERE library_key = ?", [key])
    for name in _BY_SAMPLE:
        connection.execute(f"DELETE FROM _rna.{name} WHERE sample_id = ?", [sample_id])
