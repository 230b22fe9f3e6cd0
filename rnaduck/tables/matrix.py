"""Matrices of gene counts, exon counts and lengths."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError, warn
from rnaduck.tables import features
from rnaduck.tables.grid import Grid, Source, read_grid
from rnaduck.tables.numbers import is_number, read_numbers
from rnaduck.tables.sample_columns import sample_columns
from rnaduck.tables.scale import check_estimated_counts
from rnaduck.udfs.errors import unquoted

MAX_BYTES = 2 << 30
MAX_CELLS = 500_000_000
MAX_COUNT = 1e12

Counts = NDArray[np.int64] | NDArray[np.float64]


@dataclass(frozen=True)
class CountMatrix:
    """Counts made elsewhere. A row is a gene or, with `exon_ids`, one exon of a gene; a column is a sample.

    `counts` is column-major: int64 when every value is whole, else float64. `effective_lengths` has its shape and is
    positive. `gene_lengths` is in bases. `strands` says which strand's column was taken from each of STAR's files.
    """

    gene_ids: list[str]
    sample_ids: list[str]
    counts: Counts
    gene_names: list[str | None] | None = None
    gene_lengths: NDArray[np.float64] | None = None
    effective_lengths: NDArray[np.float64] | None = None
    exon_ids: list[str] | None = None
    strands: dict[Path, str] = field(default_factory=dict)
    summed_from_transcripts: bool = False


def read_matrix(source: Source, sample_ids: Sequence[str] | None = None) -> CountMatrix:
    """Read genes by samples from a file or frame: the named samples in that order, or else all of them."""
    grid = _read(source, "count matrix")
    if grid.find("tpm") is not None and (column := grid.find("numreads", "expectedcount", "estcounts")) is not None:
        raise RnaduckError(
            f"{grid.name} is one sample's quantification, not a matrix. Give salmon's files as each sample's file; of "
            f"other programs, gather the column {grid.headings[column]} of all samples."
        )
    return gene_matrix(grid, sample_ids)


def gene_matrix(grid: Grid, sample_ids: Sequence[str] | None) -> CountMatrix:
    grid, gene_ids, id_column, samples = _layout(grid, sample_ids)
    exon_advice = "Give counts of exons as --exon-counts."
    if features.split_exon_bins(gene_ids):
        raise RnaduckError(f"{grid.name} has exon bins such as '{gene_ids[0]}' for rows, not genes. {exon_advice}")
    features.check_distinct(grid, gene_ids, "gene", f"Use distinct ids, or add up the rows of a gene. {exon_advice}")
    taken = {id_column, *samples.values()}
    lengths = _gene_lengths(grid, gene_ids, taken)
    counts = _counts(grid, gene_ids, samples, lengths)
    return CountMatrix(gene_ids, list(samples), counts, _gene_names(grid, taken), lengths)


def read_exon_matrix(source: Source, sample_ids: Sequence[str] | None = None) -> CountMatrix:
    """Read exons by samples. Rows are named by `gene_id` and `exon_id`, by `gene:exon`, or by `featureCounts -f`."""
    grid, gene_ids, id_column, samples = _layout(_read(source, "exon count matrix"), sample_ids)
    counts = _counts(grid, gene_ids, samples, None)
    gene_ids, exon_ids = _exon_ids(grid, gene_ids, id_column)
    # featureCounts repeats an exon, with its counts, for each transcript that has it.
    exons = list(zip(gene_ids, exon_ids, strict=True))
    first_rows: dict[tuple[str, str], int] = {}
    firsts = [first_rows.setdefault(exon, row) for row, exon in enumerate(exons)]
    rows = [row for row, first in enumerate(firsts) if row == first or (counts[row] != counts[first]).any()]
    advice = "Their counts differ, so give each exon of a gene an id of its own."
    features.check_distinct(replace(grid, lines=grid.lines[rows]), [exons[row] for row in rows], "exon", advice)
    names = _gene_names(grid, {id_column, *samples.values()})
    return CountMatrix(
        gene_ids=[gene_ids[row] for row in rows],
        sample_ids=list(samples),
        counts=counts.T.take(rows, axis=1).T,
        gene_names=names and [names[row] for row in rows],
        exon_ids=[exon_ids[row] for row in rows],
    )


def with_lengths(matrix: CountMatrix, source: Source) -> CountMatrix:
    """Add lengths, joined by name: a matrix of genes by samples, or a table of `gene_id` and `length`."""
    grid = _read(source, "length matrix")
    per_gene = grid.find(*features.LENGTH) if len(grid.columns) <= 3 else None
    if per_gene is None:
        grid, gene_ids, _, samples = _layout(grid, matrix.sample_ids)
        columns = list(samples.values())
    else:
        (grid, gene_ids), columns = features.feature_rows(grid, features.id_column(grid)), [per_gene]
    features.check_distinct(grid, gene_ids, "gene", "Give each gene one row.")
    row_of = {gene: row for row, gene in enumerate(gene_ids)}
    if missing := [gene for gene in matrix.gene_ids if gene not in row_of]:
        raise RnaduckError(f"{grid.name} has no length for these genes of the counts: {unquoted(missing)}.")
    rows = [row_of[gene] for gene in matrix.gene_ids]
    lengths = read_numbers(grid, columns, gene_ids).T.take(rows, axis=1).T
    # RSEM writes 0 for a gene too short for a fragment, which then has no reads either.
    wrong = (lengths < 0) | ((lengths == 0) & ((matrix.counts > 0) if per_gene is None else True))
    if wrong.any():
        gene, place = np.argwhere(wrong)[0]
        raise RnaduckError(
            f"{grid.where(rows[gene])}: the length of '{matrix.gene_ids[gene]}' in column "
            f"'{grid.headings[columns[place]]}' is {lengths[gene, place]:g}. Lengths must be positive."
        )
    if per_gene is not None:
        return replace(matrix, gene_lengths=lengths[:, 0])
    return replace(matrix, effective_lengths=fill_lengths(lengths, np.ones(len(lengths))))


def fill_lengths(lengths: NDArray[np.float64], last_resort: NDArray[np.float64]) -> NDArray[np.float64]:
    """Replace each 0 by the geometric mean of the gene's other lengths, as tximport does (Soneson et al. 2015)."""
    known = lengths > 0
    samples = known.sum(axis=1)
    log_sums = np.log(lengths, out=np.zeros_like(lengths), where=known).sum(axis=1)
    typical = np.where(samples > 0, np.exp(log_sums / np.maximum(samples, 1)), last_resort)
    np.copyto(lengths, typical[:, None], where=~known)
    return lengths


