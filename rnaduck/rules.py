"""A scratch database in which the rules of `sql/rules` can be asked about one library, a section at a time."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa

from rnaduck.database import Connection, insert, insert_row, open_scratch
from rnaduck.library import Classified
from rnaduck.reads.sections import TABLES
from rnaduck.reads.stages import Cores


class Rules:
    def __init__(self, scratch: Connection, library: Classified, cores: Cores) -> None:
        self.scratch, self._library, self._cores = scratch, library, cores
        self._loaded: int | None = None
        self._totals: set[str] = set()

    def sections(self) -> Iterator[pa.RecordBatch]:
        """Puts each section into the tables of classes in turn, and gives its placement classes."""
        for section, classes in enumerate(self._library.tables["placement_classes"]):
            self._cores.check()
            if section != self._loaded:
                for name in TABLES:
                    if self._loaded is not None:  # Deleting would not free the memory.
                        self.scratch.execute(f"CREATE OR REPLACE TABLE _rna.{name} AS FROM _rna.{name} LIMIT 0")
                    rows = pa.Table.from_batches([self._library.tables[name][section]])
                    insert(self.scratch, f"_rna.{name}", rows, library_key=0)
                self._loaded = section
            yield classes

    def add_up(self, table: str, query: str, *keys: str) -> None:
        """Add this section's rows to a table of totals. All columns but the keys are summed."""
        if table in self._totals:
            before = self.scratch.table(table)
            types = zip(before.columns, before.types, strict=True)
            columns = ", ".join(name if name in keys else f"sum({name})::{kind} AS {name}" for name, kind in types)
            query = f"SELECT {columns} FROM (FROM {table} UNION ALL BY NAME ({query})) GROUP BY ALL"
        self.scratch.execute(f"CREATE OR REPLACE TABLE {table} AS {query}")
        self._totals.add(table)


@contextlib.contextmanager
def rules_for(library: Classified, cores: Cores) -> Iterator[Rules]:
    with cores.one(), open_scratch() as scratch:
        insert(scratch, "_rna.contigs", library.tables["contigs"], library_key=0)
        insert_row(scratch, "_rna.libraries", library_key=0, **library.facts)
        yield Rules(scratch, library, cores)
