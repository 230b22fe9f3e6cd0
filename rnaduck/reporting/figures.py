"""Runs the definitions of `rnaduck.plots` for the page, which draws them."""

import itertools
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from rnaduck.plots import comparisons, genes
from rnaduck.plots.figure import Definition, fetch
from rnaduck.plots.outline import Outline, Unavailable
from rnaduck.questions import Question
from rnaduck.reporting.blocks import Blocks

Entry = dict[str, Any]

# For each figure of a gene: the most genes that carry it, and the most genes times samples.
LIMITS = {"counts": (100_000, 3_000_000), "trapezoids": (5_000, 240_000), "coverage": (200, 2_400)}
_FEWEST_GENES = 10


class Figures:
    """Each query runs once, however many figures share it."""

    def __init__(self, study: Outline, blocks: Blocks) -> None:
        self.study = study
        self.blocks = blocks
        self.genes: list[str] = []
        self.missing: dict[str, list[str]] = {}  # the names of figures, by the reason
        self._stored: dict[tuple[str, ...], int | None] = {}

    def overview(self, name: str, define: Callable[..., Definition], *options: str | None) -> Entry | None:
        """A figure for the page, or None if the study cannot give it."""
        try:
            return self._entry(define(self.study, *options), [])
        except Unavailable as reason:
            self.leave_out(name, reason)
            return None

    def leave_out(self, name: str, reason: Unavailable) -> None:
        names = self.missing.setdefault(str(reason), [])
        names += [name] * (name not in names)

    def rank_genes(self, tables: list[pa.Table]) -> None:
        """Decides who is within the limits: first the findings, by turns from each comparison and verdict."""
        findings: dict[tuple[int, str], list[str]] = {}
        for place, table in enumerate(tables):
            if "verdict" in table.column_names:
                for gene, verdict in zip(table["gene_id"].to_pylist(), table["verdict"].to_pylist(), strict=True):
                    if verdict != "unchanged":
                        findings.setdefault((place, verdict), []).append(gene)
        everything = [table["gene_id"].to_pylist() for table in tables]
        turns = itertools.chain(*itertools.zip_longest(*findings.values()), *itertools.zip_longest(*everything))
        self.genes = [gene for gene in dict.fromkeys(turns) if gene is not None]

    def limit(self, kind: str) -> int:
        most, cells = LIMITS[kind]
        groupings = len({question.variable for question in self.study.questions}) or 1
        return min(len(self.genes), most, max(_FEWEST_GENES, cells // (max(self.study.samples, 1) * groupings)))

    def of_a_gene(self, question: Question | None) -> list[Entry]:
        """The figures of the gene view. They are defined for any one gene, and get the rows of many."""
        if not self.genes:
            return []
        variable, comparison = (question.variable, question.comparison) if question else (None, None)
        wanted: dict[str, tuple[str, Callable[..., Definition], dict[str, str | None]]] = {
            "a gene's counts": ("counts", genes.gene_counts, {"variable": variable}),
            "a gene's coverage": ("coverage", genes.gene_coverage, {"variable": variable}),
            "a gene's trapezoids": ("trapezoids", genes.gene_trapezoids, {"variable": variable}),
            "the fuzzy MA plot": ("trapezoids", comparisons.fuzzy_ma, {"comparison": comparison}),
        }
        entries = []
        for name, (kind, define, options) in wanted.items():
            try:
                carried = self.genes[: self.limit(kind)]
                entry = self._entry(define(self.study, gene=carried[0], **options), carried)
                entries.append({**entry, "function": define.__name__, "genes": len(carried)})
            except Unavailable as reason:
                self.leave_out(name, reason)
        return entries

    def _entry(self, definition: Definition, carried: list[str]) -> Entry:
        queries = []
        for name, pieces in definition.queries.items():
            if tuple(pieces) not in self._stored:
                self._stored[tuple(pieces)] = self._store(definition, name, carried)
            block = self._stored[tuple(pieces)]
            if block is None:
                raise Unavailable(definition.if_empty)
            queries.append({"name": name, "sql": pieces, "block": block})
        words = {"title": definition.title, "caption": definition.caption, "ifEmpty": definition.if_empty}
        return {**words, "spec": definition.spec, "queries": queries}

    def _store(self, definition: Definition, name: str, carried: list[str]) -> int | None:
        pieces = definition.queries[name]
        if len(pieces) > 1:
            rows = fetch(self.study.connection, "$genes".join(pieces), {"genes": carried})
            return self.blocks.add_by_gene(rows, pa.array(carried))
        rows = fetch(self.study.connection, pieces[0])
        return self.blocks.add(definition.visible(name, rows)) if rows.num_rows or name != "rows" else None
