"""A library's classes, in sections that each fit in memory.

Most libraries have one. But where mates or a read's places fall at random, nearly every placement is a class of its
own. A class may then recur under a new id in a later section. A read class uses only classes of its own section, so
the rules can take one section at a time, and their results add up.
"""

import numpy as np
import pyarrow as pa

from rnaduck.reads import interner
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.classes import class_tables
from rnaduck.reads.interner import Descriptions, Interner
from rnaduck.reads.multireads import describe_multireads, read_class_table
from rnaduck.reads.rows import Ints, Rows, Scratch
from rnaduck.reads.temp_space import TempSpace
from rnaduck.udfs.columns import from_numpy

TABLES = ("placement_classes", "touches", "read_classes")


class Sections:
    def __init__(self, space: TempSpace) -> None:
        self.tables = {name: BatchFile(space) for name in TABLES}  # with a batch for each section
        self._classes, self._read_classes = Interner(), Interner()
        self._classes_before = self._read_classes_before = 0

    def add(self, descriptions: Descriptions, whole_reads: Rows | None, scratch: Scratch) -> Ints:
        """The class of each placement. If they are given as whole reads, these get read classes too."""
        if self._classes.size + self._read_classes.size > interner.SECTION_SIZE:
            self.end_section()
        class_ids = self._classes.intern(descriptions, scratch, "class ids")
        class_ids += self._classes_before
        if whole_reads:
            self._read_classes.intern(describe_multireads(whole_reads, class_ids, scratch), scratch, "read class ids")
        return class_ids

    def end_section(self, unmapped: pa.Table | None = None) -> None:
        """`unmapped` has further placement classes, which touch no gene."""
        classes, touches = class_tables(self._classes, self._classes_before)
        if unmapped is not None:
            ids = np.arange(len(unmapped)) + self._classes_before + len(classes)
            renumbered = unmapped.select(classes.column_names).set_column(0, "class_id", from_numpy(ids))
            classes = pa.concat_tables([classes, renumbered.cast(classes.schema)])
        read_classes = read_class_table(self._read_classes, self._read_classes_before)
        for name, rows in zip(TABLES, (classes, touches, read_classes), strict=True):
            self.tables[name].write(rows)
        self._classes_before += len(classes)
        self._read_classes_before += self._read_classes.distinct
        self._classes, self._read_classes = Interner(), Interner()
