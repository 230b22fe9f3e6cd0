"""salmon's estimates, summed to genes as tximport does (Soneson, Love and Robinson 2015)."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError, warn
from rnaduck.tables.features import check_distinct
from rnaduck.tables.grid import Grid
from rnaduck.tables.matrix import read_counts
from rnaduck.tables.transcript_ids import TranscriptIds
from rnaduck.udfs.errors import unquoted


class GeneEstimates(NamedTuple):
    gene_ids: list[str]
    counts: NDArray[np.float64]
    # The mean effective length of a gene's transcripts, weighted by abundance; 0 if it has none.
    lengths: NDArray[np.float64]
    # The same mean without weights.
    plain_lengths: NDArray[np.float64]


class GeneSummer:
    """Sums files to genes. Those of one index list the same transcripts, which are therefore looked up once."""

    def __init__(self, transcript_genes: Mapping[str, str]) -> None:
        self._transcript_genes = transcript_genes
        self.has_summed = False
        self._names: list[str] = []
        self._gene_ids: list[str] = []
        self._gene_of_row = np.empty(0, dtype=np.int64)

    def summarise(self, grid: Grid) -> GeneEstimates:
        columns = [column for column in map(grid.find, ("numreads", "tpm", "effectivelength")) if column is not None]
        if len(columns) < 3:
            raise RnaduckError(f"{grid.name} lacks salmon's column TPM or EffectiveLength.")
        names = grid.texts(0)
        reads, abundances, lengths = read_counts(grid, columns, names).T
        if names != self._names:
            self._look_up(grid, names, reads)

        def by_gene(values: NDArray[np.float64]) -> NDArray[np.float64]:
            # Bin 0 takes the transcripts that have no gene.
            return np.bincount(self._gene_of_row, values)[1:].astype(float)

        abundance = by_gene(abundances)
        weighted = np.divide(
            by_gene(abundances * lengths), abundance, out=np.zeros(len(abundance)), where=abundance > 0
        )
        plain = by_gene(lengths) / by_gene(np.ones(len(names)))
        return GeneEstimates(self._gene_ids, by_gene(reads), weighted, np.where(plain > 0, plain, 1))

    def _look_up(self, grid: Grid, names: list[str], reads: NDArray[np.float64]) -> None:
        check_distinct(grid, names, "name", "Use the file as salmon wrote it.")
        if ".genes.sf" in PurePath(grid.name).name or 2 * len(self._known_genes.intersection(names)) > len(names):
            # salmon lists a transcript as its own gene when its map lacks it.
            genes = [self._transcript_genes.get(name, name) for name in names]
        else:
            ids, self.has_summed = TranscriptIds(self._transcript_genes), True
            genes = [self._transcript_genes.get(ids.find(name) or "", "") for name in names]
        if lost := [row for row, gene in enumerate(genes) if not gene]:
            self._report_lost(
                grid.name, [names[row] for row in lost], len(names), reads[lost].sum() / (reads.sum() or 1)
            )
        bins = {"": 0}
        self._gene_of_row = np.array([bins.setdefault(gene, len(bins)) for gene in genes])
        self._names, self._gene_ids = names, list(bins)[1:]

    def _report_lost(self, name: str, lost: list[str], transcripts: int, share: float) -> None:
        if not self._transcript_genes:
            raise RnaduckError(
                f"{name} counts transcripts. Give the annotation too, so that they can be summed to genes, "
                "or use salmon's quant.genes.sf."
            )
        fact = f"{len(lost):,} transcripts of {name}, with {share:.1%} of its reads, are not in the annotation"
        if share > 0.5 or len(lost) == transcripts:
            raise RnaduckError(f"{fact}: {unquoted(lost, 3)}. Give the annotation that salmon's index was made from.")
        warn(f"{fact}, and were left out: {unquoted(lost, 3)}.")

    @cached_property
    def _known_genes(self) -> set[str]:
        return set(self._transcript_genes.values()).difference(self._transcript_genes)