def read_counts(grid: Grid, columns: Sequence[int], ids: Sequence[str]) -> NDArray[np.float64]:
    values = read_numbers(grid, columns, ids)
    if values.min() < 0 or values.max() > MAX_COUNT:
        row, place = np.argwhere((values < 0) | (values > MAX_COUNT))[0]
        cause = "negative, as log-transformed values can be" if values[row, place] < 0 else "too large"
        raise RnaduckError(
            f"{grid.where(row)}: the value of '{ids[row]}' in column '{grid.headings[columns[place]]}' is "
            f"{values[row, place]:g}, which is {cause}. Give raw counts, from 0 to {MAX_COUNT:g}."
        )
    return values


def as_integers_if_whole(values: NDArray[np.float64]) -> Counts:
    """The conversion is in place, a sample at a time, so that a large matrix is held once."""
    if not all(np.array_equal(sample, np.rint(sample)) for sample in values.T):
        return values
    integers = values.view(np.int64)
    for sample in range(values.shape[1]):
        integers[:, sample] = values[:, sample].astype(np.int64)
    return integers


def _read(source: Source, what: str) -> Grid:
    grid = read_grid(source, what, features.LANDMARKS, MAX_BYTES)
    if len(grid.lines) * len(grid.columns) > MAX_CELLS:
        raise RnaduckError(f"{grid.name} has more than {MAX_CELLS:,} cells, which is the limit.")
    return grid


def _layout(grid: Grid, sample_ids: Sequence[str] | None) -> tuple[Grid, list[str], int, dict[str, int]]:
    id_column = features.id_column(grid)
    grid, ids = features.feature_rows(grid, id_column)
    return grid, ids, id_column, sample_columns(grid, id_column, sample_ids)


def _counts(grid: Grid, ids: list[str], samples: dict[str, int], lengths: NDArray[np.float64] | None) -> Counts:
    values = read_counts(grid, list(samples.values()), ids)
    if empty := [sample for sample, column in zip(samples, values.T, strict=True) if not column.any()]:
        warn(f"In {grid.name}, every count of these samples is 0: {unquoted(empty)}.")
    counts = as_integers_if_whole(values)
    if counts is values:
        check_estimated_counts(grid.name, [grid.headings[column] for column in samples.values()], values, lengths)
    return counts


def _annotation_column(grid: Grid, aliases: Sequence[str], taken: set[int]) -> int | None:
    return next((column for column in map(grid.find, aliases) if column is not None and column not in taken), None)


def _gene_names(grid: Grid, taken: set[int]) -> list[str | None] | None:
    column = _annotation_column(grid, features.GENE_NAME, taken)
    return None if column is None else features.gene_names(grid, column)


def _gene_lengths(grid: Grid, ids: list[str], taken: set[int]) -> NDArray[np.float64] | None:
    column = _annotation_column(grid, features.LENGTH, taken)
    if column is None:
        return None
    for row, text in enumerate(grid.texts(column)):
        if not is_number(text) or text.startswith("-") or not text.strip("0.,"):
            warn(f"{grid.where(row)}: '{text}' is no length, so the column '{grid.headings[column]}' was left out.")
            return None
    return read_numbers(grid, [column], ids)[:, 0]


def _exon_ids(grid: Grid, ids: list[str], id_column: int) -> tuple[list[str], list[str]]:
    column = _annotation_column(grid, features.EXON_ID, {id_column})
    if column is not None:
        exon_ids = grid.texts(column)
        if "" in exon_ids:
            raise RnaduckError(f"{grid.where(exon_ids.index(''))}: the row has no exon id.")
        return ids, exon_ids
    if bins := features.split_exon_bins(ids):
        return bins
    place = [grid.find("chr", "chrom"), grid.find("start"), grid.find("end", "stop")]
    parts = [grid.texts(column) for column in place if column is not None]
    # Without -f, featureCounts lists all of a gene's exons in one row.
    if len(parts) == len(place) and not any(";" in start for start in parts[1]):
        return ids, [f"{chrom}:{start}-{stop}" for chrom, start, stop in zip(*parts, strict=True)]
    raise RnaduckError(
        f"{grid.name} does not say which exon each row is. It needs columns gene_id and exon_id, "
        "ids such as GENE:001 (DEXSeq), or the output of featureCounts -f."
    )
