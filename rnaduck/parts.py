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
from rnaduck.reads.coverage import UNASSIGNED, Assigned, tally_coverage
from rnaduck.reads.pages import PageSpool
from rnaduck.reads.rows import ABSENT
from rnaduck.sheets import Library
from rnaduck.udfs.columns import batch_of, table_from_numpy, to_numpy

_BY_LIBRARY = (
    *("pages", "placements", "shapes", "contigs", "placement_classes", "touches", "read_classes"),
    *("trapezoids", "statuses", "libraries"),
)
_BY_SAMPLE = ("counts", "coverage_runs")


@dataclass
class Part:
    sample_id: str
    libraries: list[Classified] = field(default_factory=list)
    spools: list[PageSpool] = field(default_factory=list)
    counts: pa.Table | None = None
    coverage: BatchFile = field(default_factory=BatchFile)

    def close(self) -> None:
        for temporary in (*self.spools, self.coverage):
            temporary.close()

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
    counts = np.zeros(len(reading.index.gene_is_reversed), np.int64)
    assigned = []
    for library, spool in zip(part.libraries, part.spools, strict=True):
        with rules_for(library, library.facts["declared_strand"], reading) as scratch:
            scratch.execute("CREATE TABLE assigned AS FROM _rna.assignments()")
            for name, rule in (("trapezoids", "fuzzy_counts"), ("statuses", "status_totals")):
                query = f"SELECT * EXCLUDE (library_key) FROM _rna.{rule}('assigned') ORDER BY 1"
                library.tables[name] = scratch.sql(query).to_arrow_table()
            winners = scratch.sql(script("steps/assigned_classes")).to_arrow_table()
        classes = np.full((len(library.tables["placement_classes"]), 3), UNASSIGNED, np.int32)
        for column, name in enumerate(("gene_key", "contig1", "contig2")):
            classes[to_numpy(winners["class_id"]), column] = to_numpy(winners[name])
        np.add.at(counts, to_numpy(winners["gene_key"]), to_numpy(winners["placements"]))
        assigned.append(Assigned(spool, library.segments, classes))
    part.counts = table_from_numpy(gene_key=np.flatnonzero(counts), count=counts[counts > 0])
    with reading.cores.one():
        for batch in tally_coverage(assigned, reading.index):
            part.coverage.write(batch_of(batch))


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
    insert(connection, "_rna.counts", part.counts, sample_id=part.sample_id)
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
