"""A part is everything that one sample adds to a study. It is built apart, and merged in one transaction."""

import operator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from rnaduck.database import Connection, insert, insert_row, value_of
from rnaduck.keeping import make_room
from rnaduck.layout import fresh_layout
from rnaduck.library import Classified
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.pages import PageSpool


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
    if value_of(connection, "SELECT count(*) FROM _rna.read_libraries WHERE sample_id = ?", [sample_id]):
        fresh_layout().delete(connection, [sample_id], kind="alignments", but=["imported_exon_counts"])
