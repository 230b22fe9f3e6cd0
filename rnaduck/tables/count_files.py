"""One file of counts for each library, from htseq-count, STAR, featureCounts or salmon."""

import os
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError, warn
from rnaduck.progress import progress_bar
from rnaduck.reads.blast import is_blast
from rnaduck.sheets import Library
from rnaduck.tables import features
from rnaduck.tables.grid import Grid, read_grid, uncompressed
from rnaduck.tables.matrix import CountMatrix, as_integers_if_whole, fill_lengths, gene_matrix, read_counts
from rnaduck.tables.numbers import is_number
from rnaduck.tables.salmon import GeneSummer
from rnaduck.udfs.errors import unquoted

MAX_BYTES = 256 << 20
# Columns 2 to 4 of STAR's ReadsPerGene.out.tab.
_STAR_STRANDS = ("none", "forward", "reverse")
_STRANDED_SHARE = 0.8
_UNSTRANDED_SHARE = 0.55
# A line of SAM has 11 fields or more, and one of BLAST's table 12.
_COUNT_LINE = re.compile(rb"[^@\t\n\0][^\t\n\0]*(\t[^\t\n\0]*){0,7}[\t,; ][0-9][0-9.e+-]*\r?")


@dataclass(frozen=True)
class _Column:
    """What one file says. `lengths` is 0 for a gene that was not seen."""

    gene_ids: list[str]
    counts: NDArray[np.float64]
    names: list[str | None] | None = None
    gene_lengths: NDArray[np.float64] | None = None
    lengths: NDArray[np.float64] | None = None
    plain_lengths: NDArray[np.float64] | None = None
    strand: str | None = None


