"""Tallies the depth of assigned fragments along each gene's exons. Who is assigned has been settled in SQL."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.reads import rows as r
from rnaduck.reads.blocks import POSITION, append_blocks, earlier_block
from rnaduck.reads.exon_index import STRAND_BITS, ExonIndex, Segments, on_line, segment_at
from rnaduck.reads.pages import Page, PageSpool, unpack_mate
from rnaduck.reads.rows import Ints, Longs
from rnaduck.udfs.columns import from_numpy, list_from_numpy
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, store_32

UNASSIGNED = -1
# Genes are tallied in as many passes as it takes to keep the counters below this number.
_BASES_PER_PASS = 100_000_000
# A stored row holds this many runs: a row for each would be slow to insert, and one for a whole gene slow to search.
_RUNS_PER_ROW = 32
_ROWS_PER_BATCH = 122_880


class Assigned(NamedTuple):
    """One library's placements, and for each of its classes: the gene, and the contig of each mapped mate, or -1."""

    spool: PageSpool
    segments: Segments
    classes: Ints  # shape (classes, 3)


def tally_coverage(libraries: Sequence[Assigned], index: ExonIndex) -> Iterator[dict[str, pa.Array]]:
    """Batches of the table `coverage_runs`, for one sample's libraries together."""
    has_fragments = np.zeros(len(index.gene_is_reversed) + 1, np.bool_)
    for library in libraries:
        has_fragments[library.classes[:, 0]] = True
    genes = np.flatnonzero(has_fragments[:UNASSIGNED])
    # Each gene gets one more counter than it has bases, for the fragments that reach its end.
    sizes = np.diff(index.gene_edges)[genes] + 1
    edges = np.concatenate([[0], np.cumsum(sizes)])
    passes = edges[:-1] // _BASES_PER_PASS
    for number in np.unique(passes):
        now = np.flatnonzero(passes == number)
        pass_edges = edges[now[0] : now[-1] + 2] - edges[now[0]]
        to_counter = np.full(len(has_fragments), r.ABSENT << 32, np.int64)
        to_counter[genes[now]] = pass_edges[:-1] - index.gene_edges[genes[now]]
        steps = np.zeros(pass_edges[-1], np.int32)
        for library in libraries:
            _tally_library(library, to_counter, steps)
        yield from _batches_of_runs(steps, pass_edges, genes[now], index.gene_is_reversed[genes[now]])


def _tally_library(library: Assigned, to_counter: Longs, steps: Ints) -> None:
    classes = library.classes.copy()
    classes[to_counter[classes[:, 0]] == r.ABSENT << 32, 0] = UNASSIGNED
    for page in library.spool.pages():
        most_operations = int(np.diff(page.operation_edges).max())
        alignment = np.empty(r.OPERATIONS + 4 * most_operations, np.uint8)
        _tally(page, classes, library.segments, to_counter, alignment, np.empty(4 * most_operations, np.int64), steps)


def _batches_of_runs(
    steps: Ints, edges: Longs, genes: Longs, is_reversed: np.typing.NDArray[np.bool_]
) -> Iterator[dict[str, pa.Array]]:
    most_rows = _ROWS_PER_BATCH + int(np.diff(edges).max()) // _RUNS_PER_ROW + 1
    rows, runs = np.empty((3, most_rows), np.int32), np.empty((2, most_rows * _RUNS_PER_ROW), np.int32)
    done = 0
    while done < len(genes):
        done, row_count, run_count = _find_runs(steps, edges, is_reversed, done, rows, runs)
        gene, start, lengths = rows[:, :row_count]
        yield {
            "gene_key": from_numpy(genes[gene].astype(np.int32)),
            "start": from_numpy(start),
            "stops": list_from_numpy(lengths, runs[0, :run_count]),
            "depths": list_from_numpy(lengths, runs[1, :run_count]),
        }


@kernel_in_place
def _tally(
    page: Page, classes: Ints, segments: Segments, to_counter: Longs, alignment: Bytes, blocks: Longs, steps: Ints
) -> None:
    """Steps up where a fragment enters its gene's exons, and down where it leaves. Mates that overlap count once."""
    for placement in range(len(page.class_id)):
        class_id = page.class_id[placement]
        gene = classes[class_id, 0]
        if gene == UNASSIGNED:
            continue
        first_end = end = 0
        intron = page.intron_edges[placement]
        for mate in range(1 + (classes[class_id, 2] >= 0)):
            store_32(alignment, r.CONTIG, classes[class_id, 1 + mate])
            intron = unpack_mate(page, placement, mate, intron, alignment, 0)
            first_end, end = end, append_blocks(alignment, 0, blocks, end)
        first, second, reached = 0, first_end, 0
        while first < first_end or second < end:
            if earlier_block(blocks, first, first_end, second, end):
                block, first = first, first + 2
            else:
                block, second = second, second + 2
            start, reached = max(blocks[block], reached), max(blocks[block + 1], reached)
            start, stop = on_line(segments, start >> 32, start & POSITION, reached & POSITION)
            segment = segment_at(segments, start) if start < stop else 0
            while start < stop:
                piece_stop = min(stop, segments.edges[segment + 1])
                for entry in range(segments.first_feature[segment], segments.first_feature[segment + 1]):
                    if segments.features[entry] >> STRAND_BITS == gene:
                        shift = segments.to_gene[entry] + to_counter[gene]
                        steps[start + shift] += 1
                        steps[piece_stop + shift] -= 1
                start = piece_stop
                segment += 1


@kernel_in_place
def _find_runs(
    steps: Ints, edges: Longs, is_reversed: np.typing.NDArray[np.bool_], gene: int, rows: Ints, runs: Ints
) -> tuple[int, int, int]:
    """Runs of equal depth from each gene's 5' end, until a batch is full. Returns the next gene, rows and runs."""
    row_count = run_count = 0
    while gene < len(is_reversed) and row_count < _ROWS_PER_BATCH:
        length = edges[gene + 1] - edges[gene] - 1
        # The steps of a gene add up to nothing, so they can be read backwards with their signs turned.
        direction, origin = (-1, edges[gene] + length) if is_reversed[gene] else (1, edges[gene])
        first_run = run_count
        depth = direction * steps[origin]
        for position in range(1, length + 1):
            step = steps[origin + direction * position]
            runs[0, run_count], runs[1, run_count] = position, depth
            run_count += (step != 0) | (position == length)
            depth += direction * step
        for run in range(first_run, run_count, _RUNS_PER_ROW):
            rows[0, row_count] = gene
            rows[1, row_count] = runs[0, run - 1] + 1 if run > first_run else 1
            rows[2, row_count] = min(_RUNS_PER_ROW, run_count - run)
            row_count += 1
        gene += 1
    return gene, row_count, run_count
