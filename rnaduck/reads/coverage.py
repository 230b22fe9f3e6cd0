"""Tallies assigned fragments along each gene's exons, by base and by bin. Who is assigned has been settled in SQL."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from rnaduck.reads import rows as r
from rnaduck.reads.assigned import NONE, Assigned
from rnaduck.reads.blocks import append_blocks, earlier_block
from rnaduck.reads.exon_bins import ExonBins
from rnaduck.reads.exon_index import on_line, running_total
from rnaduck.reads.pages import Page, unpack_mate
from rnaduck.reads.rows import Ints, Longs, Scratch
from rnaduck.udfs.columns import batch_of, from_numpy, list_from_numpy
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, store_32

# Genes are tallied in as many rounds as it takes to keep the counters below this number.
BASES_PER_ROUND = 30_000_000
# A stored row holds this many runs: a row for each would be slow to insert, and one for a whole gene slow to search.
_RUNS_PER_ROW = 32
_ROWS_PER_BATCH = 30_720


def rounds(genes: Longs, bins: ExonBins) -> list[Longs]:
    """These genes, in at least one group."""
    groups = np.cumsum(_lengths(genes, bins)) // BASES_PER_ROUND
    return np.split(genes, np.flatnonzero(np.diff(groups)) + 1)


class CoverageTally:
    """For some genes. The counts of their bins are added to `bin_counts`."""

    def __init__(self, genes: Longs, bins: ExonBins, bin_counts: Longs, scratch: Scratch) -> None:
        self.genes, self._bins, self._bin_counts = genes, bins, bin_counts
        # Each gene gets one more counter than it has bases, for the fragments that reach its end.
        self._edges = running_total(_lengths(genes, bins) + 1)
        self._first_counters = np.full(len(bins.first_bin), NONE, np.int64)  # The last stands for no gene.
        self._first_counters[genes] = self._edges[:-1]
        self._steps = scratch.ints("steps", int(self._edges[-1]))
        self._steps[:] = 0

    @property
    def steps(self) -> tuple[Ints, Longs]:
        """By how much the depth changes at each base, from left to right, and where each gene's bases start."""
        return self._steps, self._edges

    def add(self, page: Page, assigned: Assigned) -> None:
        alignment, blocks = page.room_for_one()
        _tally(page, assigned, self._bins, self._first_counters, alignment, blocks, self._steps, self._bin_counts)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Rows of the table `coverage_runs`. A batch is valid until the next is asked for."""
        most_rows = _ROWS_PER_BATCH + int(np.diff(self._edges).max(initial=0)) // _RUNS_PER_ROW + 1
        rows, runs = np.empty((3, most_rows), np.int32), np.empty((2, most_rows * _RUNS_PER_ROW), np.int32)
        done, is_reversed = 0, self._bins.is_reversed[self.genes]
        while done < len(self.genes):
            done, row_count, run_count = _find_runs(self._steps, self._edges, is_reversed, done, rows, runs)
            gene, start, lengths = rows[:, :row_count]
            columns = {
                "gene_key": from_numpy(self.genes[gene].astype(np.int32)),
                "start": from_numpy(start),
                "stops": list_from_numpy(lengths, runs[0, :run_count]),
                "depths": list_from_numpy(lengths, runs[1, :run_count]),
            }
            yield batch_of(columns)


def _lengths(genes: Longs, bins: ExonBins) -> Longs:
    return bins.bases_before[bins.first_bin[genes + 1]] - bins.bases_before[bins.first_bin[genes]]


@helper
def _first_bin_past(stops: Longs, position: int, low: int, high: int) -> int:
    """Most blocks lie in the bin of the block before."""
    if low == high or stops[low] > position:
        return low
    while high - low > 1:
        middle = (low + high) >> 1
        is_past = stops[middle] > position
        low, high = low if is_past else middle, middle if is_past else high
    return high


@kernel_in_place
def _tally(
    page: Page,
    assigned: Assigned,
    bins: ExonBins,
    first_counters: Longs,
    alignment: Bytes,
    blocks: Longs,
    steps: Ints,
    bin_counts: Longs,
) -> None:
    """Steps up where a block enters its gene's exons, and down where it leaves. Mates that overlap count once."""
    for placement in range(len(page.class_id)):
        class_id = page.class_id[placement]
        gene = assigned.genes[class_id]
        if first_counters[gene] == NONE:
            continue
        first_end = end = 0
        intron = page.intron_edges[placement]
        for mate in range(1 + (assigned.contigs[class_id, 1] != NONE)):
            contig = assigned.contigs[class_id, mate]
            store_32(alignment, r.CONTIG, 0)
            intron = unpack_mate(page, placement, mate, intron, alignment, 0)
            first_end, end = end, append_blocks(alignment, 0, blocks, end)
            for block in range(first_end, end, 2):
                blocks[block], blocks[block + 1] = on_line(
                    assigned.contig_edges, contig, blocks[block], blocks[block + 1]
                )
        low, gene_end = bins.first_bin[gene], bins.first_bin[gene + 1]
        to_counter = first_counters[gene] - bins.bases_before[low]
        first, second, reached, counted = 0, first_end, 0, low
        while first < first_end or second < end:
            if earlier_block(blocks, first, first_end, second, end):
                block, first = first, first + 2
            else:
                block, second = second, second + 2
            start, stop = max(blocks[block], reached), blocks[block + 1]
            if start >= stop:
                continue
            reached = stop
            low = high = _first_bin_past(bins.stops, start, low, gene_end)
            while high < gene_end and bins.starts[high] < stop:
                bin_counts[high] += high >= counted
                high += 1
            if high > low:
                steps[to_counter + bins.bases_before[low] + max(start - bins.starts[low], 0)] += 1
                steps[to_counter + bins.bases_before[high] - max(bins.stops[high - 1] - stop, 0)] -= 1
                low, counted = high - 1, high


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