def is_count_file(path: Path) -> bool:
    """Whether a file holds counts and not alignments, from its first lines. A pipe is left unread, and does not."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = uncompressed(file).read(1 << 14)
    except (OSError, EOFError, zlib.error):
        return False
    if head.startswith((b"BAM\1", b"CRAM", b"@")) or is_blast(head):
        return False
    lines = [line for line in head.split(b"\n")[:3] if line.strip()]
    return head.startswith(b"# Program:featureCounts") or any(map(_COUNT_LINE.fullmatch, lines))


def read_count_files(
    libraries: Sequence[Library], transcript_genes: Mapping[str, str] | None = None, progress: bool = False
) -> CountMatrix:
    """Join the libraries' files by gene id, and add up those of one sample.

    `transcript_genes` gives each transcript's gene, which salmon's quant.sf needs.
    """
    places = {sample: place for place, sample in enumerate(dict.fromkeys(lib.sample_id for lib in libraries))}
    _refuse_cut_files([library.path for library in libraries])
    summer = GeneSummer(transcript_genes or {})
    first = _read_file(libraries[0], summer)
    shape = (len(first.gene_ids), len(places))
    counts, lengths = np.zeros(shape, order="F"), np.zeros(shape, order="F")
    plain_lengths = np.zeros(shape[0])
    strands = {}
    with progress_bar("Reading counts", len(libraries), unit="file", show=progress) as bar:
        for index, library in enumerate(libraries):
            column = _read_file(library, summer) if index else first
            rows = _rows_in_order(column, library.path, first, libraries[0].path)
            place, added = places[library.sample_id], column.counts[rows]
            if column.lengths is not None and column.plain_lengths is not None:
                lengths[:, place] = _pooled_lengths(counts[:, place], lengths[:, place], added, column.lengths[rows])
                plain_lengths += column.plain_lengths[rows] / len(libraries)
            counts[:, place] += added
            if column.strand:
                strands[library.path] = column.strand
            bar.update()
    return CountMatrix(
        gene_ids=first.gene_ids,
        sample_ids=list(places),
        counts=as_integers_if_whole(counts),
        gene_names=first.names,
        gene_lengths=first.gene_lengths,
        effective_lengths=None if first.lengths is None else fill_lengths(lengths, plain_lengths),
        strands=strands,
        summed_from_transcripts=summer.has_summed,
    )


def _refuse_cut_files(paths: Sequence[Path]) -> None:
    """One program ends all its files alike, and a cut in the last number would otherwise pass for a smaller count."""
    ends_line = {}
    for path in paths:
        with path.open("rb") as file:
            if not file.peek(2).startswith((b"\x1f\x8b", b"PK")):
                file.seek(-1, os.SEEK_END)
                ends_line[path] = file.read() in b"\r\n"
    if any(ends_line.values()) and not all(ends_line.values()):
        cut = min(ends_line, key=ends_line.__getitem__)
        raise RnaduckError(f"{cut} does not end in a line break, as the other files do, so it may be cut short.")


def _read_file(library: Library, summer: GeneSummer) -> _Column:
    grid = read_grid(library.path, "count file", None, MAX_BYTES)
    top = [cells[0] for cells in map(grid.take(np.arange(1)).texts, range(len(grid.columns)))]
    if top[0] == "N_unmapped" and len(top) == 4:
        return _star_column(replace(grid, headings=["gene_id", *_STAR_STRANDS]), library)
    if is_number(top[-1]):
        # htseq-count has no header, and --additional-attr puts names between the id and the count.
        headings = ["gene_id", *(f"column {column + 1}" for column in range(1, len(top)))]
        if len(top) > 2 and features.is_words(grid, 1):
            headings[1] = "gene_name"
        grid = replace(grid, headings=headings)
    elif len(grid.lines) > 1:
        grid = replace(grid, headings=top).take(np.arange(1, len(grid.lines)))
    else:
        raise RnaduckError(f"{grid.name} has no rows of data.")
    if grid.find("numreads") is not None:
        gene_ids, counts, lengths, plain_lengths = summer.summarise(grid)
        return _Column(gene_ids, counts, lengths=lengths, plain_lengths=plain_lengths)
    if len(top) > 2 and sum(is_number(str(column[0])) for column in grid.columns[1:]) > 1 and not grid.find("strand"):
        raise _several_columns(grid)
    matrix = gene_matrix(grid, None)
    if len(matrix.sample_ids) > 1:
        raise _several_columns(grid)
    return _Column(matrix.gene_ids, matrix.counts[:, 0].astype(float), matrix.gene_names, matrix.gene_lengths)


def _several_columns(grid: Grid) -> RnaduckError:
    return RnaduckError(
        f"{grid.name} has several columns of numbers, and is not a file of STAR or salmon. "
        "A sample's file has one column of counts; give a matrix as --counts."
    )


def _star_column(grid: Grid, library: Library) -> _Column:
    grid, gene_ids = features.feature_rows(grid, 0)
    features.check_distinct(grid, gene_ids, "gene", "Use the file as STAR wrote it.")
    counts = read_counts(grid, [1, 2, 3], gene_ids)
    _, forward, reverse = counts.sum(axis=0)
    share = max(forward, reverse) / (forward + reverse) if forward + reverse else 0.5
    leading = "forward" if forward > reverse else "reverse"
    inferred = leading if share >= _STRANDED_SHARE else "none"
    evidence = f"{share:.0%} of the stranded counts in {grid.name} are {leading}"
    if library.strand == "auto" and _UNSTRANDED_SHARE < share < _STRANDED_SHARE:
        warn(f"{evidence}, which is neither stranded nor unstranded. The unstranded counts were taken.")
    if library.strand not in ("auto", inferred):
        warn(f"The strandedness of sample '{library.sample_id}' is declared {library.strand}, but {evidence}.")
    strand = inferred if library.strand == "auto" else library.strand
    return _Column(gene_ids, counts[:, _STAR_STRANDS.index(strand)], strand=strand)


def _rows_in_order(column: _Column, path: Path, first: _Column, first_path: Path) -> slice | list[int]:
    if (column.lengths is None) != (first.lengths is None):
        raise RnaduckError(f"Only one of {first_path} and {path} is salmon's. Count all samples with one program.")
    if column.gene_ids == first.gene_ids:
        return slice(None)
    if unshared := sorted(set(column.gene_ids) ^ set(first.gene_ids)):
        raise RnaduckError(
            f"{first_path} and {path} do not list the same genes; only one has {unquoted(unshared, 5)}. "
            "Check that neither is cut short, and count all samples on one annotation."
        )
    row_of = {gene: row for row, gene in enumerate(column.gene_ids)}
    return [row_of[gene] for gene in first.gene_ids]


def _pooled_lengths(
    counts: NDArray[np.float64],
    lengths: NDArray[np.float64],
    more_counts: NDArray[np.float64],
    more_lengths: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The length of two runs taken together: their reads over their reads per base."""
    both = (counts * lengths > 0) & (more_counts * more_lengths > 0)
    either = np.where((more_counts * more_lengths > 0) | (lengths == 0), more_lengths, lengths)
    density = counts[both] / lengths[both] + more_counts[both] / more_lengths[both]
    either[both] = (counts + more_counts)[both] / density
    return either
