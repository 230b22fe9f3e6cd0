"""A part is everything that one sample adds to a study. It is built apart, and merged in one transaction."""

import operator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from rnaduck.database import Connection, insert, insert_row, value_of
from rnaduck.keeping import make_room
from rnaduck.layout import fresh_layout
from rnaduck.library import Classified
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.pages import PageSpool


@dataclass
class LibraryContents:
    facts: dict[str, Any]
    tables: dict[str, pa.Table | pa.RecordBatchReader]
    kept: dict[str, str]  # the type of each field of `--keep`
    warnings: list[str]


@dataclass
class Contents:
    """A part's rows alone, as a worker sends them. They can be read once."""

    sample_id: str
    libraries: list[LibraryContents]
    tables: dict[str, pa.Table | pa.RecordBatchReader]

    def contents(self) -> "Contents":
        return self

    def close(self) -> None:
        for tables in (self.tables, *(library.tables for library in self.libraries)):
            tables.clear()


@dataclass
class Part:
    sample_id: str
    libraries: list[Classified] = field(default_factory=list)
    spools: list[PageSpool] = field(default_factory=list)
    tables: dict[str, pa.Table | BatchFile] = field(default_factory=dict)  # those of all its libraries together

    def contents(self) -> Contents:
        libraries = [
            LibraryContents(
                library.facts,
                library.tables | (spool.tables() if library.facts["has_alignments"] else {}),
                dict(spool.kept.types),
                library.warnings,
            )
            for library, spool in zip(self.libraries, self.spools, strict=True)
        ]
        return Contents(self.sample_id, libraries, dict(self.tables))

    def close(self) -> None:
        """Frees its temporary space for the next sample."""
        self.spools.clear()
        for tables in (self.tables, *(library.tables for library in self.libraries)):
            tables.clear()


def stamp_of(path: Path) -> str | None:
    """What tells that a file has not changed. A pipe has nothing of the kind."""
    return f"{path.stat().st_size}:{path.stat().st_mtime_ns}" if path.is_file() else None


def merge_part(connection: Connection, part: Part | Contents) -> None:
    """To be called in a transaction."""
    contents = part.contents()
    for library in contents.libraries:
        key = value_of(connection, "SELECT coalesce(max(library_key) + 1, 0) FROM _rna.libraries")
        insert_row(connection, "_rna.libraries", library_key=key, sample_id=part.sample_id, **library.facts)
        tables = library.tables
        if kept := make_room(connection, library.kept):
            names = [kept.get(name, name) for name in tables["shapes"].schema.names]
            schema = pa.schema(map(pa.Field.with_name, tables["shapes"].schema, names))
            batches = map(operator.methodcaller("rename_columns", names), tables["shapes"])
            tables["shapes"] = pa.RecordBatchReader.from_batches(schema, batches)
        for name, rows in tables.items():
            insert(connection, f"_rna.{name}", rows, library_key=key)
    for name, rows in contents.tables.items():
        insert(connection, f"_rna.{name}", rows, sample_id=part.sample_id)


def remove_reads(connection: Connection, sample_id: str) -> None:
    """Delete all that `merge_part` added."""
    if value_of(connection, "SELECT count(*) FROM _rna.read_libraries WHERE sample_id = ?", [sample_id]):
        fresh_layout().delete(connection, [sample_id], kind="alignments", but=["imported_exon_counts"])
