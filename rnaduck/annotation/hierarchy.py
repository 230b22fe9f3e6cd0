"""How rows belong together: by `Parent` in GFF3, and by `transcript_id` and `gene_id` in GTF."""

import functools
import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rnaduck.annotation import vocabulary
from rnaduck.annotation.arrays import indices, pair
from rnaduck.annotation.rows import Rows
from rnaduck.annotation.strings import Codes
from rnaduck.errors import RnaduckError

DEPTH_LIMIT = 32


class _Directory:
    """Finds rows by an id. Joined files repeat ids, so the nearest row above the asking one wins, else the next."""

    def __init__(self, rows: Codes, ids: Codes) -> None:
        self.entries = np.sort(pair(ids[ids != 0], rows[ids != 0]))

    def find(self, ids: Codes, asking: Codes) -> Codes:
        found = np.full(len(ids), -1, np.int32)
        if len(self.entries):
            after = np.searchsorted(self.entries, pair(ids, asking))
            for candidate in (after, after - 1):
                entry = self.entries.take(candidate, mode="clip")
                np.copyto(found, entry.astype(np.int32), where=entry >> 32 == ids)
        return found


class Hierarchy:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        present = np.zeros(rows.type.max(initial=0) + 1, np.bool_)
        present[rows.type] = True
        self.types = {code: rows.strings[code] for code in np.flatnonzero(present).tolist()}

    def has_type(self, test: Callable[[str], bool]) -> NDArray[np.bool_]:
        passes = np.zeros(max(self.types, default=0) + 1, np.bool_)
        passes[[code for code, name in self.types.items() if test(name)]] = True
        return passes[self.rows.type]

    @functools.cached_property
    def is_holder(self) -> NDArray[np.bool_]:
        leaves = set(vocabulary.spellings(vocabulary.EXON_TYPES + vocabulary.PART_TYPES + vocabulary.UNUSED_TYPES))
        return self.has_type(lambda name: bool(name) and name not in leaves)

    @functools.cached_property
    def is_gene(self) -> NDArray[np.bool_]:
        genes = self.has_type(lambda name: name.lower().endswith(vocabulary.GENE_ENDINGS))
        if "Parent" in self.rows.attributes:
            # FlyBase types the transcript of a pseudogene as `pseudogene` too.
            rows = indices(genes)
            parents = self._by_id.find(self.rows.value(rows, "Parent"), rows)
            genes[rows[(parents >= 0) & (parents != rows) & genes[parents]]] = False
        return genes

    @functools.cached_property
    def _by_id(self) -> _Directory:
        everything = np.arange(len(self.rows.line), dtype=np.int32)
        return _Directory(everything, self.rows.value(everything, "ID"))

    @functools.cached_property
    def _by_transcript_id(self) -> _Directory:
        transcripts = indices(self.is_holder & ~self.is_gene)
        return _Directory(transcripts, self.rows.value(transcripts, "transcript_id"))

    @functools.cached_property
    def _by_gene_id(self) -> _Directory:
        genes = indices(self.is_gene)
        return _Directory(genes, self.rows.value(genes, "gene_id"))

    def parents(self, rows: Codes) -> Codes:
        """The row that each row belongs to, or -1."""
        value = self.rows.value
        found = np.full(len(rows), -1, np.int32)
        if "Parent" in self.rows.attributes:
            found = self._by_id.find(value(rows, "Parent"), rows)
            # A transcript may share its gene's ID; and above a gene there is only an operon or a contig.
            found[(found == rows) | self.is_gene[rows]] = -1

        open_ = indices((found < 0) & ~self.is_holder[rows])
        transcripts = self._by_transcript_id.find(value(rows[open_], "transcript_id"), rows[open_])
        own_gene, their_gene = value(rows[open_], "gene_id"), value(transcripts, "gene_id")
        found[open_] = np.where((own_gene == 0) | (their_gene == 0) | (own_gene == their_gene), transcripts, -1)

        open_ = indices((found < 0) & ~self.is_gene[rows])
        found[open_] = self._by_gene_id.find(value(rows[open_], "gene_id"), rows[open_])
        return found

    def climb(self, rows: Codes, *keys: str) -> tuple[Codes, Codes]:
        """Go up from each row until one has any of the keys. Gives its value (0 if none has) and the row reached."""
        values, reached = self.rows.value(rows, *keys), rows.copy()
        open_ = indices(values == 0)
        for depth in itertools.count():
            if not len(open_):
                break
            if depth == DEPTH_LIMIT:
                raise RnaduckError(
                    f"{self.rows.where(rows[open_[0]])}: the Parent links from here form a circle, or a chain of "
                    f"{DEPTH_LIMIT} or more. Mend them so that they lead to a gene."
                )
            parents = self.parents(reached[open_])
            open_, parents = open_[parents >= 0], parents[parents >= 0]
            reached[open_], values[open_] = parents, self.rows.value(parents, *keys)
            open_ = open_[values[open_] == 0]
        return values, reached

    def inherited(self, rows: Codes, *keys: str) -> Codes:
        if self.rows.attributes.keys().isdisjoint(keys):
            return np.zeros(len(rows), np.int32)
        return self.climb(rows, *keys)[0]

    def gene_ids(self, rows: Codes) -> tuple[Codes, Codes]:
        """The gene of each row, or 0; and the rows whose Parent is absent, and so is taken for the gene."""
        ids, tops = self.climb(rows, *vocabulary.GENE_IDS)
        unnamed = indices(ids == 0)
        tops = tops[unnamed]
        own, absent = self.rows.value(tops, "ID"), self.rows.value(tops, "Parent")
        # A Parent that no row describes still tells which exons belong together.
        is_orphan = (absent != 0) & (absent != own) & ~self.is_gene[tops]
        ids[unnamed] = np.where(is_orphan, absent, own)
        return ids, tops[is_orphan]
